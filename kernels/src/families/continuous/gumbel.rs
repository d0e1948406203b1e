//! The negated logarithm of an exponential value.

use crate::families::prelude::*;
use std::f64::consts::PI;

pub struct Gumbel;

#[cube]
impl Formula for Gumbel {
    const NAME: &'static str = "gumbel";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::WithNumbers;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(fma::<F>(standard::<F>(noise), p.b, p.a))
    }

    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(constant::<F>(1.0), standard::<F>(noise), which)
    }
}

impl Density for Gumbel {
    fn log_prob<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Expr<'a> {
        let z = (x - loc) / scale;
        -z - (-z).exp() - scale.ln()
    }

    fn mean([loc, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.mul_add(EULER, loc))
    }

    fn variance([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((PI * scale).square() / 6.0)
    }

    fn entropy([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.ln() + (1.0 + EULER))
    }

    fn cdf<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        let z = (x - loc) / scale;
        Some((-(-z.max(-80.0)).exp()).exp())
    }

    fn icdf<'a>(level: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(loc - scale * (-level.ln()).ln())
    }

    fn kl<'a>(
        [loc, scale, ..]: Terms<'a>,
        [other_loc, other_scale, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let (ratio, shift) = (scale / other_scale, (loc - other_loc) / other_scale);
        Some(
            EULER * (ratio - 1.0) - ratio.ln()
                + shift
                + ((ratio + 1.0).ln_gamma() - shift).exp_m1(),
        )
    }
}

#[cube]
#[inline(always)]
fn standard<F: Real>(noise: Noise<F>) -> F {
    -math::ln::<F>(noise.exponential(0usize))
}
