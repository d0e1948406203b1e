//! A formula's parameters: their ranges, and their values for one element.

use crate::math::{Real, constant, greatest, is_number, is_positive, least_normal};
use cubecl::prelude::*;

/// An element's parameters, each within its [`Parameter`]'s range.
#[derive(CubeType, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub struct Parameters<F: Real> {
    /// The first.
    pub a: F,
    /// The second, or 0.
    pub b: F,
    /// The third, or 0.
    pub c: F,
    /// The fourth, or 0.
    pub d: F,
    /// A NaN, for parameters that do not go together. Compilers may delete a constant one.
    pub invalid: F,
    /// Where a value that must be above 0 saturates.
    pub(crate) least: F,
    /// Values saturate at plus or minus this.
    pub(crate) greatest: F,
    /// A number moved by this share of itself rounds to another value of the output.
    pub(crate) margin: F,
    /// Whether all were given as numbers. A spare field may then hold one that was derived in `f64`.
    #[cube(comptime)]
    pub(crate) numbers: bool,
    /// The parameter that a [`SlopeOf`](super::SlopeOf) differentiates in.
    #[cube(comptime)]
    pub(crate) which: usize,
}

#[cube]
impl<F: Real> Parameters<F> {
    /// For another formula, of two parameters, that this one builds on.
    #[inline(always)]
    pub(crate) fn with(self, a: F, b: F) -> Parameters<F> {
        Parameters::<F> {
            a,
            b,
            c: constant::<F>(0.0),
            d: constant::<F>(0.0),
            invalid: self.invalid,
            least: self.least,
            greatest: self.greatest,
            margin: self.margin,
            numbers: comptime!(false),
            which: comptime!(0usize),
        }
    }
}

/// A parameter's name, and the values that it may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    name: &'static str,
    least: f64,
    greatest: f64,
    /// Whether the formula takes a subnormal value as it is.
    pub(super) subnormal: bool,
}

impl Parameter {
    /// From `least` to `greatest`, both included.
    pub const fn between(name: &'static str, least: f64, greatest: f64) -> Self {
        Self { name, least, greatest, subnormal: false }
    }

    /// Finite and above 0. A formula gets at least its precision's least normal number.
    pub const fn positive(name: &'static str) -> Self {
        Self::between(name, 0f64.next_up(), f64::MAX)
    }

    /// Finite and above 0, however little.
    pub(crate) const fn any_positive(name: &'static str) -> Self {
        Self { subnormal: true, ..Self::positive(name) }
    }

    /// Finite and at least 0.
    pub const fn non_negative(name: &'static str) -> Self {
        Self::between(name, 0.0, f64::MAX)
    }

    /// Any finite number.
    pub const fn real(name: &'static str) -> Self {
        Self::between(name, f64::MIN, f64::MAX)
    }

    /// Anything but NaN.
    pub(crate) const fn unbounded(name: &'static str) -> Self {
        Self::between(name, f64::NEG_INFINITY, f64::INFINITY)
    }

    /// What errors call it.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The values that it may take.
    pub const fn range(&self) -> std::ops::RangeInclusive<f64> {
        self.least..=self.greatest
    }

    /// The range, within the normal numbers of `F`.
    #[inline(always)]
    const fn held<F>(&self) -> [f64; 2] {
        let least = if self.least > 0.0 { least_normal::<F>() } else { -greatest::<F>() };
        [self.least.max(least), self.greatest.min(greatest::<F>())]
    }

    /// A number of the range in `F`. One that must be above 0 stays so.
    pub(crate) fn rounded<F: Real>(&self, value: f64) -> F {
        let subnormal = if size_of::<F>() == 4 { 0f32.next_up().into() } else { 0.0 };
        let least = if self.subnormal { subnormal } else { self.held::<F>()[0] };
        F::rounded(if self.least > 0.0 { value.max(least) } else { value })
    }
}

/// A tensor's entry as parameter `number`, and whether it is in its range. If not, an ordinary value takes its place,
/// so that no formula meets a NaN or works long on an extreme.
#[cube]
#[inline(always)]
pub(super) fn in_range<F: Real>(
    x: F,
    #[comptime] all: &'static [Parameter],
    #[comptime] number: usize,
) -> (F, bool) {
    if comptime!(number < all.len()) {
        let (least, greatest) = (comptime!(all[number].least), comptime!(all[number].greatest));
        let low = constant::<F>(comptime!(all[number].held::<F>()[0]));
        let high = constant::<F>(comptime!(all[number].held::<F>()[1]));
        // A range without an end takes in infinity.
        let below = x <= high || comptime!(greatest == f64::INFINITY).runtime();
        let valid = if comptime!(least > 0.0 && least < all[number].held::<F>()[0]) {
            is_positive::<F>(x) && (below || comptime!(greatest >= f64::MAX).runtime())
        } else {
            is_number::<F>(x)
                && (x >= low || comptime!(least == f64::NEG_INFINITY).runtime())
                && below
        };
        let mut held = select(valid, x, constant::<F>(comptime!(1f64.clamp(least, greatest))));
        if comptime!(least == f64::NEG_INFINITY || (least > 0.0 && !all[number].subnormal)) {
            held = select(held > low, held, low);
        }
        if comptime!(greatest == f64::INFINITY) {
            held = select(held < high, held, high);
        }
        (held, valid)
    } else {
        (constant::<F>(0.0), true.runtime())
    }
}
