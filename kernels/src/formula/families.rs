//! The distributions that are formulas.

use super::{
    Formula, Needs, Noise, Outcome, Parameter, Parameters,
    math::{constant, exp, exp_m1, fma, ln_1p, pow, sin_pi, sqrt},
    per_element::{above_zero, greatest},
};
use crate::{
    math::{Real, bounded, intrinsics::convert},
    samplers::{Inputs, PoissonEach, draw, try_gamma},
};
use cubecl::prelude::*;
use std::f64::consts::{PI, TAU};

/// Each half by inversion from its own tail, which keeps both accurate.
pub struct Logistic;

#[cube]
impl Formula for Logistic {
    const NAME: &'static str = "logistic";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::real("loc"), Parameter::positive("scale")];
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
        let root = pow::<F>(noise.exponential(0usize), constant::<F>(0.5) / p.a);
        Outcome::<F>::sure(twice::<F>(p.b, root))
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
        Outcome::<F>::sure(twice::<F>(p.b, exp::<F>(noise.exponential(0usize) / (p.a + p.a))))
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
        let (level, width) = (noise.uniform(0usize), p.c - p.a);
        let (rise, fall) = ((p.b - p.a) / width, (p.c - p.b) / width);
        let rising = level < rise;
        let area = select(rising, level * rise, (constant::<F>(1.0) - level) * fall);
        let value =
            fma::<F>(sqrt::<F>(area), select(rising, width, -width), select(rising, p.a, p.c));
        Outcome::<F>::sure(bounded::<F>(value, p.a, p.c))
    }
}

/// By rejection in half turns `h`. The density is `exp(-2κ sin²(πh/2))`, which is under both 1 and
/// `exp(-2κh²)`. The better of the two accepts at least 63%.
pub struct VonMises;

#[cube]
impl Formula for VonMises {
    const NAME: &'static str = "von_mises";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::between("loc", -PI, PI), Parameter::between("kappa", 0.0, 1e30)];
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
        let likely = (p.b + p.b) * excess <= noise.exponential(1usize);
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
        &[Parameter::between("mean", 1e-15, 1e15), Parameter::between("shape", 1e-15, 1e15)];
    const NEEDS: Needs = Needs::Normal;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (one, normal) = (constant::<F>(1.0), noise.normal(0usize));
        let (square, spread) = (normal * normal, p.a / (p.b + p.b));
        let root =
            sqrt::<F>(square * spread) * sqrt::<F>(fma::<F>(square, spread, constant::<F>(2.0)));
        let ratio = fma::<F>(square, spread, fma::<F>(root, one, one));
        let far = noise.exponential(0usize) > ln_1p::<F>(ratio);
        above_zero::<F>(select(far, p.a * ratio, p.a / ratio), p)
    }
}

/// A Poisson count whose rate is a gamma value. The count has its own tries, since its rejections depend on
/// the rate.
pub struct NegativeBinomial;

#[cube]
impl Formula for NegativeBinomial {
    const NAME: &'static str = "negative_binomial";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("n"), Parameter::between("odds", 0.0, 1e30)];
    const NEEDS: Needs = Needs::Tries;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let gamma = try_gamma::<F>(p.a, noise.words);
        let mut rate = Inputs::<f32>::none();
        rate.first = convert::<F, f32>(gamma.body * p.b * exp::<F>(-gamma.boost));
        let count =
            draw::<PoissonEach>(&PoissonEach { invalid: 0.0 }, noise.further(0usize), rate, 0usize);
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
