//! The Blocked transform: a unit takes whole paths, without barriers, and neighbouring butterflies
//! share the lanes of a vector.
//!
//! A unit's scratch is two sides that the stages alternate between. A side is `N` real parts
//! followed by `N` imaginary parts.

use super::{
    butterfly::{Complex, MAX_RADIX, Point, transform, twiddle},
    route::radices,
    sink::Rows,
    source::{Source, mirror, quad_root},
};
use crate::{launch::Share, math::Real};
use cubecl::prelude::*;

/// The radix of the stages after the first: what a CPU's registers nearly hold.
pub(super) const LANE_RADIX: usize = 8;

/// `N` is at most [`MAX_RADIX`], and 1 on devices that cannot view vectors as scalars.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn whole_paths<F: Real, O: Numeric, N: Size, Store: Size>(
    source: &Source<F>,
    twiddles: &[Vector<F, N>],
    share: &Share,
    scratch: &mut [Vector<F, N>],
    rows: &Rows,
    output: &mut [Vector<O, Store>],
    #[comptime] half: usize,
    #[define(O)] _stored: ElemType,
) {
    let radices = comptime!(radices(half, LANE_RADIX));
    let stages = comptime!(radices.len());
    let base = ABSOLUTE_POS * 4 * half;
    for path in share.start()..share.end() {
        // Quad 0 is special, and the others' loop vectorises without it.
        scatter::<F, N>(source, scratch, base, path, 0usize, half);
        for k in 1..half / 2 {
            scatter::<F, N>(source, scratch, base, path, k, half);
        }

        #[unroll]
        for number in 0..stages {
            let (from, to) = (base + number % 2 * 2 * half, base + (number + 1) % 2 * 2 * half);
            let done = comptime!(radices[..number].iter().product::<usize>());
            stage::<F, N>(scratch, twiddles, from, to, half, done, comptime!(radices[number]));
        }

        let points = scratch.with_vector_size::<Const<1>>();
        let first = base + stages % 2 * 2 * half;
        for m in 0..rows.steps.div_ceil(2) {
            let point = Point::<F>::new(points[first + m], points[first + half + m]);
            rows.write::<F, O, Store>(output, path, m, point, half);
        }
    }
}

#[cube]
fn scatter<F: Real, N: Size>(
    source: &Source<F>,
    scratch: &mut [Vector<F, N>],
    base: usize,
    path: usize,
    k: usize,
    #[comptime] half: usize,
) {
    let points = scratch.with_vector_size_mut::<Const<1>>();
    let inputs = source.inputs(path, k, quad_root::<F>(k, half), half);
    points[base + k] = inputs.near.re;
    points[base + half + k] = inputs.near.im;
    points[base + mirror(k, half)] = inputs.far.re;
    points[base + half + mirror(k, half)] = inputs.far.im;
}

/// The Stockham stage that joins transforms of length `done`.
#[cube]
fn stage<F: Real, N: Size>(
    scratch: &mut [Vector<F, N>],
    twiddles: &[Vector<F, N>],
    from: usize,
    to: usize,
    #[comptime] half: usize,
    #[comptime] done: usize,
    #[comptime] radix: usize,
) {
    let lanes = N::value().comptime();
    let plane = half / lanes;
    for j in 0..plane / radix {
        let mut inputs = Sequence::<Complex<F, N>>::new();
        #[unroll]
        for r in 0..radix {
            let at = from / lanes + j + r * (plane / radix);
            let point = Complex::<F, N>::new(scratch[at], scratch[at + plane]);
            if comptime!(done == 1 || r == 0) {
                inputs.push(point);
            } else {
                inputs.push(point.times(twiddle::<F, N>(twiddles, j % (done / lanes), r, done)));
            }
        }
        let outputs = transform::<F, N>(&inputs);

        // In the first stage a butterfly's outputs are neighbours, so the lanes are transposed.
        let shuffles = comptime!(if done == 1 && lanes > 1 { MAX_RADIX.ilog2() } else { 0 });
        let outputs = transposed::<F, N>(outputs, shuffles);
        let run = comptime!((done / lanes).max(1));
        #[unroll]
        for r in 0..radix {
            let at = to / lanes + j / run * (run * radix) + j % run + r * run;
            scratch[at] = outputs[r].re;
            scratch[at + plane] = outputs[r].im;
        }
    }
}

/// Reorders [`MAX_RADIX`] vectors so that lane 0 of each comes first, then lane 1 of each, and so on.
/// It goes by perfect shuffles, which combine only two vectors at a time.
#[cube]
fn transposed<F: Real, N: Size>(
    rows: Sequence<Complex<F, N>>,
    #[comptime] shuffles: u32,
) -> Sequence<Complex<F, N>> {
    if comptime!(shuffles == 0) {
        rows
    } else {
        let mut shuffled = Sequence::<Complex<F, N>>::new();
        #[unroll]
        for row in 0..MAX_RADIX {
            let (x, y) = (rows[row / 2], rows[row / 2 + MAX_RADIX / 2]);
            shuffled.push(Complex::<F, N>::new(
                zip::<F, N>(x.re, y.re, row % 2),
                zip::<F, N>(x.im, y.im, row % 2),
            ));
        }
        transposed::<F, N>(shuffled, shuffles - 1)
    }
}

/// Interleaves the first (0) or second (1) halves of two vectors.
#[cube]
fn zip<F: Real, N: Size>(
    x: Vector<F, N>,
    y: Vector<F, N>,
    #[comptime] half: usize,
) -> Vector<F, N> {
    let lanes = N::value().comptime();
    let mut zipped = Vector::<F, N>::empty();
    #[unroll]
    for lane in 0..lanes {
        let source = if comptime!(lane % 2 == 0) { x } else { y };
        zipped.insert(lane, source.extract((half * lanes + lane) / 2));
    }
    zipped
}
