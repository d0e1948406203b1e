//! Units that fold their values into one.

use super::{CUBE_UNITS, address_type, cpu_cores, grid_with, stored_scalar, whole_buffer};
use crate::math::{Real, is_number};
use cubecl::{ir::features::Plane, prelude::*, server::Handle};

/// Units that most GPUs run in step.
pub const PLANE_UNITS: usize = 32;

/// A power of two of neighbouring units. On a CPU it is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team {
    pub units: usize,
    /// Those that can exchange values without shared memory.
    lanes: usize,
    cube_units: usize,
}

impl Team {
    /// At least `units`, in cubes of at least `cube_units`, which is a power of two.
    pub fn new(client: &Client, units: usize, cube_units: usize) -> Self {
        let units = if cpu_cores(client).is_some() { 1 } else { units.next_power_of_two() };
        let properties = client.properties();
        let shuffles = properties.features.plane.contains(Plane::Ops);
        let lanes = if shuffles { properties.hardware.plane_size_min as usize } else { 1 };
        Self { units, lanes: lanes.clamp(1, units), cube_units: cube_units.max(units) }
    }

    /// The cubes that hold this many teams, and perhaps some more.
    pub fn grid(self, client: &Client, teams: usize) -> (CubeCount, CubeDim) {
        grid_with(client, teams * self.units, self.cube_units)
    }
}

/// How two values become one. A NaN spreads through each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Max,
    Min,
}

impl Fold {
    /// The value that changes no other. A kernel takes it as an argument, since a shader has no constant infinity.
    pub fn neutral<F: Real>(self) -> F {
        F::rounded(match self {
            Self::Sum => 0.0,
            Self::Max => f64::NEG_INFINITY,
            Self::Min => f64::INFINITY,
        })
    }
}

#[cube]
pub fn folded<F: Real>(a: F, b: F, #[comptime] fold: Fold) -> F {
    if comptime!(fold == Fold::Sum) {
        a + b
    } else {
        let wins = if comptime!(fold == Fold::Max) { a > b } else { a < b };
        select(is_number::<F>(b) && (wins || !is_number::<F>(a)), a, b)
    }
}

/// The fold of every member's `value`. All units of the cube must call it together.
#[cube]
pub fn across_team<F: Real>(value: F, #[comptime] fold: Fold, #[comptime] team: Team) -> F {
    let mut total = value;
    #[unroll]
    for step in 0..comptime!(team.lanes.ilog2()) {
        total =
            folded::<F>(total, plane_shuffle_xor(total, comptime!(1u32 << step).runtime()), fold);
    }
    let groups = comptime!(team.units / team.lanes);
    if comptime!(groups > 1) {
        let mut shared = Shared::<[F]>::new_slice(comptime!(team.cube_units / team.lanes));
        let unit = UNIT_POS as usize;
        // In a loop, others may still be reading.
        sync_cube();
        if unit % team.lanes == 0 {
            shared[unit / team.lanes] = total;
        }
        sync_cube();
        let first = unit / team.units * groups;
        total = shared[first];
        #[unroll(groups <= 16)]
        for group in 1..groups {
            total = folded::<F>(total, shared[first + group], fold);
        }
    }
    total
}

/// Folds each column of `parts` rows of `F`, and stores it as `elem`.
///
/// # Safety
///
/// `partials` must hold that many rows of `columns` values, and `output` one.
pub unsafe fn fold_columns<F: Real>(
    client: &Client,
    partials: &Handle,
    [parts, columns]: [usize; 2],
    fold: Fold,
    (output, elem): (&Handle, ElemType),
) {
    // Small teams let a cube read whole cache lines.
    let units = if columns < PLANE_UNITS { CUBE_UNITS } else { PLANE_UNITS };
    let team = Team::new(client, units.min(parts), CUBE_UNITS);
    let (cubes, dim) = team.grid(client, columns);
    // SAFETY: teams past the last column read that one, and write nothing.
    unsafe {
        fold_partials::launch_unchecked::<F>(
            client,
            cubes,
            dim,
            address_type(columns * parts.max(CUBE_UNITS)),
            whole_buffer(partials, size_of::<F>()),
            parts,
            columns,
            fold.neutral(),
            whole_buffer(output, elem.size()),
            (fold, team),
            elem,
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn fold_partials<F: Real, O: Numeric>(
    partials: &[F],
    parts: usize,
    columns: usize,
    neutral: F,
    output: &mut [O],
    #[comptime] how: (Fold, Team),
    #[define(O)] _stored: ElemType,
) {
    let (fold, team) = (comptime!(how.0), comptime!(how.1));
    let (column, member) = (ABSOLUTE_POS / team.units, ABSOLUTE_POS % team.units);
    let mut total = neutral;
    for part in range_stepped(member, parts, team.units) {
        total = folded::<F>(total, partials[part * columns + min(column, columns - 1)], fold);
    }
    total = across_team::<F>(total, fold, team);
    if member == 0 && column < columns {
        output[column] = stored_scalar::<F, O>(total);
    }
}
