//! The two roots of Michael, Schucany and Haas (1976), as the mean over and times one ratio.

use super::quantile_slope::normal_side;
use crate::families::prelude::*;

pub struct Wald;

#[cube]
impl Formula for Wald {
    const NAME: &'static str = "wald";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("mean"), Parameter::positive("shape")];
    const NEEDS: Needs = Needs::Normal;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (one, normal) = (constant::<F>(1.0), noise.normal(0usize));
        // Beyond this the mean moves no value: they follow Lévy's distribution, whose scale is the shape.
        let mean = least::<F>(p.a, p.b * constant::<F>(2e30));
        let (square, spread) = (normal * normal, mean / p.b * constant::<F>(0.5));
        let root =
            sqrt::<F>(square * spread) * sqrt::<F>(fma::<F>(square, spread, constant::<F>(2.0)));
        let ratio = fma::<F>(square, spread, fma::<F>(root, one, one));
        let far = noise.exponential(0usize) > math::ln::<F>(ratio + one);
        above_zero::<F>(select(far, mean * ratio, mean / ratio), p)
    }

    /// The parameters decide between the roots, so the value keeps its quantile. Of the distribution function's
    /// terms, only Mills's ratio `m` at `b` is left. The two slopes in logarithms add up to 1.
    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        let (one, ratio) = (constant::<F>(1.0), x / p.a);
        let b = least::<F>(sqrt::<F>(p.b) / sqrt::<F>(x) * (ratio + one), constant::<F>(1e18));
        let tail = normal_side::<F>(b, constant::<F>(1e18));
        let weight = (ratio + ratio) / (ratio + one);
        // `mass * distance` is `1 - b m`, without cancelling.
        let in_shape = fma::<F>(weight, tail.mass * tail.distance, (one - ratio) / (one + ratio));
        of_two::<F>(ratio * weight * (b * tail.mass), x / p.b * in_shape, which)
    }
}

impl Density for Wald {
    fn log_prob<'a>(x: Expr<'a>, [mean, shape, ..]: Terms<'a>) -> Expr<'a> {
        let fall = 0.5 * (shape / x) * ((x - mean) / mean).square();
        (0.5 * shape.ln_over(x) - x.ln() - fall - LN_ROOT_TAU).supported(x.above(0.0))
    }

    fn mean([mean, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(mean)
    }

    fn variance([mean, shape, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(mean.square() * (mean / shape))
    }
}
