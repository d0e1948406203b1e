//! The exponential of an exponential value.

use crate::families::prelude::*;

pub struct Pareto;

#[cube]
impl Formula for Pareto {
    const NAME: &'static str = "pareto";
    const PARAMETERS: &'static [Parameter] = SHAPE_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let value = scaled_square::<F>(p.b, exp::<F>(noise.exponential(0usize) / (p.a + p.a)));
        let first = just_above::<F>(p.b, p);
        Outcome::<F>::sure(select(value > first, value, first))
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        of_two::<F>(-x / p.a * (noise.exponential(0usize) / p.a), x / p.b, which)
    }
}
