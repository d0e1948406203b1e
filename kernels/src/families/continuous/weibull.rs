//! A power of an exponential value.

use crate::families::prelude::*;

pub struct Weibull;

#[cube]
impl Formula for Weibull {
    const NAME: &'static str = "weibull";
    const PARAMETERS: &'static [Parameter] = SHAPE_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let root = exp::<F>(constant::<F>(0.5) / p.a * math::ln::<F>(noise.exponential(0usize)));
        above_zero::<F>(scaled_square::<F>(p.b, root), p)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(-x / p.a * (math::ln::<F>(noise.exponential(0usize)) / p.a), x / p.b, which)
    }
}
