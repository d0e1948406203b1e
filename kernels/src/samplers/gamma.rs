//! Gamma and beta, by Marsaglia and Tsang's rejection (2000).

use super::*;
use crate::math::{
    Real, bounded, constant, decay,
    intrinsics::{fma, sqrt},
    is_within, ln_1p_rest,
};

/// The shapes that are accepted.
pub const SHAPE_RANGE: (f64, f64) = (1e-30, 1e30);

/// One try at a standard gamma value `body * e^-boost`, kept apart so that tiny shapes do not
/// underflow.
#[derive(CubeType, Clone, Copy)]
pub(crate) struct GammaTry<F: Real> {
    pub body: F,
    pub boost: F,
    pub accepted: bool,
}

#[cube]
#[inline(always)]
pub(crate) fn is_shape<F: Real>(shape: F) -> bool {
    is_within::<F>(shape, SHAPE_RANGE.0, SHAPE_RANGE.1)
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
    let ln_chance = constant::<F>(3.0) * d * ln_1p_rest::<F>(y, 4usize);
    let root = y + one;
    GammaTry::<F> {
        body: d * root * root * root,
        boost: if shape < one {
            exponential::<F>(after_one::<F>(rest)) / shape
        } else {
            constant::<F>(0.0)
        },
        accepted: y > -one && -exponential::<F>(rest) < ln_chance,
    }
}

/// `part / total`, which stays at most 1 even where a shader's quotient is inexact.
#[cube]
#[inline(always)]
pub(crate) fn fraction<F: Real>(part: F, total: F) -> F {
    bounded::<F>(part / total, constant::<F>(0.0), constant::<F>(1.0))
}

/// Gamma values. With `each`, the shape and the scale are the inputs.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Gamma<F: Real> {
    pub shape: F,
    pub scale: F,
    /// Values saturate at these.
    pub least: F,
    pub greatest: F,
    /// The value where a parameter is out of range.
    pub invalid: F,
    #[cube(comptime)]
    pub each: bool,
}

scalar_fields!(Gamma<F>, GammaLaunch: shape, scale, least, greatest, invalid, each);

#[cube]
impl<F: Real> Sampler for Gamma<F> {
    type Value = F;
    const WORDS: usize = 4;
    const VALUES: usize = 1;
    const REJECTS: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let shape = if comptime!(this.each) { inputs.first } else { this.shape };
        let scale = if comptime!(this.each) { inputs.second } else { this.scale };
        let tried = try_gamma::<F>(shape, words);
        // In two halves, since a large scale can bring back into range what the whole would lose.
        let half = decay::<F>(tried.boost * constant::<F>(-0.5));
        let scaled = tried.body * scale;
        // The bounds always hold. They keep a shader compiler from multiplying the halves first.
        let halfway = bounded::<F>(scaled * half, constant::<F>(0.0), scaled);
        let value = bounded::<F>(halfway * half, this.least, this.greatest);
        let valid = is_shape::<F>(shape) && is_shape::<F>(scale);
        Outcome::<F>::new(select(valid, value, this.invalid), tried.accepted || !valid)
    }
}

/// Beta values, as one gamma value's share of two. With `each`, the shapes are the inputs.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Beta<F: Real> {
    pub alpha: F,
    pub beta: F,
    /// The value where a parameter is out of range.
    pub invalid: F,
    #[cube(comptime)]
    pub each: bool,
}

scalar_fields!(Beta<F>, BetaLaunch: alpha, beta, invalid, each);

#[cube]
impl<F: Real> Sampler for Beta<F> {
    type Value = F;
    const WORDS: usize = 4;
    const VALUES: usize = 1;
    const REJECTS: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let alpha = if comptime!(this.each) { inputs.first } else { this.alpha };
        let beta = if comptime!(this.each) { inputs.second } else { this.beta };
        let x = try_gamma::<F>(alpha, words);
        let y = try_gamma::<F>(beta, more_words(words, 1u32));
        // Only the difference of the boosts matters, so one of the two never underflows.
        let x_is_boosted = x.boost > y.boost;
        let factor = decay::<F>(select(x_is_boosted, y.boost - x.boost, x.boost - y.boost));
        let share = x.body * select(x_is_boosted, factor, constant::<F>(1.0));
        let total = fma::<F>(y.body, select(x_is_boosted, constant::<F>(1.0), factor), share);
        let valid = is_shape::<F>(alpha) && is_shape::<F>(beta);
        Outcome::<F>::new(
            select(valid, fraction::<F>(share, total), this.invalid),
            (x.accepted && y.accepted) || !valid,
        )
    }
}
