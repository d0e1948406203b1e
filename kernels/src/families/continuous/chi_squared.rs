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
