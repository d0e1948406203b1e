//! One gamma value's share of two.

use super::{
    gamma::{fall, try_gamma},
    quantile_slope::{logit_slope, unsaturated},
};
use crate::families::{prelude::*, samplers::more_words};

pub struct Beta;

#[cube]
impl Formula for Beta {
    const NAME: &'static str = "beta";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::any_positive("alpha"), Parameter::any_positive("beta")];
    const NEEDS: Needs = Needs::Tries;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let x = try_gamma::<F>(p.a, noise.words);
        let y = try_gamma::<F>(p.b, more_words(noise.words, 1u32));
        // Only the difference of the boosts matters, so one of the two never underflows.
        let x_is_boosted = x.boost > y.boost;
        // Two bodies near the greatest number would overflow in their sum.
        let unit = select(p.a > constant::<F>(1e30), constant::<F>(0.25), constant::<F>(1.0));
        let factor = fall::<F>(select(x_is_boosted, x.boost - y.boost, y.boost - x.boost)) * unit;
        let share = x.body * select(x_is_boosted, factor, unit);
        let total = fma::<F>(y.body, select(x_is_boosted, unit, factor), share);
        let value = bounded::<F>(share / total, p.least, constant::<F>(1.0) - p.margin);
        Outcome::<F>::new(value, x.accepted && y.accepted)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        let rest = constant::<F>(1.0) - x;
        let own = unsaturated::<F>(x, p.a, comptime!(math::least_normal::<F>()));
        let other = unsaturated::<F>(rest, p.b, comptime!(0.5f64.powi(F::MANTISSA_DIGITS as i32)));
        if comptime!(which == 0) {
            x * rest * logit_slope::<F>(own, other)
        } else {
            -x * rest * logit_slope::<F>(other, own)
        }
    }
}

/// A Dirichlet share is a beta value against the rest. This is its slope in its concentration, over the rest's share.
pub struct ShareSlope;

#[cube]
impl Formula for ShareSlope {
    const NAME: &'static str = "share_slope";
    const PARAMETERS: &'static [Parameter] = &[
        Parameter::non_negative("share"),
        Parameter::non_negative("concentration"),
        Parameter::non_negative("rest"),
        Parameter::non_negative("others"),
    ];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(_noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let edge = comptime!(math::least_normal::<F>());
        let (own, other) = (unsaturated::<F>(p.a, p.b, edge), unsaturated::<F>(p.c, p.d, edge));
        Outcome::<F>::sure(p.a * logit_slope::<F>(own, other))
    }
}
