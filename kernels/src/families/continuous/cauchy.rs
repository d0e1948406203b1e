//! A cotangent with a random sign. Measuring the angle from the pole keeps the tails accurate.

use crate::{families::prelude::*, math::intrinsics::negated_if_odd};
use std::f64::consts::PI;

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

impl Density for Cauchy {
    fn log_prob<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Expr<'a> {
        -(x - loc).ln_1p_square_over(scale) - scale.ln() - PI.ln()
    }

    fn mean([loc, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(loc.constant(f64::NAN))
    }

    fn variance([loc, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(loc.constant(f64::INFINITY))
    }

    fn entropy([_, scale, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(scale.ln() + (4.0 * PI).ln())
    }

    fn cdf<'a>(x: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(((x - loc) / scale).cauchy_cdf())
    }

    fn icdf<'a>(level: Expr<'a>, [loc, scale, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(((level - 0.5).sin_pi() / level.min(1.0 - level).sin_pi()).mul_add(scale, loc))
    }

    fn kl<'a>(
        [loc, scale, ..]: Terms<'a>,
        [other_loc, other_scale, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let unit = 2.0 * scale.sqrt() * other_scale.sqrt();
        Some(
            (((scale - other_scale) / unit).square() + ((loc - other_loc) / unit).square()).ln_1p(),
        )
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
