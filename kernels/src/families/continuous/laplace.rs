//! An exponential value with a random sign.

use crate::{families::prelude::*, math::intrinsics::negated_if_odd};

pub struct Laplace;

#[cube]
impl Formula for Laplace {
    const NAME: &'static str = "laplace";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::WithNumbers;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(fma::<F>(standard::<F>(noise), p.b, p.a))
    }

    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(constant::<F>(1.0), standard::<F>(noise), which)
    }
}

#[cube]
#[inline(always)]
fn standard<F: Real>(noise: Noise<F>) -> F {
    negated_if_odd::<F>(noise.exponential(0usize), noise.words.a)
}
