//! Keeps a formula's value off the ends of its support, in whatever type it is stored.

use super::{
    Outcome, Parameters,
    math::{constant, fma},
};
use crate::math::{self, Real, bounded};
use cubecl::prelude::*;

#[cube]
#[inline(always)]
pub(super) fn greatest<F: Real>() -> F {
    constant::<F>(comptime!(math::greatest::<F>()))
}

#[cube]
#[inline(always)]
pub(super) fn least<F: Real>(a: F, b: F) -> F {
    select(a < b, a, b)
}

#[cube]
#[inline(always)]
pub(super) fn size<F: Real>(x: F) -> F {
    select(x < constant::<F>(0.0), -x, x)
}

#[cube]
#[inline(always)]
pub(super) fn above_zero<F: Real>(value: F, p: Parameters<F>) -> Outcome<F> {
    Outcome::<F>::sure(select(value > p.least, value, p.least))
}

/// A number just above `end`, which is still above it once it is stored.
#[cube]
#[inline(always)]
pub(super) fn just_above<F: Real>(end: F, p: Parameters<F>) -> F {
    let (relative, absolute) = (fma::<F>(size::<F>(end), p.margin, end), end + p.least);
    select(relative > absolute, relative, absolute)
}

/// `value` held strictly between `low` and `high`, or to them where the output has nothing between.
#[cube]
#[inline(always)]
pub(super) fn inside<F: Real>(value: F, low: F, high: F, p: Parameters<F>) -> F {
    let (first, last) = (just_above::<F>(low, p), -just_above::<F>(-high, p));
    bounded::<F>(value, select(first <= last, first, low), select(first <= last, last, high))
}
