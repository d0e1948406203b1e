//! The input of a path's complex transform.
//!
//! A path's normals come in *quads*. Quad `k`, for `0 < k < N/2`, holds the real and imaginary parts
//! of spectrum entry `k` and then of entry `N - k`. Quad 0 holds the real entries 0 and `N`, then
//! entry `N/2`. The same two entries make two of the transform's inputs.

use super::{
    butterfly::{Point, root_of_unity},
    covariance::{fgn_autocovariance, fgn_autocovariance_slope},
};
use crate::{
    gaussian::{Normals, Quad, StoredNormals},
    math::{Real, constant, cos_pi, exp, intrinsics::convert, sin_pi},
};
use cubecl::{prelude::*, std::tensor::layout::linear::LinearView};
use std::f64::consts::SQRT_2;

/// Normals times amplitudes.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Noise<F: Real> {
    normals: Normals<F>,
    amplitudes: Box<[F]>,
    /// From one path's amplitudes to the next's: 0 where they are shared.
    amplitude_stride: usize,
    turns: ComptimeOption<RowOrder>,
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
    /// Whether it is instead the derivative in the exponent.
    #[cube(comptime)]
    slope: bool,
}

/// A batch's spectra, and a filter's. Each point is two values.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Filtered<F: Real> {
    points: Box<[F]>,
    filter: Box<[F]>,
}

/// The rows of amplitudes that a field's lines take in turn. Their number is a power of two.
#[derive(CubeType, CubeLaunch)]
pub(super) struct RowOrder {
    rows: Box<[u32]>,
    last: usize,
}

#[allow(dead_code)] // Built through its launch argument.
#[derive(CubeType, CubeLaunch)]
pub(super) enum Entries<F: Real> {
    Noise(Noise<F>),
    Covariance(Covariance<F>),
    /// For the first transform of a [convolution](super::hybrid).
    Twisted(StoredNormals<F>),
    /// For its second.
    Filtered(Filtered<F>),
}

/// The spectra of a batch of paths.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Source<F: Real> {
    entries: Entries<F>,
    /// The batch's first path within the draw.
    first_path: usize,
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
    /// `root` is [`quad_root`].
    pub(super) fn inputs(
        &self,
        path: usize,
        k: usize,
        root: Point<F>,
        #[comptime] half: usize,
    ) -> Mirrored<F> {
        match &self.entries {
            Entries::Noise(noise) => {
                packed::<F>(noise.quad(self.first_path, path, k, half), k, root)
            }
            Entries::Covariance(covariance) => {
                packed::<F>(covariance.quad(self.first_path + path, k, half), k, root)
            }
            Entries::Twisted(normals) => Mirrored::<F> {
                near: twisted::<F>(normals, path, k, half),
                far: twisted::<F>(normals, path, mirror(k, half), half),
            },
            Entries::Filtered(filtered) => Mirrored::<F> {
                near: filtered.point(path, k, half),
                far: filtered.point(path, mirror(k, half), half),
            },
        }
    }
}

/// Packs the real transform's even and odd outputs into one complex transform.
#[cube]
fn packed<F: Real>(quad: Quad<F>, k: usize, root: Point<F>) -> Mirrored<F> {
    let near = Point::<F>::splat(quad.a, quad.b);
    let far = Point::<F>::splat(quad.c, -quad.d);
    let (sum, difference) = near.plus(far).joined(near.minus(far), root);
    Mirrored::<F> {
        near: choose::<F>(k == 0, Point::<F>::splat(quad.a + quad.b, quad.a - quad.b), sum),
        far: choose::<F>(k == 0, far.plus(far), difference.conjugate()),
    }
}

#[cube]
fn twisted<F: Real>(
    normals: &StoredNormals<F>,
    path: usize,
    j: usize,
    #[comptime] half: usize,
) -> Point<F> {
    root_of_unity::<F>(j, comptime!(4 * half)).scaled(normals.get(path * 2 * half + j))
}

#[cube]
impl<F: Real> Filtered<F> {
    fn point(&self, path: usize, k: usize, #[comptime] half: usize) -> Point<F> {
        let at = 2 * (path * half + k);
        let filter = Point::<F>::splat(self.filter[2 * k], self.filter[2 * k + 1]);
        Point::<F>::splat(self.points[at], self.points[at + 1]).times(filter).conjugate()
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
        #[comptime]
        let number = match &self.turns {
            ComptimeOption::Some(turns) => turns.rows[(first_path + path) & turns.last] as usize,
            ComptimeOption::None => path,
        };
        let row = number * self.amplitude_stride;
        let near = self.amplitude(row, k, half);
        // Quad 0's first two entries have an amplitude each, and each carries the variance of both parts.
        let near_std = self.scale * select(k == 0, constant::<F>(SQRT_2), near);
        let far_std = self.scale * self.amplitude(row, mirror(k, half), half);
        let quad = self.normals.quad(first_path, path, k, (near_std, far_std), comptime!(2 * half));
        Quad::<F> {
            a: select(k == 0, quad.a * near, quad.a),
            b: select(k == 0, quad.b * self.amplitudes[row + half], quad.b),
            c: quad.c,
            d: quad.d,
        }
    }
}

#[cube]
impl<F: Real> Covariance<F> {
    fn at(&self, hurst: F, lag: u32) -> F {
        let mut value = fgn_autocovariance::<F>(hurst, lag);
        if comptime!(self.slope) {
            value = (value + value) * self.ln_step + fgn_autocovariance_slope::<F>(hurst, lag);
        }
        value * exp::<F>((hurst + hurst) * self.ln_step)
    }

    fn quad(&self, path: usize, k: usize, #[comptime] half: usize) -> Quad<F> {
        let (hurst, zero) = (self.hurst.read_unchecked(path), constant::<F>(0.0));
        let (near, far) = (self.at(hurst, k as u32), self.at(hurst, mirror(k, half) as u32));
        let last = self.at(hurst, comptime!(half as u32).runtime());
        Quad::<F> { a: near, b: select(k == 0, last, zero), c: far, d: zero }
    }
}
