//! Gamma and beta, by Marsaglia and Tsang's rejection (2000).

use super::*;
use crate::math::{
    Real, bounded, constant, decay, greatest,
    intrinsics::{fma, sqrt},
    is_positive, least_normal, ln_1p_rest,
};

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
        let huge = scale > constant::<F>(comptime!(greatest::<F>() / 128.0));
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
    let most = constant::<F>(comptime!(greatest::<F>() / 4.0));
    let ln_chance = constant::<F>(3.0) * select(d < most, d, most) * ln_1p_rest::<F>(y, 4usize);
    let root = y + one;
    GammaTry::<F> {
        body: d * root * root * root,
        boost: if shape < one {
            let units = shape * constant::<F>(comptime!(boost_unit::<F>()));
            let least = constant::<F>(comptime!(least_normal::<F>() * 64.0));
            exponential::<F>(after_one::<F>(rest)) / select(units > least, units, least)
        } else {
            constant::<F>(0.0)
        },
        accepted: y > -one && -exponential::<F>(rest) < ln_chance,
    }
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
        let value =
            if shape < constant::<F>(1.0) { tried.boosted(scale) } else { tried.body * scale };
        let value = bounded::<F>(value, this.least, this.greatest);
        let valid = is_positive::<F>(shape) && is_positive::<F>(scale);
        Outcome::<F>::new(select(valid, value, this.invalid), tried.accepted || !valid)
    }
}

/// Beta values, as one gamma value's share of two. With `each`, the shapes are the inputs.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Beta<F: Real> {
    pub alpha: F,
    pub beta: F,
    /// Values saturate at these, which the output tells from 0 and 1.
    pub least: F,
    pub greatest: F,
    /// The value where a parameter is out of range.
    pub invalid: F,
    #[cube(comptime)]
    pub each: bool,
}

scalar_fields!(Beta<F>, BetaLaunch: alpha, beta, least, greatest, invalid, each);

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
        // Two bodies near the greatest number would overflow in their sum.
        let unit = select(alpha > constant::<F>(1e30), constant::<F>(0.25), constant::<F>(1.0));
        let factor = fall::<F>(select(x_is_boosted, x.boost - y.boost, y.boost - x.boost)) * unit;
        let share = x.body * select(x_is_boosted, factor, unit);
        let total = fma::<F>(y.body, select(x_is_boosted, unit, factor), share);
        let valid = is_positive::<F>(alpha) && is_positive::<F>(beta);
        Outcome::<F>::new(
            select(valid, bounded::<F>(share / total, this.least, this.greatest), this.invalid),
            (x.accepted && y.accepted) || !valid,
        )
    }
}
