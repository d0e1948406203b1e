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

impl Density for Weibull {
    fn log_prob<'a>(x: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Expr<'a> {
        let ln = x.ln_over(scale);
        (shape.ln_over(scale) + (shape - 1.0).times_ln(ln) - (shape * ln).exp())
            .supported(x.at_least(0.0))
    }

    fn mean([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale * (1.0 / shape + 1.0).ln_gamma().exp())
    }

    fn variance(own: Terms<'_>) -> Option<Expr<'_>> {
        Some(Self::mean(own)?.square() * (1.0 / own[0]).gamma_bend().exp_m1())
    }

    fn entropy([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(EULER * (1.0 - 1.0 / shape) + scale.ln_over(shape) + 1.0)
    }

    fn cdf<'a>(x: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(x.above(0.0).select(-(-(shape * x.ln_over(scale)).min(80.0).exp()).exp_m1(), 0.0))
    }

    fn icdf<'a>(level: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(scale * ((-(-level).ln_1p()).ln() / shape).exp())
    }

    fn kl<'a>(
        [shape, scale, ..]: Terms<'a>,
        [other_shape, other_scale, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let (ratio, shift) = (other_shape / shape, other_shape * scale.ln_over(other_scale));
        Some(
            EULER * (ratio - 1.0) - ratio.ln() - shift
                + ((ratio + 1.0).ln_gamma() + shift).exp_m1(),
        )
    }
}
