//! Waiting times, by inversion.

use crate::families::{prelude::*, samplers::chi_square};

/// A rate that is a number comes with its reciprocal.
pub struct Exponential;

#[cube]
impl Formula for Exponential {
    const NAME: &'static str = "exponential";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("rate")];
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::WithNumbers;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let value = if comptime!(p.numbers) {
            chi_square::<F>(noise.words) * (p.b * constant::<F>(0.5))
        } else {
            noise.exponential(0usize) * (constant::<F>(1.0) / p.a)
        };
        above_zero::<F>(value, p)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] _which: usize) -> F {
        -x / p.a
    }
}
