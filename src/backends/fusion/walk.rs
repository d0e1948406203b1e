//! Which elements each unit of our kernel takes.
//!
//! A value depends on its row-major index, but the kernel goes through memory in the order that its tensors lie in.
//! So it works in *rows*: elements whose indices follow each other, and which are evenly spaced in memory. A team
//! takes a *segment* of a row, a chunk for each member in turn. Where a row is strided, a team is one unit, and each
//! lane of its vectors belongs to another row.

use burn::tensor::Shape;
use burn_cubecl_fusion::engine::launch::layout::{dim_order, permuted_innermost_axis, strides_for};
use burn_rng_kernels::__private::{CUBE_UNITS, PLANE_UNITS, Team};
use cubecl::prelude::*;

/// Units that keep a large GPU busy. They take more chunks each only once there are these.
const BUSY_UNITS: usize = 1 << 18;
/// Several chunks a unit share the set-up of Philox's keys, of a seek, and of Burn's divisions by strides.
const TURNS: usize = 4;
/// The fewest turns before a fold, which takes a second launch unless a row is one segment.
const FOLDING_TURNS: usize = 8;
/// With fewer chunks, small cubes reach more of a GPU's multiprocessors.
const FEW_CHUNKS: usize = 1 << 16;

/// How a block's tensors lie in memory.
#[derive(Clone, Debug)]
pub(super) struct Order {
    pub shape: Shape,
    /// Dense.
    pub strides: Vec<usize>,
    /// The axis that vectors run along.
    pub axis: usize,
    /// The elements of a row, and the distance between them.
    row: usize,
    gap: usize,
}

fn row_major(shape: &Shape) -> Vec<usize> {
    (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
}

impl Order {
    /// That of a tensor with these strides, or else row-major.
    pub(super) fn new(shape: Shape, like: Option<&[usize]>) -> Self {
        let order = like.and_then(|strides| dim_order(&shape, strides));
        let strides =
            order.map_or_else(|| row_major(&shape), |order| strides_for(&shape, &order).to_vec());
        let axis = like.and_then(|strides| permuted_innermost_axis(&shape, strides));
        let axes = || shape.iter().zip(&strides).rev().filter(|(len, _)| **len > 1);
        let (mut row, gap) = (1, axes().next().map_or(1, |(_, &stride)| stride));
        for (len, &stride) in axes() {
            if stride != row * gap {
                break;
            }
            row *= len;
        }
        Self { axis: axis.unwrap_or(shape.len().saturating_sub(1)), shape, strides, row, gap }
    }

    /// Whether vectors can have more than one lane, for chunks of this length. The lanes of strided rows must all start one.
    pub(super) fn allows_vectors(&self, chunk: usize) -> bool {
        self.gap == 1 || self.row.is_multiple_of(chunk)
    }
}

/// What a kernel's code takes from its walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Gait {
    pub team: Team,
    /// The elements of a row that a unit takes at a time: whole blocks of every draw, or in a small kernel halves.
    pub chunk: usize,
    pub width: usize,
    /// The rows that a vector belongs to: 1, or its width.
    pub lanes: usize,
    /// Whether every row is whole chunks.
    pub aligned: bool,
    one_row: bool,
    strided: bool,
}

impl Gait {
    /// The elements of a row in one vector.
    pub(super) fn step(self) -> usize {
        self.width / self.lanes
    }
}

/// What a kernel's draws and its end ask of a walk.
pub(super) struct Demands {
    pub least_chunk: usize,
    /// The length of the rows that are folded, whose order is then row-major.
    pub folded_row: Option<usize>,
}

/// A walk before its launch.
pub(super) struct Route {
    pub gait: Gait,
    pub rows: usize,
    /// The segments of a row.
    pub parts: usize,
    pub arg: WalkLaunch,
}

impl Route {
    pub(super) fn new(client: &Client, order: &Order, width: usize, demands: Demands) -> Self {
        let (row, strided) = (demands.folded_row.unwrap_or(order.row), order.gap > 1);
        let lanes = if strided { width } else { 1 };
        let chunk = demands.least_chunk.max(width / lanes);
        let rows = order.shape.num_elements() / row / lanes;
        let (one_row, aligned) = (rows * lanes == 1, row % chunk == 0);
        // A row that starts inside a chunk may reach into one more.
        let row_chunks = row.div_ceil(chunk) + usize::from(!aligned && !one_row);
        let (chunks, folds) = (rows * row_chunks, demands.folded_row.is_some());

        let busy_turns = chunks / BUSY_UNITS;
        let turns = match folds {
            true => busy_turns.max(FOLDING_TURNS),
            false => busy_turns.clamp(1, TURNS.div_ceil(lanes)),
        };
        let cube_units = if chunks < FEW_CHUNKS && !folds { 2 * PLANE_UNITS } else { CUBE_UNITS };
        let units = match (strided, one_row) {
            (true, _) => 1,
            (false, true) => cube_units,
            (false, false) => row_chunks.div_ceil(turns.min(TURNS)).min(cube_units),
        };
        let team = Team::new(client, units, cube_units);
        let parts = row_chunks.div_ceil(team.units * turns);

        let logical = row_major(&order.shape);
        let axes =
            (0..logical.len()).filter(|&axis| order.shape[axis] > 1 && logical[axis] >= order.row);
        let axes =
            axes.map(|axis| AxisLaunch::new(order.strides[axis], order.shape[axis], logical[axis]));
        let gait = Gait { team, chunk, width, lanes, aligned, one_row, strided };
        let arg = WalkLaunch::new(
            rows,
            parts,
            team.units * turns * chunk,
            row,
            order.gap,
            logical.get(order.axis).copied().unwrap_or(1),
            axes.collect(),
            gait,
        );
        Self { gait, rows, parts, arg }
    }
}

/// An axis that rows are laid along.
#[derive(CubeType, CubeLaunch)]
struct Axis {
    in_memory: usize,
    len: usize,
    in_indices: usize,
}

/// A [`Route`] on the device.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Walk {
    /// Those of a vector count as one.
    rows: usize,
    parts: usize,
    segment: usize,
    row: usize,
    gap: usize,
    /// Between the indices of a strided vector's lanes.
    lane_stride: usize,
    /// None if the order is row-major.
    axes: Sequence<Axis>,
    #[cube(comptime)]
    pub gait: Gait,
}

/// A unit's share of a row. *Slots* count from the start of the chunk that the row starts in.
#[derive(CubeType)]
pub(super) struct Segment {
    pub first_slot: usize,
    pub end_slot: usize,
    /// The slot of the row's first element, and where that is in memory.
    lead: usize,
    in_memory: usize,
    /// The index of slot 0.
    index: usize,
    /// Where its fold goes among the partial ones.
    pub partial: usize,
}

#[cube]
impl Walk {
    /// It is empty for a unit past the last.
    pub(super) fn segment(&self) -> Segment {
        let gait = comptime!(self.gait);
        let (number, member) = (ABSOLUTE_POS / gait.team.units, ABSOLUTE_POS % gait.team.units);
        let mut part = number;
        let mut row = 0usize;
        let mut in_memory = 0usize;
        if comptime!(gait.strided) {
            // Neighbouring units take neighbouring vectors, of different rows.
            let across = self.gap / gait.width;
            part = number / across % self.parts;
            in_memory =
                number / across / self.parts * self.row * self.gap + number % across * gait.width;
        } else if comptime!(!gait.one_row) {
            part = number % self.parts;
            row = number / self.parts;
            in_memory = row * self.row;
        }
        let axes = self.axes.len();
        let mut index = if comptime!(axes == 0) { in_memory } else { 0usize.runtime() };
        #[unroll]
        for at in 0..axes {
            let axis = self.axes.index(at);
            index += in_memory / axis.in_memory % axis.len * axis.in_indices;
        }
        let lead = if comptime!(gait.aligned) { 0usize.runtime() } else { index % gait.chunk };
        let end = min((part + 1) * self.segment, lead + self.row);
        Segment {
            first_slot: part * self.segment + member * gait.chunk,
            end_slot: select(number < self.rows * self.parts, end, 0usize),
            lead,
            in_memory,
            index: index - lead,
            partial: part * self.rows + row,
        }
    }

    /// Whether this unit speaks for a team that has a segment.
    pub(super) fn leads(&self) -> bool {
        let units = comptime!(self.gait.team.units);
        let (number, member) = (ABSOLUTE_POS / units, ABSOLUTE_POS % units);
        member == 0 && number < self.rows * self.parts
    }

    /// The number of the chunk that starts at `slot`, among the draws' chunks.
    pub(super) fn chunk(&self, segment: &Segment, slot: usize, #[comptime] lane: usize) -> usize {
        (segment.index + slot + lane * self.lane_stride) / comptime!(self.gait.chunk)
    }

    pub(super) fn holds(&self, segment: &Segment, slot: usize) -> bool {
        comptime!(self.gait.aligned).runtime()
            || (slot >= segment.lead && slot < segment.lead + self.row)
    }

    /// The number of the vector at `slot`, in memory.
    pub(super) fn position(&self, segment: &Segment, slot: usize) -> usize {
        let gait = comptime!(self.gait);
        let gap = if comptime!(gait.strided) { self.gap } else { 1usize.runtime() };
        (segment.in_memory + (slot - segment.lead) * gap) / gait.width
    }
}
