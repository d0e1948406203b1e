//! The input of a path's complex transform.
//!
//! A path's normals come in *quads*. Quad `k`, for `0 < k < N/2`, holds the real and imaginary parts
//! of spectrum entry `k` and then of entry `N - k`. Quad 0 holds the real entries 0 and `N`, then
//! entry `N/2`. The same two entries make two of the transform's inputs.

use super::{butterfly::Point, covariance::fgn_autocovariance};
use crate::{
    engines::BLOCK_WORDS,
    layout::EventWords,
    math::{Real, constant, cos_pi, exp, intrinsics::convert, sin_pi},
    samplers::{Normal, Sampler},
};
use cubecl::{prelude::*, std::tensor::layout::linear::LinearView};
use std::f64::consts::SQRT_2;

#[allow(dead_code)] // Built through its launch argument.
#[derive(CubeType, CubeLaunch)]
pub(super) enum Normals<F: Real> {
    Drawn(EventWords),
    /// Drawn beforehand, `2N` for each path of the batch.
    Stored(Box<[F]>),
}

/// Normals times amplitudes.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Noise<F: Real> {
    normals: Normals<F>,
    amplitudes: Box<[F]>,
    /// From one path's amplitudes to the next's: 0 where they are shared.
    amplitude_stride: usize,
    scale: F,
    /// The amplitudes below `N` are stored as this many columns, one after another, so that a long
    /// transform's first pass reads them in order.
    #[cube(comptime)]
    columns: usize,
}

/// The autocovariance of each path's fGN, whose transform is its eigenvalues.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Covariance<F: Real> {
    hurst: LinearView<'static, F>,
    ln_step: F,
}

#[allow(dead_code)] // Built through its launch argument.
#[derive(CubeType, CubeLaunch)]
pub(super) enum Entries<F: Real> {
    Noise(Noise<F>),
    Covariance(Covariance<F>),
}

/// The spectra of a batch of paths.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Source<F: Real> {
    entries: Entries<F>,
    /// The batch's first path within the draw.
    first_path: usize,
}

#[derive(CubeType, Clone, Copy)]
struct Quad<F: Real> {
    a: F,
    b: F,
    c: F,
    d: F,
}

/// Quad `k`'s inputs: number `k`, and number [`mirror`]`(k)`.
#[derive(CubeType)]
pub(super) struct Mirrored<F: Real> {
    pub near: Point<F>,
    pub far: Point<F>,
}

#[cube]
pub(super) fn mirror(k: usize, #[comptime] half: usize) -> usize {
    select(k == 0, half / 2, half - k)
}

/// `i e^(πi k / half)`, for `k` up to `half / 2`.
#[cube]
pub(super) fn quad_root<F: Real>(k: usize, #[comptime] half: usize) -> Point<F> {
    let angle = convert::<i32, F>(k as i32) * constant::<F>(1.0 / half as f64);
    Point::<F>::splat(-sin_pi::<F>(angle), cos_pi::<F>(angle))
}

#[cube]
impl<F: Real> Source<F> {
    /// Packs the real transform's even and odd outputs into one complex transform. `root` is [`quad_root`].
    pub(super) fn inputs(
        &self,
        path: usize,
        k: usize,
        root: Point<F>,
        #[comptime] half: usize,
    ) -> Mirrored<F> {
        let quad = match &self.entries {
            Entries::Noise(noise) => noise.quad(self.first_path, path, k, half),
            Entries::Covariance(covariance) => covariance.quad(self.first_path + path, k, half),
        };
        let near = Point::<F>::splat(quad.a, quad.b);
        let far = Point::<F>::splat(quad.c, -quad.d);
        let (sum, difference) = near.plus(far).joined(near.minus(far), root);
        Mirrored::<F> {
            near: choose::<F>(k == 0, Point::<F>::splat(quad.a + quad.b, quad.a - quad.b), sum),
            far: choose::<F>(k == 0, far.plus(far), difference.conjugate()),
        }
    }
}

#[cube]
fn choose<F: Real>(first: bool, a: Point<F>, b: Point<F>) -> Point<F> {
    Point::<F>::new(select(first, a.re, b.re), select(first, a.im, b.im))
}

#[cube]
impl<F: Real> Noise<F> {
    fn amplitude(&self, row: usize, k: usize, #[comptime] half: usize) -> F {
        let columns = comptime!(self.columns);
        self.amplitudes[row + k % columns * (half / columns) + k / columns]
    }

    fn quad(&self, first_path: usize, path: usize, k: usize, #[comptime] half: usize) -> Quad<F> {
        let row = path * self.amplitude_stride;
        let near = self.amplitude(row, k, half);
        // Quad 0's first two entries have an amplitude each, and each carries the variance of both parts.
        let near_std = self.scale * select(k == 0, constant::<F>(SQRT_2), near);
        let far_std = self.scale * self.amplitude(row, mirror(k, half), half);
        let quad = match &self.normals {
            Normals::Drawn(drawn) => {
                drawn_quad::<F>(drawn, first_path + path, k, near_std, far_std, half)
            }
            Normals::Stored(stored) => {
                let at = path * 2 * half + 4 * k;
                Quad::<F> {
                    a: stored[at] * near_std,
                    b: stored[at + 1] * near_std,
                    c: stored[at + 2] * far_std,
                    d: stored[at + 3] * far_std,
                }
            }
        };
        Quad::<F> {
            a: select(k == 0, quad.a * near, quad.a),
            b: select(k == 0, quad.b * self.amplitudes[row + half], quad.b),
            c: quad.c,
            d: quad.d,
        }
    }
}

#[cube]
fn drawn_quad<F: Real>(
    paths: &EventWords,
    path: usize,
    k: usize,
    near_std: F,
    far_std: F,
    #[comptime] half: usize,
) -> Quad<F> {
    let blocks = comptime!(2 * Normal::<F>::WORDS / BLOCK_WORDS);
    let mut reader = paths.seek(path, k * blocks, comptime!(half / 2 * blocks));
    let near = reader.next_block();
    let far = if comptime!(blocks == 1) { near.second_half() } else { reader.next_block() };
    // Adding -0 changes nothing, so compilers leave the sum out.
    let near_normal = Normal::<F>::new(constant::<F>(-0.0), near_std);
    let far_normal = Normal::<F>::new(constant::<F>(-0.0), far_std);
    Quad::<F> {
        a: near_normal.value(near, 0usize),
        b: near_normal.value(near, 1usize),
        c: far_normal.value(far, 0usize),
        d: far_normal.value(far, 1usize),
    }
}

#[cube]
impl<F: Real> Covariance<F> {
    fn quad(&self, path: usize, k: usize, #[comptime] half: usize) -> Quad<F> {
        let hurst = self.hurst.read_unchecked(path);
        let zero = constant::<F>(0.0);
        let variance = exp::<F>((hurst + hurst) * self.ln_step);
        let near = fgn_autocovariance::<F>(hurst, k as u32) * variance;
        let far = fgn_autocovariance::<F>(hurst, mirror(k, half) as u32) * variance;
        let last = fgn_autocovariance::<F>(hurst, comptime!(half as u32).runtime()) * variance;
        Quad::<F> { a: near, b: select(k == 0, last, zero), c: far, d: zero }
    }
}
