//! The Interleaved transform: a cube takes a few columns through registers and shared memory.
//!
//! A path's points form a matrix of `pass.len` rows and `pass.width()` columns, and a pass
//! transforms each column. The first pass draws its input and the last stores paths, so a short
//! path is one kernel that moves nothing but its output.

mod convolution;
mod scan;

pub(super) use convolution::{FactorsLaunch, convolve};

use super::{
    butterfly::{MAX_RADIX, Point, root_of_unity, transform, twiddled_transform},
    fading::Fading,
    route::Pass,
    sink::{Rows, Stored},
    source::{Source, mirror, quad_root},
};
use crate::math::{Real, constant};
use cubecl::prelude::*;

const FINE_ROOTS: usize = 4;

type Pair<F> = Vector<F, Const<2>>;

/// A unit's place in its cube. It holds the points `lane + q * pass.column_units()` of a column.
#[derive(CubeType)]
struct UnitPlace {
    column: usize,
    lane: usize,
    #[cube(comptime)]
    pass: Pass,
}

#[cube]
impl UnitPlace {
    /// Neighbouring units follow global memory: along a column in the first pass, which writes
    /// whole columns, and across columns in later ones.
    fn new(#[comptime] pass: Pass) -> UnitPlace {
        let unit = UNIT_POS as usize;
        if pass.is_first() {
            UnitPlace { column: unit / pass.column_units(), lane: unit % pass.column_units(), pass }
        } else {
            UnitPlace { column: unit % pass.columns, lane: unit / pass.columns, pass }
        }
    }

    fn row(&self, #[comptime] q: usize) -> usize {
        self.lane + comptime!(q * self.pass.column_units())
    }

    fn slot(&self, row: usize) -> usize {
        slot(self.column, row, comptime!(self.pass))
    }

    /// The slot of `row + more`. Where the padding in between is known, that is a constant away, which
    /// costs a GPU no instruction.
    fn slot_after(&self, row: usize, #[comptime] more: usize) -> usize {
        if comptime!(more % MAX_RADIX == 0) {
            self.slot(row) + comptime!(slot(0, more, self.pass))
        } else {
            self.slot(row + more)
        }
    }

    fn own_slot(&self, #[comptime] q: usize) -> usize {
        self.slot_after(self.lane, comptime!(q * self.pass.column_units()))
    }

    /// The slot in `column` of the row that mirrors this unit's row `q`: `pass.len - short - row`, or the
    /// middle one in place of `pass.len`.
    fn mirror_slot(&self, column: usize, short: usize, #[comptime] q: usize) -> usize {
        let pass = comptime!(self.pass);
        let last = comptime!(pass.unit_points() / 2 - 1);
        let row = pass.len - short - self.row(q);
        if comptime!(q == 0) {
            slot(column, select(row == pass.len, pass.len / 2, row), pass)
        } else if comptime!(pass.column_units() % MAX_RADIX == 0) {
            slot(column, pass.len - short - self.row(last), pass)
                + comptime!(slot(0, (last - q) * pass.column_units(), pass))
        } else {
            slot(column, row, pass)
        }
    }
}

#[cube]
fn slot(column: usize, row: usize, #[comptime] pass: Pass) -> usize {
    let padded = row + row / MAX_RADIX;
    if pass.is_first() {
        column * pass.column_slots() + padded
    } else {
        padded * pass.columns + column
    }
}

#[cube]
fn pack<F: Real>(point: Point<F>) -> Pair<F> {
    let mut pair = Pair::<F>::empty();
    pair.insert(0usize, point.re.extract(0usize));
    pair.insert(1usize, point.im.extract(0usize));
    pair
}

#[cube]
fn unpack<F: Real>(pair: Pair<F>) -> Point<F> {
    Point::<F>::splat(pair.extract(0usize), pair.extract(1usize))
}

/// The only pass of a short transform: a column is a path.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn fused_pass<F: Real, O: Numeric, N: Size>(
    source: &Source<F>,
    twiddles: &[Pair<F>],
    fading: &Fading<F>,
    rows: &Rows,
    output: &mut [Vector<O, N>],
    #[comptime] pass: Pass,
    #[define(O)] _stored: ElemType,
) {
    let place = UnitPlace::new(pass);
    let mut tile = Shared::<[Pair<F>]>::new_slice(pass.columns * pass.column_slots());
    let path = CUBE_POS * pass.columns + place.column;
    // Units past the last path repeat it, since they must reach the barriers.
    let drawn = min(path, rows.count - 1);
    let first_root = quad_root::<F>(place.lane, pass.half);
    #[unroll]
    for q in 0..pass.unit_points() / 2 {
        let k = place.row(q);
        let inputs =
            source.inputs(drawn, k, first_root.turned(q, 2 * pass.unit_points()), pass.half);
        tile[place.own_slot(q)] = pack::<F>(inputs.near);
        tile[place.mirror_slot(place.column, 0usize, q)] = pack::<F>(inputs.far);
    }
    let points = gather::<F>(&tile, &place, pass);
    let points = stages::<F>(points, &mut tile, twiddles, &place, 1usize, pass);
    let points = if comptime!(rows.stored == Stored::RunningSum) {
        scan::running_sum::<F>(&points, &mut tile, &place, fading, pass)
    } else {
        points
    };
    if path < rows.count {
        #[unroll]
        for q in 0..pass.unit_points() / 2 + 1 {
            rows.write::<F, O, N>(output, path, place.row(q), points[q], pass.half);
        }
    }
}

/// The first pass of a long transform. A cube's columns come in pairs, `j` beside `width - j`,
/// because one quad feeds both. Column 0 mirrors itself, and so does its partner `width / 2`.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn first_pass<F: Real>(
    source: &Source<F>,
    twiddles: &[Pair<F>],
    paths: usize,
    output: &mut [Pair<F>],
    #[comptime] pass: Pass,
) {
    let place = UnitPlace::new(pass);
    let mut tile = Shared::<[Pair<F>]>::new_slice(pass.columns * pass.column_slots());
    let width = pass.width();
    let pairs = pass.columns / 2;
    let path = CUBE_POS / (width / pass.columns);
    let first_pair = CUBE_POS % (width / pass.columns) * pairs;

    let j = first_pair + place.column / 2;
    let column = select(place.column % 2 == 0, j, mirror(j, width));
    let partner = select(j == 0, place.column, place.column ^ 1);
    let first_root = quad_root::<F>(column + place.lane * width, pass.half);
    #[unroll]
    for q in 0..pass.unit_points() / 2 {
        let k = column + place.row(q) * width;
        let root = first_root.turned(q, 2 * pass.unit_points());
        let inputs = source.inputs(min(path, paths - 1), k, root, pass.half);
        tile[place.own_slot(q)] = pack::<F>(inputs.near);
        tile[place.mirror_slot(partner, usize::cast_from(column != 0), q)] = pack::<F>(inputs.far);
    }
    let points =
        stages::<F>(gather::<F>(&tile, &place, pass), &mut tile, twiddles, &place, 1usize, pass);

    if path < paths {
        #[unroll]
        for q in 0..pass.unit_points() {
            output[path * pass.half + column * pass.len + place.row(q)] = pack::<F>(points[q]);
        }
    }
}

/// A pass of a long transform that is neither its first nor its last.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn middle_pass<F: Real>(
    input: &[Pair<F>],
    twiddles: &[Pair<F>],
    paths: usize,
    output: &mut [Pair<F>],
    #[comptime] pass: Pass,
) {
    let place = UnitPlace::new(pass);
    let column = CUBE_POS * pass.columns + place.column;
    let points =
        join_columns::<F>(input, twiddles, &place, min(column, paths * pass.width() - 1), pass);
    if column < paths * pass.width() {
        let first = column / pass.done * (pass.done * pass.len) + column % pass.done;
        #[unroll]
        for q in 0..pass.unit_points() {
            output[first + place.row(q) * pass.done] = pack::<F>(points[q]);
        }
    }
}

/// The last pass of a long transform.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn last_pass<F: Real, O: Numeric, N: Size>(
    input: &[Pair<F>],
    twiddles: &[Pair<F>],
    rows: &Rows,
    output: &mut [Vector<O, N>],
    #[comptime] pass: Pass,
    #[define(O)] _stored: ElemType,
) {
    let place = UnitPlace::new(pass);
    let column = CUBE_POS * pass.columns + place.column;
    let points = join_columns::<F>(
        input,
        twiddles,
        &place,
        min(column, rows.count * pass.width() - 1),
        pass,
    );
    if column < rows.count * pass.width() {
        let all = comptime!(pass.unit_points());
        #[unroll]
        for q in 0..comptime!(if rows.stored == Stored::Point { all } else { all / 2 + 1 }) {
            let m = column % pass.done + place.row(q) * pass.done;
            rows.write::<F, O, N>(output, column / pass.done, m, points[q], pass.half);
        }
    }
}

/// Reads, twiddles and transforms one column, counted over the whole batch.
#[cube]
fn join_columns<F: Real>(
    input: &[Pair<F>],
    twiddles: &[Pair<F>],
    place: &UnitPlace,
    column: usize,
    #[comptime] pass: Pass,
) -> Sequence<Point<F>> {
    let mut tile = Shared::<[Pair<F>]>::new_slice(pass.columns * pass.column_slots());
    let first = column / pass.width() * pass.half + column % pass.width();
    let mut points = Sequence::<Point<F>>::new();
    // A root is a coarse one times a fine one, which is cheaper than its own polynomials.
    let (turns, size) = (column % pass.done, comptime!(pass.done * pass.len));
    let mut fine = Sequence::<Point<F>>::new();
    #[unroll]
    for q in 1..FINE_ROOTS {
        fine.push(root_of_unity::<F>(comptime!(q * pass.column_units()) * turns, size));
    }
    #[unroll]
    for q in 0..pass.unit_points() {
        let coarse = root_of_unity::<F>(place.row(q / FINE_ROOTS * FINE_ROOTS) * turns, size);
        let root = if comptime!(q % FINE_ROOTS == 0) {
            coarse
        } else {
            coarse.times(fine[comptime!(q % FINE_ROOTS - 1)])
        };
        points.push(unpack::<F>(input[first + place.row(q) * pass.width()]).times(root));
    }
    stages::<F>(points, &mut tile, twiddles, place, 1usize, pass)
}

/// Waits for the cube's stores, and reads this unit's points.
#[cube]
fn gather<F: Real>(
    tile: &Shared<[Pair<F>]>,
    place: &UnitPlace,
    #[comptime] pass: Pass,
) -> Sequence<Point<F>> {
    sync_cube();
    let mut points = Sequence::<Point<F>>::new();
    #[unroll]
    for q in 0..pass.unit_points() {
        points.push(unpack::<F>(tile[place.own_slot(q)]));
    }
    points
}

/// The Stockham stages that take a column from transforms of length `done` to one transform.
#[cube]
fn stages<F: Real>(
    points: Sequence<Point<F>>,
    tile: &mut Shared<[Pair<F>]>,
    twiddles: &[Pair<F>],
    place: &UnitPlace,
    #[comptime] done: usize,
    #[comptime] pass: Pass,
) -> Sequence<Point<F>> {
    let radix = comptime!((pass.len / done).min(MAX_RADIX));
    let count = comptime!(pass.unit_points() / radix);
    let mut butterflies = Sequence::<Sequence<Point<F>>>::new();
    #[unroll]
    for b in 0..count {
        let mut inputs = Sequence::<Point<F>>::new();
        let mut roots = Sequence::<Point<F>>::new();
        #[unroll]
        for r in 0..radix {
            inputs.push(points[b + r * count]);
            if comptime!(done > 1 && r > 0) {
                // Earlier stages' rows add up to `done` less the first stage's radix.
                roots.push(unpack::<F>(
                    twiddles[comptime!(r * done - MAX_RADIX) + place.row(b) % done],
                ));
            }
        }
        if comptime!(done == 1) {
            butterflies.push(transform::<F, Const<1>>(&inputs));
        } else {
            butterflies.push(twiddled_transform::<F, Const<1>>(&inputs, &roots));
        }
    }

    if comptime!(done * radix == pass.len) {
        // The last stage leaves each point with the unit that holds its row.
        let mut outputs = Sequence::<Point<F>>::new();
        #[unroll]
        for q in 0..pass.unit_points() {
            outputs.push(butterflies[q % count][q / count]);
        }
        outputs
    } else {
        sync_cube();
        let first = place.lane / done * (done * radix) + place.lane % done;
        #[unroll]
        for r in 0..radix {
            // The first stage's outputs lie between two spare slots.
            let at = if comptime!(done == 1) {
                place.slot(first) + comptime!(slot(0, r, pass))
            } else {
                place.slot_after(first, r * done)
            };
            tile[at] = pack::<F>(butterflies[0usize][r]);
        }
        stages::<F>(gather::<F>(&*tile, place, pass), tile, twiddles, place, done * radix, pass)
    }
}
