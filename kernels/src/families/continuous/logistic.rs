//! Each half by inversion from its own tail, which keeps both accurate.

use crate::families::{discrete::chance::Chance, prelude::*};
use std::f64::consts::PI;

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

impl Density for Logistic {
    fn log_prob<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Expr<'a> {
        let fall = -((x - loc) / scale).abs();
        fall - 2.0 * fall.exp().ln_1p() - scale.ln()
    }

    fn mean([loc, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(loc)
    }

    fn variance([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((PI * scale).square() / 3.0)
    }

    fn entropy([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.ln() + 2.0)
    }

    fn cdf<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(Chance::of_logit((x - loc) / scale).p)
    }

    fn icdf<'a>(level: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(level.ln_over(1.0 - level).mul_add(scale, loc))
    }
}

#[cube]
#[inline(always)]
fn standard<F: Real>(noise: Noise<F>) -> F {
    let tail = noise.exponential(0usize);
    let size = fma::<F>(ln_1p::<F>(-exp_m1::<F>(-tail)), constant::<F>(1.0), tail);
    select(noise.coin(0usize), -size, size)
}
