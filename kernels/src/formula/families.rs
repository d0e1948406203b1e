//! The distributions that are formulas.

use super::{
    Formula, Needs, Noise, Outcome, Parameter, Parameters,
    math::{constant, exp, exp_m1, fma, ln_1p, sin_pi, sqrt},
    per_element::LOCATION_AND_SCALE,
    support::{above_zero, greatest, inside, just_above, least},
};
use crate::{
    math::{Real, bounded, intrinsics::convert, ln},
    samplers::{Inputs, PoissonEach, draw, fall, try_gamma},
};
use cubecl::prelude::*;
use std::f64::consts::{PI, TAU};

/// Each half by inversion from its own tail, which keeps both accurate.
pub struct Logistic;

#[cube]
impl Formula for Logistic {
    const NAME: &'static str = "logistic";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let tail = noise.exponential(0usize);
        let size = fma::<F>(ln_1p::<F>(-exp_m1::<F>(-tail)), constant::<F>(1.0), tail);
        Outcome::<F>::sure(fma::<F>(select(noise.coin(0usize), -size, size), p.b, p.a))
    }
}

/// A power of an exponential value.
pub struct Weibull;

#[cube]
impl Formula for Weibull {
    const NAME: &'static str = "weibull";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("shape"), Parameter::positive("scale")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let root = exp::<F>(constant::<F>(0.5) / p.a * ln::<F>(noise.exponential(0usize)));
        above_zero::<F>(twice::<F>(p.b, root), p)
    }
}

/// The exponential of an exponential value.
pub struct Pareto;

#[cube]
impl Formula for Pareto {
    const NAME: &'static str = "pareto";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("shape"), Parameter::positive("scale")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let value = twice::<F>(p.b, exp::<F>(noise.exponential(0usize) / (p.a + p.a)));
        let first = just_above::<F>(p.b, p);
        Outcome::<F>::sure(select(value > first, value, first))
    }
}

/// `scale * root * root`. A scale can bring back into range what the square alone would lose.
#[cube]
#[inline(always)]
fn twice<F: Real>(scale: F, root: F) -> F {
    // The bounds keep a shader compiler from squaring first.
    bounded::<F>(scale * root, constant::<F>(0.0), greatest::<F>()) * root
}

/// The root of an exponential value.
pub struct Rayleigh;

#[cube]
impl Formula for Rayleigh {
    const NAME: &'static str = "rayleigh";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("scale")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        above_zero::<F>(p.a * sqrt::<F>(noise.exponential(0usize) * constant::<F>(2.0)), p)
    }
}

/// By inversion, from the nearer end.
pub struct Triangular;

#[cube]
impl Formula for Triangular {
    const NAME: &'static str = "triangular";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::real("low"), Parameter::real("mode"), Parameter::real("high")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        // In halves, since the width may overflow.
        let half = constant::<F>(0.5);
        let (low, mode, high) = (p.a * half, p.b * half, p.c * half);
        let (level, width) = (noise.uniform(0usize), high - low);
        let (rise, fall) = ((mode - low) / width, (high - mode) / width);
        let rising = level < rise;
        let area = select(rising, level * rise, (constant::<F>(1.0) - level) * fall);
        let value =
            fma::<F>(sqrt::<F>(area), select(rising, width, -width), select(rising, low, high));
        Outcome::<F>::sure(inside::<F>(value * constant::<F>(2.0), p.a, p.c, p))
    }
}

/// By rejection in half turns `h`. The density is `exp(-2κ sin²(πh/2))`, which is under both 1 and
/// `exp(-2κh²)`. The better of the two accepts at least 63%.
pub struct VonMises;

#[cube]
impl Formula for VonMises {
    const NAME: &'static str = "von_mises";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::between("loc", -PI, PI), Parameter::non_negative("kappa")];
    const NEEDS: Needs = Needs::Tries;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (one, peaked) = (constant::<F>(1.0), p.b > constant::<F>(0.4));
        let spread = constant::<F>(0.5) / sqrt::<F>(select(peaked, p.b, one));
        let flat = fma::<F>(noise.uniform(0usize), constant::<F>(2.0), -one);
        let proposed = select(peaked, noise.normal(0usize) * spread, flat);
        let turns = bounded::<F>(proposed, -one, one);
        let sine = sin_pi::<F>(turns * constant::<F>(0.5));
        let excess = fma::<F>(sine, sine, select(peaked, -turns * turns, constant::<F>(0.0)));
        let likely = p.b * (excess + excess) <= noise.exponential(1usize);
        let (pi, angle) = (constant::<F>(PI), fma::<F>(turns, constant::<F>(PI), p.a));
        let back = select(angle > pi, -one, select(angle < -pi, one, constant::<F>(0.0)));
        Outcome::<F>::new(fma::<F>(back, constant::<F>(TAU), angle), likely && turns == proposed)
    }
}

/// The two roots of Michael, Schucany and Haas (1976), as the mean over and times one ratio.
pub struct Wald;

#[cube]
impl Formula for Wald {
    const NAME: &'static str = "wald";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("mean"), Parameter::positive("shape")];
    const NEEDS: Needs = Needs::Normal;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (one, normal) = (constant::<F>(1.0), noise.normal(0usize));
        // Beyond this the mean moves no value: they follow Lévy's distribution, whose scale is the shape.
        let mean = least::<F>(p.a, p.b * constant::<F>(2e30));
        let (square, spread) = (normal * normal, mean / p.b * constant::<F>(0.5));
        let root =
            sqrt::<F>(square * spread) * sqrt::<F>(fma::<F>(square, spread, constant::<F>(2.0)));
        let ratio = fma::<F>(square, spread, fma::<F>(root, one, one));
        let far = noise.exponential(0usize) > ln::<F>(ratio + one);
        above_zero::<F>(select(far, mean * ratio, mean / ratio), p)
    }
}

/// A Poisson count whose rate is a gamma value. The count has its own tries, since its rejections depend on
/// the rate.
pub struct NegativeBinomial;

#[cube]
impl Formula for NegativeBinomial {
    const NAME: &'static str = "negative_binomial";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("n"), Parameter::non_negative("odds")];
    const NEEDS: Needs = Needs::Tries;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let gamma = try_gamma::<F>(p.a, noise.words);
        let mut rate = Inputs::<f32>::none();
        rate.first = convert::<F, f32>(gamma.body * p.b * fall::<F>(gamma.boost));
        let poisson = PoissonEach { invalid: 0.0, most: f32::MAX.runtime() };
        let count = draw::<PoissonEach>(&poisson, noise.further(0usize), rate, 0usize);
        Outcome::<F>::new(convert::<f32, F>(count), gamma.accepted)
    }
}

/// A coin.
pub struct Rademacher;

#[cube]
impl Formula for Rademacher {
    const NAME: &'static str = "rademacher";
    const PARAMETERS: &'static [Parameter] = &[];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, _p: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(select(noise.coin(0usize), constant::<F>(1.0), constant::<F>(-1.0)))
    }
}
