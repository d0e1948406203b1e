//! The root of an exponential value.

use crate::families::prelude::*;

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
