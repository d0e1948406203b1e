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
