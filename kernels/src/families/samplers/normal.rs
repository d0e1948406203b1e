//! Exponential values, and normal ones by the Box-Muller transform.

use super::*;
use crate::math::{
    Real, constant, cos_pi, doublings,
    intrinsics::{convert, fma, moderate_sqrt, negated_if_odd, sqrt},
    minus_two_ln, signed, sin_pi,
};

const WORD: f64 = (1u64 << 32) as f64;

/// `-2 ln u` for `u = ((word >> 2) + 1/2) / 2^30`.
///
/// Rounding `u` to `f32` first would lose the small results. Shifting the word so that its leading
/// one falls off leaves the logarithm's argument, less one, as a signed integer.
#[cube]
#[inline(always)]
fn chi_square_f32(word: u32) -> f32 {
    let midpoint = (word & !3u32) | 2;
    let shift = doublings(midpoint as f32, 32u32);
    let fraction = (midpoint << shift) as i32;
    let shift = shift as i32;
    minus_two_ln::<f32>(fraction as f32 * constant::<f32>(1.0 / WORD), shift as f32)
}

/// `-2 ln u` for `u = (high * 2^32 + (low | 1)) / 2^64`, in the same way.
#[cube]
#[inline(always)]
fn chi_square_f64(low: u32, high: u32) -> f64 {
    let odd = low | 1;
    let shift = doublings(fma::<f32>(high as f32, constant::<f32>(WORD), odd as f32), 64u32);
    let far = (shift & 32) != 0;
    let upper = select(far, odd, high);
    let lower = select(far, 0u32, odd);
    let bits = shift & 31;
    let leading = ((upper << bits) | ((lower >> 1) >> (bits ^ 31))) as i32;
    let rest = (lower << bits) as f64 * constant::<f64>(1.0 / WORD / WORD);
    let shift = shift as i32;
    minus_two_ln::<f64>(fma::<f64>(leading as f64, constant::<f64>(1.0 / WORD), rest), shift as f64)
}

/// `-2 ln u`, twice an exponential, from the first word in `f32` and the first two in `f64`. It does
/// not depend on the lowest bit of the first word, which is left for a sign.
#[cube]
#[inline(always)]
pub fn chi_square<F: Real>(words: Block) -> F {
    if comptime!(size_of::<F>() == 4) {
        convert::<f32, F>(chi_square_f32(words.a))
    } else {
        convert::<f64, F>(chi_square_f64(words.a, words.b))
    }
}

/// No standard exponential value is larger.
pub const fn exponential_reach<F>() -> f64 {
    if size_of::<F>() == 4 { 21.5 } else { 44.4 }
}

/// A standard exponential value, never 0.
#[cube]
#[inline(always)]
pub(crate) fn exponential<F: Real>(words: Block) -> F {
    chi_square::<F>(words) * constant::<F>(0.5)
}

/// The correctly rounded root of `chi_square`.
#[cube]
#[inline(always)]
pub fn radius<F: Real>(words: Block) -> F {
    if comptime!(size_of::<F>() == 4) {
        convert::<f32, F>(moderate_sqrt(chi_square_f32(words.a)))
    } else {
        sqrt::<F>(chi_square::<F>(words))
    }
}

/// Moves past the words of one uniform or `chi_square`.
#[cube]
#[inline(always)]
pub(crate) fn after_one<F: Real>(words: Block) -> Block {
    if comptime!(size_of::<F>() == 4) {
        Block::new(words.b, words.c, words.d, words.a)
    } else {
        words.second_half()
    }
}

/// The second half of a pair's words, in half turns within a quarter turn of zero.
#[cube]
#[inline(always)]
pub(crate) fn angle<F: Real>(words: Block) -> F {
    if comptime!(size_of::<F>() == 4) {
        convert::<i32, F>(signed(words.b)) * constant::<F>(1.0 / WORD)
    } else {
        let rest = convert::<u32, F>(words.c) * constant::<F>(1.0 / WORD / WORD);
        fma::<F>(convert::<i32, F>(signed(words.d)), constant::<F>(1.0 / WORD), rest)
    }
}

/// Normal values in pairs: two words a pair in `f32`, four in `f64`.
///
/// The first half of the words gives the radius, and its lowest bit the sign. The second half, as
/// a signed fraction, gives an angle within a quarter turn of zero. The cosine comes first.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Normal<F: Real> {
    pub(crate) mean: F,
    pub(crate) std: F,
}

#[cube]
impl<F: Real> Normal<F> {
    /// Values with this mean and standard deviation.
    #[inline(always)]
    pub fn new(mean: F, std: F) -> Normal<F> {
        Normal::<F> { mean, std }
    }

    /// Mean 0 and standard deviation 1.
    #[inline(always)]
    pub fn standard() -> Normal<F> {
        Normal::<F>::new(constant::<F>(0.0), constant::<F>(1.0))
    }

    /// Value `lane` of the pair that `words` makes.
    #[inline(always)]
    pub fn value(&self, words: Block, #[comptime] lane: usize) -> F {
        let half_turns = angle::<F>(words);
        let radius = radius::<F>(words) * negated_if_odd::<F>(self.std, words.a);
        let direction =
            if comptime!(lane == 0) { cos_pi::<F>(half_turns) } else { sin_pi::<F>(half_turns) };
        fma::<F>(radius, direction, self.mean)
    }
}

impl<F: Real> Normal<F> {
    /// No value lies further than this many standard deviations from the mean.
    pub const REACH: f64 = if size_of::<F>() == 4 { 6.56 } else { 9.42 };
}

scalar_fields!(Normal<F>, NormalLaunch: mean, std);

#[cube]
impl<F: Real> Sampler for Normal<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 2;
    const VALUES: usize = 2;
    const FUSES: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] lane: usize,
    ) -> Outcome<F> {
        Outcome::<F>::sure(this.value(words, lane))
    }
}
