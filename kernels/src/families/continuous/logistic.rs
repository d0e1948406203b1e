//! Each half by inversion from its own tail, which keeps both accurate.

use crate::families::prelude::*;

pub struct Logistic;

#[cube]
impl Formula for Logistic {
    const NAME: &'static str = "logistic";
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
    let tail = noise.exponential(0usize);
    let size = fma::<F>(ln_1p::<F>(-exp_m1::<F>(-tail)), constant::<F>(1.0), tail);
    select(noise.coin(0usize), -size, size)
}
