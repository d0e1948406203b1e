//! The exponential of a normal value.

use super::normal::Normal;
use crate::families::prelude::*;

pub struct LogNormal;

impl LogNormal {
    /// With numbers for parameters, the normal value must stay inside this.
    pub const fn range<F>() -> (f64, f64) {
        math::exp_range::<F>()
    }
}

#[cube]
impl Formula for LogNormal {
    const NAME: &'static str = "log_normal";
    const PARAMETERS: &'static [Parameter] = Normal::PARAMETERS;
    const NEEDS: Needs = Needs::Normal;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::WithNumbers;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let normal = noise.shifted_normal(p.a, p.b);
        if comptime!(p.numbers) {
            Outcome::<F>::sure(math::exp::<F>(normal))
        } else {
            above_zero::<F>(exp::<F>(normal), p)
        }
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(x, x * noise.normal(0usize), which)
    }
}

impl Density for LogNormal {
    fn log_prob<'a>(x: Expr<'a>, own: Terms<'a>) -> Expr<'a> {
        (Normal::log_prob(x.ln(), own) - x.ln()).supported(x.above(0.0))
    }

    fn mean([mean, std, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((mean + 0.5 * std.square()).exp())
    }

    fn variance([mean, std, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(-(-std.square()).exp_m1() * (2.0 * (mean + std.square())).exp())
    }

    fn entropy(own: Terms<'_>) -> Option<Expr<'_>> {
        Some(Normal::entropy(own)? + own[0])
    }

    fn cdf<'a>(x: Expr<'a>, own: Terms<'a>) -> Option<Expr<'a>> {
        Some(x.above(0.0).select(Normal::cdf(x.ln(), own)?, 0.0))
    }

    fn icdf<'a>(level: Expr<'a>, own: Terms<'a>) -> Option<Expr<'a>> {
        Some(Normal::icdf(level, own)?.exp())
    }

    fn kl<'a>(own: Terms<'a>, other: Terms<'a>) -> Option<Expr<'a>> {
        Normal::kl(own, other)
    }
}
