//! The [hybrid scheme](super::super::hybrid) of a short path, in one kernel.

use super::*;
use crate::{gaussian::Normals, launch::stored_scalar};

#[cube(launch_unchecked, address_type = "dynamic")]
pub(in crate::gaussian::paths) fn convolve<F: Real, O: Numeric>(
    normals: &Normals<F>,
    filter: &[F],
    twiddles: &[Pair<F>],
    factors: &Factors<F>,
    rows: &Rows,
    output: &mut [O],
    #[comptime] pass: Pass,
    #[define(O)] _stored: ElemType,
) {
    let place = UnitPlace::new(pass);
    let mut tile = Shared::<[Pair<F>]>::new_slice(pass.columns * pass.column_slots());
    let path = CUBE_POS * pass.columns + place.column;
    // Units past the last path repeat it, since they must reach the barriers.
    let drawn = min(path, rows.count - 1);
    let (size, turn) = (comptime!(2 * pass.half), comptime!(4 * pass.unit_points()));
    #[unroll]
    for q in 0..pass.unit_points() / 4 {
        let k = place.row(q);
        let driving = normals.quad(rows.first, drawn, k, (factors.driving, factors.driving), size);
        let own =
            normals.quad(rows.first, drawn, k + pass.half / 4, (factors.own, factors.own), size);
        let at = place.slot(4 * k);
        tile[at] = pack::<F>(Point::<F>::splat(driving.a, own.a));
        tile[at + 1] = pack::<F>(Point::<F>::splat(driving.b, own.b));
        tile[at + 2] = pack::<F>(Point::<F>::splat(driving.c, own.c));
        tile[at + 3] = pack::<F>(Point::<F>::splat(driving.d, own.d));
    }
    let pairs = gather::<F>(&tile, &place, pass);

    let first_twist = root_of_unity::<F>(place.lane, comptime!(4 * pass.half));
    let mut twisted = Sequence::<Point<F>>::new();
    #[unroll]
    for q in 0..pass.unit_points() {
        twisted.push(first_twist.turned(q, turn).scaled(pairs[q].re.extract(0usize)));
    }
    let spectrum = stages::<F>(twisted, &mut tile, twiddles, &place, 1usize, pass);
    let mut filtered = Sequence::<Point<F>>::new();
    #[unroll]
    for q in 0..pass.unit_points() {
        let gain = Point::<F>::splat(filter[2 * place.row(q)], filter[2 * place.row(q) + 1]);
        filtered.push(spectrum[q].times(gain).conjugate());
    }
    let sums = stages::<F>(filtered, &mut tile, twiddles, &place, 1usize, pass);

    if path < rows.count {
        #[unroll]
        for q in 0..pass.unit_points() {
            let value = sums[q].times(first_twist.turned(q, turn)).re + pairs[q].im;
            if place.row(q) < rows.steps {
                let at = (rows.first + path) * rows.steps + place.row(q);
                output[at] = stored_scalar::<F, O>(value.extract(0usize));
            }
        }
    }
}

/// The deviations of the normals that are convolved, and of those that each step adds alone.
#[derive(CubeType, CubeLaunch)]
pub(in crate::gaussian::paths) struct Factors<F: Real> {
    driving: F,
    own: F,
}
