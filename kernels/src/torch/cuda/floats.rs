//! cuRAND's uniforms and normals, and what PyTorch makes of them.

use crate::{
    engines::Block,
    math::{
        Real, constant, cos_pi,
        intrinsics::{convert, fma, moderate_sqrt, negated_if_odd, sqrt},
        ln, ln_1p_rest, sin_pi,
    },
    samplers::{Inputs, Outcome, Sampler, SamplerArg, after_one, scalar_fields},
};
use cubecl::prelude::*;
use std::f64::consts::{FRAC_1_PI, PI};

const WORD: f64 = (1u64 << 32) as f64;
/// What cuRAND takes for π in `f32`.
const SHORT_PI: f64 = PI as f32 as f64;

/// The middle of the word's step, if all the steps make up `length`. Rounding can take it to the end.
#[cube]
#[inline(always)]
fn midpoint(word: u32, #[comptime] length: f64) -> f32 {
    fma::<f32>(word as f32, constant::<f32>(length / WORD), constant::<f32>(0.5 * length / WORD))
}

/// In (0, 1].
#[cube]
#[inline(always)]
fn unit<F: Real>(words: Block) -> F {
    if comptime!(size_of::<F>() == 4) {
        convert::<f32, F>(midpoint(words.a, 1.0f64))
    } else {
        let low = convert::<u32, F>(words.a ^ (words.b << 21));
        let steps = fma::<F>(convert::<u32, F>(words.b >> 11), constant::<F>(WORD), low);
        fma::<F>(steps, constant::<F>(0.5f64.powi(53)), constant::<F>(0.5f64.powi(54)))
    }
}

#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Uniform<F: Real> {
    pub low: F,
    pub width: F,
    /// The values from this one to the next field would be stored as the upper end, and become `low`.
    pub first_wrapped: F,
    pub last_wrapped: F,
}

scalar_fields!(Uniform<F>, UniformLaunch: low, width, first_wrapped, last_wrapped);

#[cube]
impl<F: Real> Sampler for Uniform<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let value = fma::<F>(unit::<F>(words), this.width, this.low);
        let wraps = value >= this.first_wrapped && value <= this.last_wrapped;
        Outcome::<F>::sure(select(wraps, this.low, value))
    }
}

/// Box-Muller pairs, the sine first.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Normal<F: Real> {
    pub mean: F,
    pub std: F,
}

scalar_fields!(Normal<F>, NormalLaunch: mean, std);

#[cube]
impl<F: Real> Sampler for Normal<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 2;
    const VALUES: usize = 2;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] lane: usize,
    ) -> Outcome<F> {
        let square = constant::<F>(-2.0) * ln::<F>(unit::<F>(words));
        let leading = if comptime!(size_of::<F>() == 4) { words.b } else { words.d };
        // The angle, less its nearest whole number of half turns, is in the polynomials' range.
        let whole = ((leading >> 30) + 1) >> 1;
        let back = -convert::<i32, F>(whole as i32);
        let (radius, rest) = if comptime!(size_of::<F>() == 4) {
            let angle = convert::<f32, F>(midpoint(leading, comptime!(2.0 * SHORT_PI)));
            let rest = fma::<F>(back, constant::<F>(SHORT_PI), angle);
            let rest = fma::<F>(back, constant::<F>(PI - SHORT_PI), rest);
            let root = convert::<f32, F>(moderate_sqrt(convert::<F, f32>(square)));
            let zero = constant::<F>(0.0);
            (select(square > zero, root, zero), rest * constant::<F>(FRAC_1_PI))
        } else {
            (
                sqrt::<F>(square),
                fma::<F>(unit::<F>(after_one::<F>(words)), constant::<F>(2.0), back),
            )
        };
        let direction = if comptime!(lane == 0) { sin_pi::<F>(rest) } else { cos_pi::<F>(rest) };
        let value = direction * negated_if_odd::<F>(radius, whole);
        Outcome::<F>::sure(fma::<F>(value, this.std, this.mean))
    }
}

/// 1 where the uniform is below `p`, else 0.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Below<F: Real> {
    pub p: F,
}

scalar_fields!(Below<F>, BelowLaunch: p);

#[cube]
impl<F: Real> Sampler for Below<F> {
    type Value = u32;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u32>,
        #[comptime] _lane: usize,
    ) -> Outcome<u32> {
        Outcome::<u32>::sure((unit::<F>(words) < this.p) as u32)
    }
}

/// `-ln u`, kept above 0.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Exponential<F: Real> {
    pub scale: F,
}

scalar_fields!(Exponential<F>, ExponentialLaunch: scale);

#[cube]
impl<F: Real> Sampler for Exponential<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let least = constant::<F>(comptime!(0.5f64.powi(F::MANTISSA_DIGITS as i32)));
        let value = -ln::<F>(unit::<F>(words));
        Outcome::<F>::sure(select(value > least, value, least) * this.scale)
    }
}

/// `-ln(1 - u)`, with all of the word's digits at both ends.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct MirroredExponential {
    pub scale: f32,
    /// The least value, before it is scaled.
    pub least: f32,
}

scalar_fields!(MirroredExponential, MirroredExponentialLaunch: scale, least);

#[cube]
impl Sampler for MirroredExponential {
    type Value = f32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<f32>,
        #[comptime] _lane: usize,
    ) -> Outcome<f32> {
        let small = -ln_1p_rest::<f32>(-midpoint(words.a, 1.0f64), 1usize);
        let value = select(words.a >> 30 == 0, small, -ln::<f32>(midpoint(!words.a, 1.0f64)));
        Outcome::<f32>::sure(select(value > this.least, value, this.least) * this.scale)
    }
}
