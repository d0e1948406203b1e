//! One gamma value's share of two.

use super::{
    gamma::{divergence_of_shapes, fall, standard_entropy, try_gamma},
    quantile_slope::{logit_slope, unsaturated},
};
use crate::families::{prelude::*, samplers::more_words};

pub struct Beta;

#[cube]
impl Formula for Beta {
    const NAME: &'static str = "beta";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::any_positive("alpha"), Parameter::any_positive("beta")];
    const NEEDS: Needs = Needs::Tries;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let x = try_gamma::<F>(p.a, noise.words);
        let y = try_gamma::<F>(p.b, more_words(noise.words, 1u32));
        // Only the difference of the boosts matters, so one of the two never underflows.
        let x_is_boosted = x.boost > y.boost;
        // Two bodies near the greatest number would overflow in their sum.
        let unit = select(p.a > constant::<F>(1e30), constant::<F>(0.25), constant::<F>(1.0));
        let factor = fall::<F>(select(x_is_boosted, x.boost - y.boost, y.boost - x.boost)) * unit;
        let share = x.body * select(x_is_boosted, factor, unit);
        let total = fma::<F>(y.body, select(x_is_boosted, unit, factor), share);
        let value = bounded::<F>(share / total, p.least, constant::<F>(1.0) - p.margin);
        Outcome::<F>::new(value, x.accepted && y.accepted)
    }

    #[inline(always)]
    fn slope<F: Real>(x: F, _noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        let rest = constant::<F>(1.0) - x;
        let own = unsaturated::<F>(x, p.a, comptime!(math::least_normal::<F>()));
        let other = unsaturated::<F>(rest, p.b, comptime!(0.5f64.powi(F::MANTISSA_DIGITS as i32)));
        if comptime!(which == 0) {
            x * rest * logit_slope::<F>(own, other)
        } else {
            -x * rest * logit_slope::<F>(other, own)
        }
    }
}

impl Density for Beta {
    fn log_prob<'a>(x: Expr<'a>, [alpha, beta, ..]: Terms<'a>) -> Expr<'a> {
        let (total, lost) = alpha.exact_sum(beta);
        let (excess, over_alpha, over_beta) =
            (x.mul_add(total, -alpha) + x * lost, total / alpha, total / beta);
        let (ln_share, ln_rest) = ((x * over_alpha).ln(), ((1.0 - x) * over_beta).ln());
        let powers = ln_power(alpha, excess, ln_share) + ln_power(beta, -excess, ln_rest);
        let ln_peak = 0.5 * ((over_alpha * over_beta).ln() + total.ln()) - LN_ROOT_TAU;
        // These slopes take under half the steps of the chain rule's.
        (powers + ln_peak + total.stirling() - alpha.stirling() - beta.stirling())
            .held()
            .with_slope(alpha, ln_share - alpha.digamma_rest() + total.digamma_rest())
            .with_slope(beta, ln_rest - beta.digamma_rest() + total.digamma_rest())
            .with_slope(x, (alpha - 1.0).over(x) - (beta - 1.0).over(1.0 - x))
            .supported(x.at_least(0.0) & x.at_most(1.0))
    }

    fn mean([alpha, beta, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(alpha / (alpha + beta))
    }

    fn variance([alpha, beta, ..]: Terms<'_>) -> Option<Expr<'_>> {
        let total = alpha + beta;
        Some(alpha / total * (beta / total) / (total + 1.0))
    }

    fn entropy([alpha, beta, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(
            standard_entropy(alpha) + standard_entropy(beta)
                - standard_entropy(alpha + beta)
                - (alpha + beta).digamma(),
        )
    }

    fn kl<'a>(
        [alpha, beta, ..]: Terms<'a>,
        [other_alpha, other_beta, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let totals = [alpha + beta, other_alpha + other_beta];
        Some(
            divergence_of_shares([alpha, other_alpha], totals)
                + divergence_of_shares([beta, other_beta], totals)
                - divergence_of_shapes(totals[0], totals[1]),
        )
    }
}

/// A component's term in the divergence between two beta or Dirichlet distributions, from its two shapes and their totals.
pub(crate) fn divergence_of_shares<'a>(
    [own, other]: [Expr<'a>; 2],
    totals: [Expr<'a>; 2],
) -> Expr<'a> {
    let ratio = totals[1] / totals[0];
    divergence_of_shapes(own, other)
        + deviance(other, own.mul_add(ratio, -other), (own * ratio).ln_over(other))
}

/// A Dirichlet share is a beta value against the rest. This is its slope in its concentration, over the rest's share.
pub struct ShareSlope;

#[cube]
impl Formula for ShareSlope {
    const NAME: &'static str = "share_slope";
    const PARAMETERS: &'static [Parameter] = &[
        Parameter::non_negative("share"),
        Parameter::non_negative("concentration"),
        Parameter::non_negative("rest"),
        Parameter::non_negative("others"),
    ];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(_noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let edge = comptime!(math::least_normal::<F>());
        let (own, other) = (unsaturated::<F>(p.a, p.b, edge), unsaturated::<F>(p.c, p.d, edge));
        Outcome::<F>::sure(p.a * logit_slope::<F>(own, other))
    }
}
