//! A distribution that burn-rng does not have.

use burn_rng::custom::prelude::*;

/// Values in (0, 1) with the distribution function `1 - (1 - x^a)^b`.
pub struct Kumaraswamy;

#[cube]
impl Formula for Kumaraswamy {
    const NAME: &'static str = "example::kumaraswamy";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("a"), Parameter::positive("b")];
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let power = -exp_m1::<F>(-noise.exponential(0usize) / p.b);
        Outcome::<F>::sure(pow::<F>(power, constant::<F>(1.0) / p.a))
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        let wait = noise.exponential(0usize) / p.b;
        if comptime!(which == 0) {
            -x * ln::<F>(x) / p.a
        } else {
            -x / (p.a * p.b) * wait / exp_m1::<F>(wait)
        }
    }
}

impl Density for Kumaraswamy {
    fn log_prob<'a>(x: Expr<'a>, [a, b, ..]: Terms<'a>) -> Expr<'a> {
        let rest = -(a * x.ln()).exp_m1();
        ((a * b).ln() + (a - 1.0) * x.ln() + (b - 1.0) * rest.ln())
            .supported(x.above(0.0) & x.below(1.0))
    }

    fn mean([a, b, ..]: Terms<'_>) -> Option<Expr<'_>> {
        let order = 1.0 + 1.0 / a;
        Some(b * (order.ln_gamma() + b.ln_gamma() - (order + b).ln_gamma()).exp())
    }
}
