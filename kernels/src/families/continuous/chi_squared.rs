//! A gamma value of half the degrees of freedom, and scale 2.

use super::gamma::Gamma;
use crate::families::prelude::*;

pub struct ChiSquared;

#[cube]
impl Formula for ChiSquared {
    const NAME: &'static str = "chi_squared";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("df")];
    const NEEDS: Needs = Gamma::NEEDS;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        Gamma::sample::<F>(noise, p.with(p.a * constant::<F>(0.5), constant::<F>(2.0)))
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] _which: usize) -> F {
        let half = constant::<F>(0.5);
        Gamma::slope::<F>(x, noise, p.with(p.a * half, constant::<F>(2.0)), 0usize) * half
    }
}

impl Density for ChiSquared {
    fn log_prob<'a>(x: Expr<'a>, own: Terms<'a>) -> Expr<'a> {
        Gamma::log_prob(x, as_gamma(own))
    }

    fn mean([df, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(df)
    }

    fn variance([df, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(2.0 * df)
    }

    fn entropy(own: Terms<'_>) -> Option<Expr<'_>> {
        Gamma::entropy(as_gamma(own))
    }

    fn cdf<'a>(x: Expr<'a>, own: Terms<'a>) -> Option<Expr<'a>> {
        Gamma::cdf(x, as_gamma(own))
    }

    fn kl<'a>(own: Terms<'a>, other: Terms<'a>) -> Option<Expr<'a>> {
        Gamma::kl(as_gamma(own), as_gamma(other))
    }
}

fn as_gamma([df, zero, ..]: Terms<'_>) -> Terms<'_> {
    [0.5 * df, df.constant(2.0), zero, zero]
}
