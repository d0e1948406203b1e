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

impl Density for Pareto {
    fn log_prob<'a>(x: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Expr<'a> {
        (shape.ln_over(x) - shape * x.ln_over(scale)).supported(x.at_least(scale))
    }

    fn mean([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(shape.above(1.0).select(scale * (shape / (shape - 1.0)), f64::INFINITY))
    }

    fn variance([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(
            shape
                .above(2.0)
                .select((scale / (shape - 1.0)).square() * (shape / (shape - 2.0)), f64::INFINITY),
        )
    }

    fn entropy([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.ln_over(shape) + 1.0 / shape + 1.0)
    }

    fn cdf<'a>(x: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(x.above(scale).select(-(-shape * x.ln_over(scale)).exp_m1(), 0.0))
    }

    fn icdf<'a>(level: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(scale * (-(-level).ln_1p() / shape).exp())
    }

    fn kl<'a>(
        [shape, scale, ..]: Terms<'a>,
        [other_shape, other_scale, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let inside = other_shape * scale.ln_over(other_scale) - other_shape.ln_over(shape)
            + other_shape / shape
            - 1.0;
        Some(scale.at_least(other_scale).select(inside, f64::INFINITY))
    }
}
