//! Samplers whose parameters are tensors. Each uses the words that its scalar form does, except for a
//! uniform in half precision and the truncated normal.

use super::{
    Formula, Needs, Noise, Outcome, Parameter, Parameters,
    math::{constant, exp, fma, sqrt},
    support::{above_zero, greatest, inside, least},
};
use crate::{
    math::{Real, bounded},
    samplers::{self, Inputs, Sampler, unit},
};
use cubecl::prelude::*;

pub(super) const LOCATION_AND_SCALE: &[Parameter] =
    &[Parameter::real("loc"), Parameter::non_negative("scale")];
const MEAN_AND_STD: &[Parameter] = &[Parameter::real("mean"), Parameter::non_negative("std")];
pub(super) const FREEDOM: &[Parameter] = &[Parameter::positive("df")];

#[cube]
#[inline(always)]
fn by<S: Sampler>(sampler: &S, words: crate::engines::Block) -> Outcome<S::Value> {
    S::sample(sampler, words, Inputs::<S::Value>::none(), 0usize)
}

/// Uniform values.
pub struct UniformEach;

#[cube]
impl Formula for UniformEach {
    const NAME: &'static str = "uniform_each";
    const PARAMETERS: &'static [Parameter] = &[Parameter::real("low"), Parameter::real("high")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        // In halves, since the width may overflow.
        let (low, high) = (p.a * constant::<F>(0.5), p.b * constant::<F>(0.5));
        let value = fma::<F>(unit::<F>(noise.words), high - low, low) * constant::<F>(2.0);
        Outcome::<F>::sure(select(p.a <= p.b, inside::<F>(value, p.a, p.b, p), p.invalid))
    }
}

/// Normal values.
pub struct NormalEach;

#[cube]
impl Formula for NormalEach {
    const NAME: &'static str = "normal_each";
    const PARAMETERS: &'static [Parameter] = MEAN_AND_STD;
    const NEEDS: Needs = Needs::Normal;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(noise.shifted_normal(p.a, p.b))
    }
}

/// The exponential of [`NormalEach`].
pub struct LogNormalEach;

#[cube]
impl Formula for LogNormalEach {
    const NAME: &'static str = "log_normal_each";
    const PARAMETERS: &'static [Parameter] = MEAN_AND_STD;
    const NEEDS: Needs = Needs::Normal;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        above_zero::<F>(exp::<F>(noise.shifted_normal(p.a, p.b)), p)
    }
}

/// Exponential values.
pub struct ExponentialEach;

#[cube]
impl Formula for ExponentialEach {
    const NAME: &'static str = "exponential_each";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("rate")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        above_zero::<F>(noise.exponential(0usize) * (constant::<F>(1.0) / p.a), p)
    }
}

/// Laplace values.
pub struct LaplaceEach;

#[cube]
impl Formula for LaplaceEach {
    const NAME: &'static str = "laplace_each";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        by::<samplers::Laplace<F>>(
            &samplers::Laplace::<F> { location: p.a, scale: p.b },
            noise.words,
        )
    }
}

/// Gumbel values.
pub struct GumbelEach;

#[cube]
impl Formula for GumbelEach {
    const NAME: &'static str = "gumbel_each";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        by::<samplers::Gumbel<F>>(&samplers::Gumbel::<F> { location: p.a, scale: p.b }, noise.words)
    }
}

/// Cauchy values.
pub struct CauchyEach;

#[cube]
impl Formula for CauchyEach {
    const NAME: &'static str = "cauchy_each";
    const PARAMETERS: &'static [Parameter] = LOCATION_AND_SCALE;
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let sampler =
            samplers::Cauchy::<F> { location: p.a, scale: p.b, greatest: greatest::<F>() };
        by::<samplers::Cauchy<F>>(&sampler, noise.words)
    }
}

/// Student's t.
pub struct StudentTEach;

#[cube]
impl Formula for StudentTEach {
    const NAME: &'static str = "student_t_each";
    const PARAMETERS: &'static [Parameter] = FREEDOM;
    const NEEDS: Needs = Needs::TwoUniforms;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let freedom = least::<F>(p.a, constant::<F>(samplers::MOST_FREEDOM));
        let sampler = samplers::StudentT::<F> { freedom, greatest: greatest::<F>() };
        by::<samplers::StudentT<F>>(&sampler, noise.words)
    }
}

/// The proposals of [`samplers::TruncatedNormal`], chosen for each element.
pub struct TruncatedNormalEach;

#[cube]
impl Formula for TruncatedNormalEach {
    const NAME: &'static str = "truncated_normal_each";
    const PARAMETERS: &'static [Parameter] = &[
        Parameter::real("mean"),
        Parameter::positive("std"),
        Parameter::between("low", f64::NEG_INFINITY, f64::INFINITY),
        Parameter::between("high", f64::NEG_INFINITY, f64::INFINITY),
    ];
    const NEEDS: Needs = Needs::Tries;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (zero, two) = (constant::<F>(0.0), constant::<F>(2.0));
        let mirrored = p.a - p.c > p.d - p.a;
        let std = select(mirrored, -p.b, p.b);
        let (near_bound, far_bound) = (select(mirrored, p.d, p.c), select(mirrored, p.c, p.d));
        let near = standardised::<F>(near_bound - p.a, std);
        let far = standardised::<F>(far_bound - p.a, std);
        let width = standardised::<F>(far_bound - near_bound, std);

        let (normal, test) = (noise.normal(0usize), noise.exponential(1usize) * two);
        let level = noise.uniform(0usize);
        let peak = select(near < zero, near * near, zero);
        let flat_excess = fma::<F>(level * width, fma::<F>(level, width, near + near), peak);
        let mean_step = two / (near + sqrt::<F>(fma::<F>(near, near, two + two)));
        let step = noise.exponential(0usize);
        let miss = (step - constant::<F>(1.0)) * mean_step;

        let wide = near <= zero && width >= two;
        let flat = near <= zero || width * (width + near + near) <= two;
        let distance = select(wide, normal, select(flat, level * width, step * mean_step));
        let from_bound =
            select(flat, flat_excess <= test, miss * miss <= test && distance <= width);
        let accepted = select(wide, normal >= near && normal <= far, from_bound);
        let value =
            inside::<F>(fma::<F>(distance, std, select(wide, p.a, near_bound)), p.c, p.d, p);
        Outcome::<F>::new(select(p.c < p.d, value, p.invalid), accepted || p.c >= p.d)
    }
}

/// Held to where its square is finite.
#[cube]
#[inline(always)]
fn standardised<F: Real>(distance: F, std: F) -> F {
    bounded::<F>(distance / std, constant::<F>(-1e18), constant::<F>(1e18))
}
