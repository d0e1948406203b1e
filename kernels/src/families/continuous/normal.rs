//! The normal distribution. With numbers for parameters, [`samplers::Normal`](crate::samplers::Normal) gives the
//! same values.

use crate::families::prelude::*;

pub struct Normal;

#[cube]
impl Formula for Normal {
    const NAME: &'static str = "normal";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::real("mean"), Parameter::non_negative("std")];
    const NEEDS: Needs = Needs::Normal;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(noise.shifted_normal(p.a, p.b))
    }

    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(constant::<F>(1.0), noise.normal(0usize), which)
    }
}

impl Density for Normal {
    fn log_prob<'a>(x: Expr<'a>, [mean, std, ..]: Terms<'a>) -> Expr<'a> {
        -0.5 * ((x - mean) / std).square() - std.ln() - LN_ROOT_TAU
    }

    fn mean([mean, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(mean)
    }

    fn variance([_, std, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(std.square())
    }

    fn entropy([_, std, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(std.ln() + (0.5 + LN_ROOT_TAU))
    }

    fn cdf<'a>(x: Expr<'a>, [mean, std, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(((x - mean) / std).normal_cdf())
    }

    fn icdf<'a>(level: Expr<'a>, [mean, std, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(level.normal_icdf().mul_add(std, mean))
    }

    fn kl<'a>(
        [mean, std, ..]: Terms<'a>,
        [other_mean, other_std, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let (ratio, shift) = (std / other_std, (mean - other_mean) / other_std);
        Some(0.5 * (ratio.mul_add(ratio, -1.0) + shift.square()) - ratio.ln())
    }
}
