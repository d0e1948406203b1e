//! Waiting times, by inversion.

use crate::families::{prelude::*, samplers::chi_square};

/// A rate that is a number comes with its reciprocal.
pub struct Exponential;

#[cube]
impl Formula for Exponential {
    const NAME: &'static str = "exponential";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("rate")];
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::WithNumbers;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let value = if comptime!(p.numbers) {
            chi_square::<F>(noise.words) * (p.b * constant::<F>(0.5))
        } else {
            noise.exponential(0usize) * (constant::<F>(1.0) / p.a)
        };
        above_zero::<F>(value, p)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] _which: usize) -> F {
        -x / p.a
    }
}

impl Density for Exponential {
    fn log_prob<'a>(x: Expr<'a>, [rate, ..]: Terms<'a>) -> Expr<'a> {
        (rate.ln() - rate * x).supported(x.at_least(0.0))
    }

    fn mean([rate, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(1.0 / rate)
    }

    fn variance([rate, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((1.0 / rate).square())
    }

    fn entropy([rate, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(1.0 - rate.ln())
    }

    fn cdf<'a>(x: Expr<'a>, [rate, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(-(-rate * x.max(0.0)).exp_m1())
    }

    fn icdf<'a>(level: Expr<'a>, [rate, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(-(-level).ln_1p() / rate)
    }

    fn kl<'a>([rate, ..]: Terms<'a>, [other_rate, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(other_rate / rate - 1.0 - other_rate.ln_over(rate))
    }
}
