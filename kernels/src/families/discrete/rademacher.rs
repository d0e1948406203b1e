//! A fair coin's sign.

use crate::families::prelude::*;

pub struct Rademacher;

#[cube]
impl Formula for Rademacher {
    const NAME: &'static str = "rademacher";
    const PARAMETERS: &'static [Parameter] = &[];
    const NEEDS: Needs = Needs::Uniform;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, _p: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(select(noise.coin(0usize), constant::<F>(1.0), constant::<F>(-1.0)))
    }
}

impl Density for Rademacher {
    fn log_prob<'a>(x: Expr<'a>, [..]: Terms<'a>) -> Expr<'a> {
        x.constant(-std::f64::consts::LN_2).supported(x.abs().equals(1.0))
    }

    fn mean([none, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(none.constant(0.0))
    }

    fn variance([none, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(none.constant(1.0))
    }

    fn entropy([none, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(none.constant(std::f64::consts::LN_2))
    }
}
