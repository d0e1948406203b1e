//! What our own formulas share. Most of it keeps a value off the ends of its support, in whatever type it is stored.

use super::{
    Outcome, Parameter, Parameters,
    math::{constant, fma},
};
use crate::math::{self, Real, bounded};
use cubecl::prelude::*;

pub(crate) const LOCATION_AND_SCALE: &[Parameter] =
    &[Parameter::real("loc"), Parameter::non_negative("scale")];
pub(crate) const SHAPE_AND_SCALE: &[Parameter] =
    &[Parameter::positive("shape"), Parameter::positive("scale")];

/// Slope number `which` of two. Compilers drop the work of the other.
#[cube]
#[inline(always)]
pub(crate) fn of_two<F: Real>(first: F, second: F, #[comptime] which: usize) -> F {
    if comptime!(which == 0) { first } else { second }
}

/// `scale * root * root`. A scale can bring back into range what the square alone would lose.
#[cube]
#[inline(always)]
pub(crate) fn scaled_square<F: Real>(scale: F, root: F) -> F {
    // The bounds keep a shader compiler from squaring first.
    let most = constant::<F>(comptime!(math::greatest::<F>()));
    bounded::<F>(scale * root, constant::<F>(0.0), most) * root
}

#[cube]
#[inline(always)]
pub(crate) fn least<F: Real>(a: F, b: F) -> F {
    select(a < b, a, b)
}

#[cube]
#[inline(always)]
pub(crate) fn size<F: Real>(x: F) -> F {
    select(x < constant::<F>(0.0), -x, x)
}

#[cube]
#[inline(always)]
pub(crate) fn above_zero<F: Real>(value: F, p: Parameters<F>) -> Outcome<F> {
    Outcome::<F>::sure(select(value > p.least, value, p.least))
}

/// A number just above `end`, which is still above it once it is stored.
#[cube]
#[inline(always)]
pub(crate) fn just_above<F: Real>(end: F, p: Parameters<F>) -> F {
    let (relative, absolute) = (fma::<F>(size::<F>(end), p.margin, end), end + p.least);
    select(relative > absolute, relative, absolute)
}

/// `value` held strictly between `low` and `high`, or to them where the output has nothing between.
#[cube]
#[inline(always)]
pub(crate) fn inside<F: Real>(value: F, low: F, high: F, p: Parameters<F>) -> F {
    let (first, last) = (just_above::<F>(low, p), -just_above::<F>(-high, p));
    bounded::<F>(value, select(first <= last, first, low), select(first <= last, last, high))
}
