//! Complex arithmetic and small transforms, in registers.

use crate::math::{Real, constant, cos_pi, intrinsics::convert, sin_pi};
use cubecl::prelude::*;
use std::f64::consts::TAU;

/// `N` complex numbers side by side.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Complex<F: Real, N: Size> {
    pub re: Vector<F, N>,
    pub im: Vector<F, N>,
}

/// Lets a sequence be indexed by value.
impl<F: Real, N: Size> DerefExpand for ComplexExpand<F, N> {
    type Target = Self;

    fn __expand_deref_method(&self, _scope: &Scope) -> Self {
        *self
    }
}

/// One complex number.
pub(super) type Point<F> = Complex<F, Const<1>>;

#[cube]
impl<F: Real, N: Size> Complex<F, N> {
    pub(super) fn new(re: Vector<F, N>, im: Vector<F, N>) -> Complex<F, N> {
        Complex::<F, N> { re, im }
    }

    pub(super) fn splat(re: F, im: F) -> Complex<F, N> {
        Complex::<F, N>::new(Vector::new(re), Vector::new(im))
    }

    pub(super) fn plus(self, other: Complex<F, N>) -> Complex<F, N> {
        Complex::<F, N>::new(self.re + other.re, self.im + other.im)
    }

    pub(super) fn minus(self, other: Complex<F, N>) -> Complex<F, N> {
        Complex::<F, N>::new(self.re - other.re, self.im - other.im)
    }

    pub(super) fn scaled(self, factor: F) -> Complex<F, N> {
        Complex::<F, N>::new(self.re * Vector::new(factor), self.im * Vector::new(factor))
    }

    pub(super) fn conjugate(self) -> Complex<F, N> {
        Complex::<F, N>::new(self.re, -self.im)
    }

    pub(super) fn times(self, other: Complex<F, N>) -> Complex<F, N> {
        Complex::<F, N>::new(
            fma(self.re, other.re, -(self.im * other.im)),
            fma(self.re, other.im, self.im * other.re),
        )
    }

    /// `self ± other * root`, in six operations.
    pub(super) fn joined(
        self,
        other: Complex<F, N>,
        root: Complex<F, N>,
    ) -> (Complex<F, N>, Complex<F, N>) {
        let re = fma(other.re, root.re, fma(-other.im, root.im, self.re));
        let im = fma(other.re, root.im, fma(other.im, root.re, self.im));
        let two = Vector::<F, N>::new(constant::<F>(2.0));
        (
            Complex::<F, N>::new(re, im),
            Complex::<F, N>::new(fma(two, self.re, -re), fma(two, self.im, -im)),
        )
    }

    /// [`joined`](Self::joined) by `e^(2πi k / n)`. Taking its cosine out of the product rounds less.
    fn joined_at(
        self,
        other: Complex<F, N>,
        #[comptime] k: usize,
        #[comptime] n: usize,
    ) -> (Complex<F, N>, Complex<F, N>) {
        if comptime!(4 * k % n == 0) {
            let turned = other.turned(k, n);
            (self.plus(turned), self.minus(turned))
        } else {
            let angle = comptime!(TAU * k as f64 / n as f64);
            let cos = Vector::<F, N>::new(constant::<F>(angle.cos()));
            let tan = Vector::<F, N>::new(constant::<F>(angle.tan()));
            let (re, im) = (fma(-tan, other.im, other.re), fma(tan, other.re, other.im));
            (
                Complex::<F, N>::new(fma(cos, re, self.re), fma(cos, im, self.im)),
                Complex::<F, N>::new(fma(-cos, re, self.re), fma(-cos, im, self.im)),
            )
        }
    }

    /// Multiplies by `e^(2πi k / n)`.
    pub(super) fn turned(self, #[comptime] k: usize, #[comptime] n: usize) -> Complex<F, N> {
        if comptime!(k == 0) {
            self
        } else if comptime!(4 * k == n) {
            Complex::<F, N>::new(-self.im, self.re)
        } else {
            let angle = comptime!(TAU * k as f64 / n as f64);
            self.times(Complex::<F, N>::splat(
                constant::<F>(angle.cos()),
                constant::<F>(angle.sin()),
            ))
        }
    }
}

/// `e^(2πi k / n)` for a power of two `n`.
#[cube]
pub(super) fn root_of_unity<F: Real>(k: usize, #[comptime] n: usize) -> Point<F> {
    let turn = (k as u32) << comptime!(32 - n.ilog2());
    let half_turns = convert::<i32, F>((turn << 1) as i32) * constant::<F>(0.5f64.powi(32));
    let sign = select(turn + (1u32 << 30) < (1u32 << 31), constant::<F>(1.0), constant::<F>(-1.0));
    Point::<F>::splat(cos_pi::<F>(half_turns) * sign, sin_pi::<F>(half_turns) * sign)
}

/// The unscaled inverse transform of a power-of-two number of points.
#[cube]
pub(super) fn transform<F: Real, N: Size>(
    points: &Sequence<Complex<F, N>>,
) -> Sequence<Complex<F, N>> {
    transform_strided::<F, N>(points, 0usize, 1usize, 1usize)
}

/// [`transform`] of the points times their roots. The first point has none.
#[cube]
pub(super) fn twiddled_transform<F: Real, N: Size>(
    points: &Sequence<Complex<F, N>>,
    roots: &Sequence<Complex<F, N>>,
) -> Sequence<Complex<F, N>> {
    let count = points.len();
    let half = comptime!(count / 2);
    let mut joined = Sequence::<Complex<F, N>>::new();
    let mut differences = Sequence::<Complex<F, N>>::new();
    #[unroll]
    for r in 0..half {
        let first =
            if comptime!(r == 0) { points[r] } else { points[r].times(roots[comptime!(r - 1)]) };
        let (sum, difference) = first.joined(points[r + half], roots[r + half - 1]);
        joined.push(sum);
        differences.push(difference);
    }
    #[unroll]
    for r in 0..half {
        joined.push(differences[r]);
    }
    transform_strided::<F, N>(&joined, 0usize, 1usize, 2usize)
}

/// Transforms of length `done` are already in place.
#[cube]
fn transform_strided<F: Real, N: Size>(
    points: &Sequence<Complex<F, N>>,
    #[comptime] first: usize,
    #[comptime] stride: usize,
    #[comptime] done: usize,
) -> Sequence<Complex<F, N>> {
    let count = points.len();
    let len = comptime!(count / stride);
    let mut result = Sequence::<Complex<F, N>>::new();
    if comptime!(len == done) {
        #[unroll]
        for k in 0..len {
            result.push(points[first + k * stride]);
        }
    } else {
        let even = transform_strided::<F, N>(points, first, 2 * stride, done);
        let odd = transform_strided::<F, N>(points, first + stride, 2 * stride, done);
        let mut differences = Sequence::<Complex<F, N>>::new();
        #[unroll]
        for k in 0..len / 2 {
            let (sum, difference) = even[k].joined_at(odd[k], k, len);
            result.push(sum);
            differences.push(difference);
        }
        #[unroll]
        for k in 0..len / 2 {
            result.push(differences[k]);
        }
    }
    result
}

/// The twiddles of a Stockham transform with these radices, stage after stage. A stage that joins
/// transforms of length `done` has, for each `r` in `1..radix`, a row of `done` real parts of
/// `e^(2πi r j / (done * radix))` and a row of imaginary parts. The first stage has none.
/// If `paired`, the two rows are interleaved.
pub(super) fn twiddle_table<F: Real>(radices: &[usize], paired: bool) -> Vec<F> {
    let mut table = Vec::new();
    let mut done = radices[0];
    for &radix in &radices[1..] {
        for r in 1..radix {
            let angles = (0..done).map(|j| TAU * (r * j) as f64 / (done * radix) as f64);
            let roots = angles.map(|angle| [angle.cos(), angle.sin()].map(F::rounded));
            if paired {
                table.extend(roots.flatten());
            } else {
                table.extend(roots.clone().map(|[re, _]| re).chain(roots.map(|[_, im]| im)));
            }
        }
        done *= radix;
    }
    // A device cannot bind an empty buffer.
    table.resize(table.len().max(MAX_RADIX), F::rounded(0.0));
    table
}

/// The radix of a transform's first stage, and the most points that a unit holds.
pub(super) const MAX_RADIX: usize = 16;

/// The twiddle for input `r` of butterfly `j`. Indices count vectors.
#[cube]
pub(super) fn twiddle<F: Real, N: Size>(
    table: &[Vector<F, N>],
    j: usize,
    #[comptime] r: usize,
    #[comptime] done: usize,
) -> Complex<F, N> {
    // Earlier stages' rows add up to `done` less the first stage's radix.
    let row = comptime!(2 * (r * done - MAX_RADIX)) / N::value();
    Complex::<F, N>::new(table[row + j], table[row + done / N::value() + j])
}
