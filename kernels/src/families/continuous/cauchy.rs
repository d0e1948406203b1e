//! A cotangent with a random sign. Measuring the angle from the pole keeps the tails accurate.

use crate::{families::prelude::*, math::intrinsics::negated_if_odd};

pub struct Cauchy;

#[cube]
impl Formula for Cauchy {
    const NAME: &'static str = "cauchy";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let value = fma::<F>(standard::<F>(noise), p.b, p.a);
        Outcome::<F>::sure(bounded::<F>(value, -p.greatest, p.greatest))
    }

    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(constant::<F>(1.0), standard::<F>(noise), which)
    }
}

#[cube]
#[inline(always)]
fn standard<F: Real>(noise: Noise<F>) -> F {
    let words = noise.words;
    let half_turns = if comptime!(size_of::<F>() == 4) {
        convert::<u32, F>(words.a | 1) * constant::<F>(0.5f64.powi(33))
    } else {
        let rest = convert::<u32, F>(words.a | 1) * constant::<F>(0.5f64.powi(65));
        fma::<F>(convert::<u32, F>(words.b), constant::<F>(0.5f64.powi(33)), rest)
    };
    negated_if_odd::<F>(math::cos_pi::<F>(half_turns) / math::sin_pi::<F>(half_turns), words.a)
}
