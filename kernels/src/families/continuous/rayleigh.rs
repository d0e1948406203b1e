//! The root of an exponential value.

use crate::families::prelude::*;
use std::f64::consts::{FRAC_PI_2, LN_2};

pub struct Rayleigh;

#[cube]
impl Formula for Rayleigh {
    const NAME: &'static str = "rayleigh";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("scale")];
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        above_zero::<F>(p.a * sqrt::<F>(noise.exponential(0usize) * constant::<F>(2.0)), p)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] _which: usize) -> F {
        x / p.a
    }
}

impl Density for Rayleigh {
    fn log_prob<'a>(x: Expr<'a>, [scale, ..]: Terms<'a>) -> Expr<'a> {
        (x.ln_over(scale) - scale.ln() - 0.5 * (x / scale).square()).supported(x.above(0.0))
    }

    fn mean([scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(FRAC_PI_2.sqrt() * scale)
    }

    fn variance([scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((2.0 - FRAC_PI_2) * scale.square())
    }

    fn entropy([scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.ln() + (1.0 + 0.5 * (EULER - LN_2)))
    }

    fn cdf<'a>(x: Expr<'a>, [scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(-(-0.5 * (x.max(0.0) / scale).square()).exp_m1())
    }

    fn icdf<'a>(level: Expr<'a>, [scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(scale * (-2.0 * (-level).ln_1p()).sqrt())
    }

    fn kl<'a>([scale, ..]: Terms<'a>, [other_scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some((scale / other_scale).square() - 1.0 - 2.0 * scale.ln_over(other_scale))
    }
}
