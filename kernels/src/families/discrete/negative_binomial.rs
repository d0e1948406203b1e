//! A Poisson count whose rate is a gamma value. The count has its own tries, since its rejections depend on the rate.

use super::chance::Chance;
use super::poisson::Poisson;
use crate::families::{
    continuous::gamma::{fall, try_gamma},
    formula::nested,
    prelude::*,
};

/// Numbers come with the odds of a failure.
pub struct NegativeBinomial;

#[cube]
impl Formula for NegativeBinomial {
    const NAME: &'static str = "negative_binomial";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("n"), Parameter::between("p", 0f64.next_up(), 1.0)];
    const NEEDS: Needs = Needs::Tries;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let odds = if comptime!(p.numbers) { p.c } else { (constant::<F>(1.0) - p.b) / p.b };
        let gamma = try_gamma::<F>(p.a, noise.words);
        let rate = gamma.body * odds * fall::<F>(gamma.boost);
        let held = bounded::<F>(rate, constant::<F>(0.0), p.greatest);
        let count = nested::<Poisson, F>(noise.further(0usize), held, constant::<F>(0.0));
        let fits = rate < p.greatest && count < p.greatest;
        Outcome::<F>::new(select(fits, count, p.invalid), gamma.accepted)
    }
}

impl Density for NegativeBinomial {
    fn log_prob<'a>(x: Expr<'a>, [n, p, ..]: Terms<'a>) -> Expr<'a> {
        (Chance::of(p).ln_binomial(n, x) - (x / n).ln_1p()).supported(x.is_count())
    }

    fn mean([n, p, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(n * (1.0 - p) / p)
    }

    fn variance([n, p, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(n * (1.0 - p) / p.square())
    }
}
