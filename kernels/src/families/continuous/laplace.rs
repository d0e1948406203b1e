//! An exponential value with a random sign.

use crate::{families::prelude::*, math::intrinsics::negated_if_odd};
use std::f64::consts::LN_2;

pub struct Laplace;

#[cube]
impl Formula for Laplace {
    const NAME: &'static str = "laplace";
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

impl Density for Laplace {
    fn log_prob<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Expr<'a> {
        -((x - loc) / scale).abs() - scale.ln() - LN_2
    }

    fn mean([loc, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(loc)
    }

    fn variance([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(2.0 * scale.square())
    }

    fn entropy([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.ln() + (1.0 + LN_2))
    }

    fn cdf<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        let z = (x - loc) / scale;
        let tail = 0.5 * (-z.abs()).exp();
        Some(z.below(0.0).select(tail, 1.0 - tail))
    }

    fn icdf<'a>(level: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        let fall = (2.0 * level.min(1.0 - level)).ln();
        Some(level.below(0.5).select(fall, -fall).mul_add(scale, loc))
    }

    fn kl<'a>(
        [loc, scale, ..]: Terms<'a>,
        [other_loc, other_scale, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let (ratio, distance) = (scale / other_scale, (loc - other_loc).abs());
        Some(distance / other_scale + ratio * (-distance / scale).exp() - ratio.ln() - 1.0)
    }
}

#[cube]
#[inline(always)]
fn standard<F: Real>(noise: Noise<F>) -> F {
    negated_if_odd::<F>(noise.exponential(0usize), noise.words.a)
}
