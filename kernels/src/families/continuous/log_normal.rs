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
