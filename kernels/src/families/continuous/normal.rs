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
