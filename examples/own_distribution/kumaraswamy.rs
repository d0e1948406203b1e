//! A distribution that burn-rng does not have.

use burn_rng::custom::prelude::*;

/// Values in (0, 1) with the distribution function `1 - (1 - x^a)^b`.
pub struct Kumaraswamy;

#[cube]
impl Formula for Kumaraswamy {
    const NAME: &'static str = "example::kumaraswamy";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("a"), Parameter::positive("b")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let power = -exp_m1::<F>(-noise.exponential(0usize) / p.b);
        Outcome::<F>::sure(pow::<F>(power, constant::<F>(1.0) / p.a))
    }
}
