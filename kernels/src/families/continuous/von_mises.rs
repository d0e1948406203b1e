//! Angles, by rejection in half turns `h`. The density is `exp(-2κ sin²(πh/2))`, which is under both 1 and
//! `exp(-2κh²)`. The better of the two accepts at least 63%.

use super::quantile_slope::{FALL, GAUSS};
use crate::families::{formula::math::sin_pi, prelude::*};
use std::f64::consts::{PI, TAU};

pub struct VonMises;

#[cube]
impl Formula for VonMises {
    const NAME: &'static str = "von_mises";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::real("loc"), Parameter::non_negative("kappa")];
    const NEEDS: Needs = Needs::Tries;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let one = constant::<F>(1.0);
        let (peaked, proposed) = proposal::<F>(noise, p.b);
        let turns = bounded::<F>(proposed, -one, one);
        let sine = sin_pi::<F>(turns * constant::<F>(0.5));
        let excess = fma::<F>(sine, sine, select(peaked, -turns * turns, constant::<F>(0.0)));
        let likely = p.b * (excess + excess) <= noise.exponential(1usize);
        let angle = wrapped::<F>(fma::<F>(turns, constant::<F>(PI), wrapped::<F>(p.a)));
        // Further out, `f32` does not count the turns.
        let value = select(size::<F>(p.a) <= constant::<F>(1e7), angle, p.invalid);
        Outcome::<F>::new(value, likely && turns == proposed)
    }

    /// In `kappa` the value keeps its quantile. The score is the mean of `s = 1 - cos` less `s`. Both sides of the
    /// value give its integral, so this takes the one where it keeps its sign.
    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        let (zero, one) = (constant::<F>(0.0), constant::<F>(1.0));
        if comptime!(which == 0) {
            one
        } else {
            let (_peaked, turns) = proposal::<F>(noise, p.b);
            let (start, fall) = (size::<F>(turns), constant::<F>(FALL) / (p.b + one));
            let (mass, moment) = integrals::<F>(p.b, zero, least::<F>(sqrt::<F>(fall), one), zero);
            let mean = moment / mass;
            let far = least::<F>(sqrt::<F>(fma::<F>(start, start, fall)), one);
            let end = select(versine::<F>(start) < mean, zero, far);
            let (_mass, score) = integrals::<F>(p.b, start, end, mean);
            size::<F>(score * (end - start)) * select(turns < zero, one, -one) * constant::<F>(PI)
        }
    }
}

impl Density for VonMises {
    /// It is periodic.
    fn log_prob<'a>(x: Expr<'a>, [loc, kappa, ..]: Terms<'a>) -> Expr<'a> {
        -kappa * ((x - loc) / TAU).sin_pi().square() * 2.0 - kappa.ln_scaled_bessel() - TAU.ln()
    }

    /// The circular mean.
    fn mean([loc, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(loc)
    }

    /// The circular variance.
    fn variance([_, kappa, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(kappa.bessel_gap())
    }

    fn entropy([_, kappa, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(kappa.ln_scaled_bessel() + kappa * kappa.bessel_gap() + TAU.ln())
    }

    fn kl<'a>(
        [loc, kappa, ..]: Terms<'a>,
        [other_loc, other_kappa, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let turned = 2.0 * ((loc - other_loc) / TAU).sin_pi().square() * (1.0 - kappa.bessel_gap());
        let spread = other_kappa.ln_scaled_bessel() - kappa.ln_scaled_bessel();
        Some(spread + (other_kappa - kappa) * kappa.bessel_gap() + other_kappa * turned)
    }
}

/// Whether the hat is the normal one, and a point under it.
#[cube]
#[inline(always)]
fn proposal<F: Real>(noise: Noise<F>, kappa: F) -> (bool, F) {
    let (one, peaked) = (constant::<F>(1.0), kappa > constant::<F>(0.4));
    let spread = constant::<F>(0.5) / sqrt::<F>(select(peaked, kappa, one));
    let flat = fma::<F>(noise.uniform(0usize), constant::<F>(2.0), -one);
    (peaked, select(peaked, noise.normal(0usize) * spread, flat))
}

/// The same angle in `[-π, π]`.
#[cube]
#[inline(always)]
fn wrapped<F: Real>(angle: F) -> F {
    let (pi, turns) = (constant::<F>(PI), convert::<F, f32>(angle * constant::<F>(1.0 / TAU)));
    let away = fma::<f32>(turns, 1.0f32, select(turns < 0.0, -0.501f32, 0.501f32));
    let whole = convert::<i32, F>(math::intrinsics::whole_part(away));
    let near = fma::<F>(whole, constant::<F>(-TAU), angle);
    let back = select(near > pi, constant::<F>(-TAU), constant::<F>(TAU));
    select(size::<F>(angle) > pi, select(size::<F>(near) > pi, near + back, near), angle)
}

#[cube]
#[inline(always)]
fn versine<F: Real>(turns: F) -> F {
    let sine = math::sin_pi::<F>(turns * constant::<F>(0.5));
    sine * sine * constant::<F>(2.0)
}

/// Between `start` and `end`, the means of the density over that at `start`, and of that times `s - shift`.
#[cube]
#[inline(always)]
fn integrals<F: Real>(kappa: F, start: F, end: F, shift: F) -> (F, F) {
    let mut mass = constant::<F>(0.0);
    let mut moment = constant::<F>(0.0);
    for panel in 0..16u32 {
        #[unroll]
        for point in 0..4usize {
            let place = convert::<u32, F>(panel) + constant::<F>(comptime!(GAUSS[point].0));
            let s = versine::<F>(fma::<F>(place, (end - start) * constant::<F>(1.0 / 16.0), start));
            let weight = constant::<F>(comptime!(GAUSS[point].1 / 16.0));
            let height = exp::<F>(kappa * (versine::<F>(start) - s)) * weight;
            mass += height;
            moment = fma::<F>(height, s - shift, moment);
        }
    }
    (mass, moment)
}
