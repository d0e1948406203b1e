//! Orthogonal matrices on a CubeCL device.
//!
//! A team of units takes a vector. On a GPU it is a cube with a unit for each lane, and on a CPU one unit
//! with all the lanes.

use super::{
    Orthogonal,
    mirror::{Mirror, reflected},
};
use crate::{
    elementwise,
    launch::{
        Blueprint, Buffers, Layout, Share, address_type, cpu_cores, grid, stored_scalar,
        whole_buffer,
    },
    math::{Real, constant},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

/// Entries that are made together, unless one matrix has more.
const BATCH_ENTRIES: usize = 1 << 24;
/// A unit's loop turns in one launch. Mesa's software Vulkan silently ends its loops after 65,535.
const TURNS: usize = 60_000;

/// # Safety
///
/// The output must hold the layout's matrices, and a cursor two words.
pub(super) unsafe fn launch<F: Real>(
    shape: &Orthogonal<F>,
    client: &Client,
    layout: &Layout,
    buffers: &Buffers,
) {
    let (matrices, entries) = (layout.part.events(), shape.entries());
    if matrices * entries == 0 {
        return;
    }
    let (count, len, lanes) = (shape.count(), shape.len(), shape.lanes());
    // A barrier costs a CPU far more than the work between two.
    let alone = Blueprint::of(layout, client) == Blueprint::Blocked || cpu_cores(client).is_some();
    let team = Team { units: if alone { 1 } else { lanes }, lanes };
    let turns = 2 * (len.div_ceil(lanes) + 2) * if alone { lanes + 2 } else { 1 };
    let launch_mirrors = cpu_cores(client).map_or((TURNS / turns).max(1), |_| count);

    let batch = (BATCH_ENTRIES / entries).clamp(1, matrices);
    let addresses =
        cpu_cores(client).map_or(address_type(matrices * entries), |_| AddressType::U64);
    let scratch = [(); 2].map(|()| client.empty(batch * entries * size_of::<F>()));
    let [vectors, mirrors] = scratch.each_ref().map(|side| || whole_buffer(side, size_of::<F>()));
    for first in (0..matrices).step_by(batch) {
        let batch = first..matrices.min(first + batch);
        let total = batch.len() * count;
        let teams = Share::units(client, total);
        let (cubes, dim) = match team.units {
            1 => grid(client, teams),
            units => {
                let dim = CubeDim::new_1d(units as u32);
                (calculate_cube_count_elemwise(client, teams * units, dim), dim)
            }
        };
        let sizes = || VectorsLaunch::new(total, count, len, teams);
        // SAFETY: each side of the scratch holds the batch's vectors. Kernels touch only vectors below
        // `total` and entries below `len`, and every unit of a team reaches every barrier.
        unsafe {
            elementwise::launch_normals::<F>(client, layout, buffers, &batch, entries, &scratch[0]);
            aim::launch_unchecked::<F>(
                client,
                cubes.clone(),
                dim,
                addresses,
                sizes(),
                vectors(),
                mirrors(),
                team,
            );
            for from in (0..count - 1).step_by(launch_mirrors).rev() {
                reflect::launch_unchecked::<F>(
                    client,
                    cubes.clone(),
                    dim,
                    addresses,
                    sizes(),
                    from,
                    from + launch_mirrors,
                    vectors(),
                    mirrors(),
                    team,
                );
            }
            let (cubes, dim, share) = Share::launch(client, batch.len() * entries);
            arrange::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                addresses,
                share,
                shape.rows,
                shape.columns,
                shape.gain,
                vectors(),
                first * entries,
                whole_buffer(&buffers.output, layout.storage.size()),
                layout.storage.elem(),
            );
        }
    }
}

/// `units` is 1 or `lanes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Team {
    units: usize,
    lanes: usize,
}

/// A batch's vectors, which its teams take in turn.
#[derive(CubeType, CubeLaunch)]
struct Vectors {
    total: usize,
    /// In a matrix.
    count: usize,
    len: usize,
    teams: usize,
}

/// This unit's team's first vector, or `total` if it has none.
#[cube]
fn first_vector(sizes: &Vectors, #[comptime] team: Team) -> usize {
    let number = if comptime!(team.units == 1) { ABSOLUTE_POS } else { CUBE_POS };
    select(number < sizes.teams, number, sizes.total)
}

/// This unit's first lane.
#[cube]
fn member(#[comptime] team: Team) -> usize {
    UNIT_POS as usize % team.units
}

/// The sum of the team's lanes, of which this unit's are `sums`.
#[cube]
fn added<F: Real>(sums: &mut [F], #[comptime] team: Team) -> F {
    let levels = comptime!(team.lanes.ilog2() as usize);
    if comptime!(team.units == 1) {
        #[unroll]
        for level in 0..levels {
            let half = comptime!(team.lanes >> (level + 1));
            for lane in 0..half {
                sums[lane] += sums[lane + half];
            }
        }
        sums[0usize]
    } else {
        let mut shared = Shared::<[F]>::new_slice(team.lanes);
        let lane = member(team);
        shared[lane] = sums[0usize];
        #[unroll]
        for level in 0..levels {
            let half = comptime!(team.lanes >> (level + 1));
            sync_cube();
            if lane < half {
                shared[lane] = shared[lane] + shared[lane + half];
            }
        }
        sync_cube();
        let sum = shared[0usize];
        sync_cube();
        sum
    }
}

/// Turns each vector's normals into its direction, and writes its mirror.
#[cube(launch_unchecked, address_type = "dynamic")]
fn aim<F: Real>(sizes: &Vectors, vectors: &mut [F], mirrors: &mut [F], #[comptime] team: Team) {
    let own = comptime!(team.lanes / team.units);
    let zero = constant::<F>(0.0);
    let mut squares = Array::<F>::new(own);
    let mut leads = Array::<F>::new(own);
    for vector in range_stepped(first_vector(sizes, team), sizes.total, sizes.teams) {
        let (axis, first) = (vector % sizes.count, vector * sizes.len);
        for lane in 0..own {
            squares[lane] = zero;
            leads[lane] = zero;
        }
        // The lead is summed too, so that no unit reads an entry that another writes.
        for at in range_stepped(member(team), sizes.len, team.units) {
            let normal = select(at < axis, zero, vectors[first + at]);
            let lane = at / team.units % own;
            squares[lane] = fma(normal, normal, squares[lane]);
            leads[lane] += select(at == axis, normal, zero);
        }
        let sum = added::<F>(squares.as_mut_slice(), team);
        let mirror = Mirror::<F>::new(sum, added::<F>(leads.as_mut_slice(), team));
        for at in range_stepped(member(team), sizes.len, team.units) {
            let direction = mirror.direction(vectors[first + at], at, axis);
            vectors[first + at] = direction;
            mirrors[first + at] = mirror.normal(direction, at, axis);
        }
    }
}

/// Takes each vector through those of the mirrors `from..to` that come before it, the last first.
#[cube(launch_unchecked, address_type = "dynamic")]
fn reflect<F: Real>(
    sizes: &Vectors,
    from: usize,
    to: usize,
    vectors: &mut [F],
    mirrors: &[F],
    #[comptime] team: Team,
) {
    let own = comptime!(team.lanes / team.units);
    let mut sums = Array::<F>::new(own);
    for turn in range_stepped(first_vector(sizes, team), sizes.total, sizes.teams) {
        // The longest work starts first.
        let vector = sizes.total - 1 - turn;
        let (number, first) = (vector % sizes.count, vector * sizes.len);
        let mut axis = min(to, number);
        while axis > from {
            axis -= 1;
            let u = first - (number - axis) * sizes.len;
            let start = axis / team.lanes * team.lanes + member(team);
            #[unroll(own == 1)]
            for lane in 0..own {
                sums[lane] = constant::<F>(0.0);
            }
            for at in range_stepped(start, sizes.len, team.lanes) {
                if comptime!(own == 1) {
                    sums[0usize] = fma(vectors[first + at], mirrors[u + at], sums[0usize]);
                } else {
                    for lane in 0..min(sizes.len - at, own) {
                        let (entry, along) = (vectors[first + at + lane], mirrors[u + at + lane]);
                        sums[lane] = fma(entry, along, sums[lane]);
                    }
                }
            }
            let overlap = added::<F>(sums.as_mut_slice(), team);
            for at in range_stepped(start, sizes.len, team.units) {
                vectors[first + at] = reflected::<F>(vectors[first + at], mirrors[u + at], overlap);
            }
        }
    }
}

/// An item is one entry of the output, which starts at `first`.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn arrange<F: Real, O: Numeric>(
    share: &Share,
    rows: usize,
    columns: usize,
    gain: F,
    vectors: &[F],
    first: usize,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    for item in share.start()..share.end() {
        let entry = item % (rows * columns);
        let at = select(rows > columns, entry % columns * rows + entry / columns, entry);
        output[first + item] = stored_scalar::<F, O>(vectors[item - entry + at] * gain);
    }
}
