//! Gamma values, by Marsaglia and Tsang's rejection (2000).

use super::{gamma_slope::ln_gamma_slope, quantile_slope::unsaturated};
use crate::{
    families::{
        prelude::*,
        samplers::{Normal, after_one, exponential, more_words},
    },
    math::{decay, ln_1p_rest},
};

pub struct Gamma;

#[cube]
impl Formula for Gamma {
    const NAME: &'static str = "gamma";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::any_positive("shape"), Parameter::any_positive("scale")];
    const NEEDS: Needs = Needs::Tries;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let tried = try_gamma::<F>(p.a, noise.words);
        let value = if p.a < constant::<F>(1.0) { tried.boosted(p.b) } else { tried.body * p.b };
        Outcome::<F>::new(bounded::<F>(value, p.least, p.greatest), tried.accepted)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        if comptime!(which == 0) {
            let own = unsaturated::<F>(x, p.a, comptime!(math::least_normal::<F>()));
            x * ln_gamma_slope::<F>(own.shape, own.ln - ln::<F>(p.b))
        } else {
            x / p.b
        }
    }
}

impl Density for Gamma {
    fn log_prob<'a>(x: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Expr<'a> {
        let excess = shape.mul_add(-scale, x) / scale;
        // A saturated value over a large mean would underflow.
        let lift = x.below(1e-20).select(1e20, 1.0);
        let ln_ratio = (x * lift / (shape * scale)).min(x.by_precision([1e38, 1e308])).ln()
            - x.below(1e-20).select(1e20f64.ln(), 0.0);
        let ln_peak = -(scale * shape.sqrt()).ln() - shape.stirling() - LN_ROOT_TAU;
        // These slopes take under half the steps of the chain rule's.
        (ln_power(shape, excess, ln_ratio) + ln_peak)
            .held()
            .with_slope(shape, ln_ratio - shape.digamma_rest())
            .with_slope(scale, excess / scale)
            .with_slope(x, (shape - 1.0).over(x) - 1.0 / scale)
            .supported(x.at_least(0.0))
    }

    fn mean([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(shape * scale)
    }

    fn variance([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(shape * scale * scale)
    }

    fn entropy([shape, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(standard_entropy(shape) + scale.ln())
    }

    fn cdf<'a>(x: Expr<'a>, [shape, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(
            x.above(0.0).select(gamma_cdf(shape, x / scale, shape.mul_add(-scale, x) / scale), 0.0),
        )
    }

    fn kl<'a>(
        [shape, scale, ..]: Terms<'a>,
        [other_shape, other_scale, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let mean = shape * scale;
        let excess = (other_shape.mul_add(-other_scale, mean) + shape.mul_add(scale, -mean).held())
            / other_scale;
        Some(
            divergence_of_shapes(shape, other_shape)
                + deviance(other_shape, excess, mean.ln_over(other_shape * other_scale)),
        )
    }
}

/// The entropy at a scale of 1.
pub(crate) fn standard_entropy(shape: Expr<'_>) -> Expr<'_> {
    0.5 * shape.ln() + shape.stirling() - (shape - 1.0) * shape.digamma_rest() + LN_ROOT_TAU
}

/// The divergence between two gamma distributions of one mean.
pub(crate) fn divergence_of_shapes<'a>(own: Expr<'a>, other: Expr<'a>) -> Expr<'a> {
    (own - other) * own.digamma_rest() + 0.5 * own.ln_over(other) + other.stirling()
        - own.stirling()
}

/// Boosts count in this unit, which keeps them finite for the least shape. As a power of two it rounds nothing.
pub(crate) const fn boost_unit<F>() -> f64 {
    (1u128 << (8 * size_of::<F>())) as f64
}

/// One try at a standard gamma value `body * fall(boost)`, kept apart so that tiny shapes do not
/// underflow.
#[derive(CubeType, Clone, Copy)]
pub(crate) struct GammaTry<F: Real> {
    pub body: F,
    pub boost: F,
    pub accepted: bool,
}

#[cube]
impl<F: Real> GammaTry<F> {
    /// The value times `scale`. It falls in two halves, since a large scale can bring back into range what the
    /// whole would lose.
    #[inline(always)]
    fn boosted(&self, scale: F) -> F {
        let half = decay::<F>(self.boost * constant::<F>(comptime!(boost_unit::<F>() / -2.0)));
        // Where the body would overflow, one half goes first.
        let huge = scale > constant::<F>(comptime!(math::greatest::<F>() / 128.0));
        let scaled = self.body * (scale * select(huge, half, constant::<F>(1.0)));
        // The bounds always hold. They keep a shader compiler from multiplying the halves first.
        bounded::<F>(select(huge, scaled, scaled * half), constant::<F>(0.0), scaled) * half
    }
}

/// `e^-boost`, for a boost of at least 0.
#[cube]
#[inline(always)]
pub(crate) fn fall<F: Real>(boost: F) -> F {
    decay::<F>(boost * constant::<F>(comptime!(-boost_unit::<F>())))
}

#[cube]
#[inline(always)]
pub(crate) fn try_gamma<F: Real>(shape: F, words: Block) -> GammaTry<F> {
    let one = constant::<F>(1.0);
    let d = select(shape < one, shape + one, shape) - constant::<F>(1.0 / 3.0);
    let y =
        Normal::<F>::standard().value(words, 0usize) * (constant::<F>(1.0 / 3.0) / sqrt::<F>(d));
    // Rounded once, whether or not a compiler would fuse the sum.
    let y = fma::<F>(y, one, constant::<F>(0.0));
    let rest =
        if comptime!(size_of::<F>() == 4) { words.second_half() } else { more_words(words, 0u32) };
    // The paper's x²/2 + d - d v + d ln v, with the terms that cancel taken out.
    let most = constant::<F>(comptime!(math::greatest::<F>() / 4.0));
    let ln_chance = constant::<F>(3.0) * select(d < most, d, most) * ln_1p_rest::<F>(y, 4usize);
    let root = y + one;
    GammaTry::<F> {
        body: d * root * root * root,
        boost: if shape < one {
            let units = shape * constant::<F>(comptime!(boost_unit::<F>()));
            let least = constant::<F>(comptime!(math::least_normal::<F>() * 64.0));
            exponential::<F>(after_one::<F>(rest)) / select(units > least, units, least)
        } else {
            constant::<F>(0.0)
        },
        accepted: y > -one && -exponential::<F>(rest) < ln_chance,
    }
}
