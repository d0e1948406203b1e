//! The Blocked transform: no barriers, a launch a stage, and neighbouring butterflies in the lanes
//! of a vector. It keeps every core busy on one long path as on many short ones.
//!
//! A path's scratch is `N` real parts followed by `N` imaginary parts.

use super::{
    butterfly::{Complex, Point, transform, twiddle},
    sink::Rows,
    source::{Source, mirror},
};
use crate::math::Real;
use cubecl::prelude::*;

/// A unit's consecutive items.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Share {
    items: usize,
    per_unit: usize,
}

#[cube]
impl Share {
    pub(super) fn start(&self) -> usize {
        min(ABSOLUTE_POS * self.per_unit, self.items)
    }

    pub(super) fn end(&self) -> usize {
        min(self.start() + self.per_unit, self.items)
    }
}

/// Quads or outputs in an item of [`scatter_inputs`] and [`store_outputs`].
pub(super) fn span(half: usize) -> usize {
    (half / 2).min(64)
}

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn scatter_inputs<F: Real>(
    source: &Source<F>,
    share: &Share,
    output: &mut [F],
    #[comptime] half: usize,
) {
    let span = comptime!(span(half));
    for item in share.start()..share.end() {
        let path = item / (half / 2 / span);
        let first = item % (half / 2 / span) * span;
        for k in first..first + span {
            let inputs = source.inputs(path, k, half);
            let near = 2 * half * path + k;
            let far = 2 * half * path + mirror(k, half);
            output[near] = inputs.near.re.extract(0usize);
            output[near + half] = inputs.near.im.extract(0usize);
            output[far] = inputs.far.re.extract(0usize);
            output[far + half] = inputs.far.im.extract(0usize);
        }
    }
}

/// One Stockham stage. An item is a vector of butterflies.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn stage<F: Real, N: Size>(
    input: &[Vector<F, N>],
    twiddles: &[Vector<F, N>],
    share: &Share,
    output: &mut [Vector<F, N>],
    #[comptime] half: usize,
    #[comptime] done: usize,
    #[comptime] radix: usize,
) {
    let lanes = N::value().comptime();
    let plane = half / lanes;
    let per_path = plane / radix;
    for item in share.start()..share.end() {
        let base = item / per_path * 2 * plane;
        let j = item % per_path;
        let mut inputs = Sequence::<Complex<F, N>>::new();
        #[unroll]
        for r in 0..radix {
            let at = base + j + r * per_path;
            let point = Complex::<F, N>::new(input[at], input[at + plane]);
            if comptime!(done == 1 || r == 0) {
                inputs.push(point);
            } else {
                inputs.push(point.times(twiddle::<F, N>(twiddles, j % (done / lanes), r, done)));
            }
        }
        let outputs = transform::<F, N>(&inputs);

        #[unroll]
        for r in 0..radix {
            if comptime!(done == 1) {
                // A butterfly's outputs are neighbours here, so the lanes are transposed.
                let mut re = Vector::<F, N>::empty();
                let mut im = Vector::<F, N>::empty();
                #[unroll]
                for lane in 0..lanes {
                    let index = comptime!(r * lanes + lane);
                    re.insert(lane, outputs[index % radix].re.extract(index / radix));
                    im.insert(lane, outputs[index % radix].im.extract(index / radix));
                }
                output[base + j * radix + r] = re;
                output[base + j * radix + r + plane] = im;
            } else {
                let run = done / lanes;
                let at = base + j / run * (run * radix) + j % run + r * run;
                output[at] = outputs[r].re;
                output[at + plane] = outputs[r].im;
            }
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn store_outputs<F: Real, O: Numeric, N: Size>(
    input: &[F],
    rows: &Rows,
    share: &Share,
    output: &mut [Vector<O, N>],
    #[comptime] half: usize,
    #[define(O)] _stored: ElemType,
) {
    let span = comptime!(span(half));
    for item in share.start()..share.end() {
        let path = item / (half / 2 / span);
        let first = item % (half / 2 / span) * span;
        // A path's last item also takes output `N/2`, which holds step `N`.
        for m in first..first + span + (first + span == half / 2) as usize {
            let at = 2 * half * path + m;
            rows.write::<F, O, N>(
                output,
                path,
                m,
                Point::<F>::splat(input[at], input[at + half]),
                half,
            );
        }
    }
}
