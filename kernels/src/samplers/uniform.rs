//! Uniform floats.

use super::*;
use crate::math::{
    Real, bounded, constant,
    intrinsics::{convert, fma},
};

/// The top 24 bits of a word as a fraction in [0, 1).
#[cube]
#[inline(always)]
pub fn unit_f32(word: u32) -> f32 {
    // Through `i32`, because x86 converts only signed integers in one instruction.
    let digits = (word >> 8) as i32;
    digits as f32 * constant::<f32>(1.0 / (1u64 << 24) as f64)
}

/// The top 53 bits of two words as a fraction in [0, 1).
#[cube]
#[inline(always)]
pub fn unit_f64(low: u32, high: u32) -> f64 {
    let rest = (low >> 11) as f64 * constant::<f64>(1.0 / (1u64 << 53) as f64);
    fma::<f64>(high as f64, constant::<f64>(1.0 / (1u64 << 32) as f64), rest)
}

/// [`unit_f32`] of the first word, or [`unit_f64`] of the first two.
#[cube]
#[inline(always)]
pub(crate) fn unit<F: Real>(words: Block) -> F {
    if comptime!(size_of::<F>() == 4) {
        convert::<f32, F>(unit_f32(words.a))
    } else {
        convert::<f64, F>(unit_f64(words.a, words.b))
    }
}

/// The map from [0, 1) onto a range.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Interval<F: Real> {
    pub(crate) start: F,
    pub(crate) width: F,
    /// 2 where the width would overflow and has been halved, else 1.
    pub(crate) scale: F,
    pub(crate) least: F,
    pub(crate) greatest: F,
}

impl<F: Real> Interval<F> {
    /// `[low, high)`, where `least` and `greatest` are the outermost values in it that the stored
    /// type can hold. Results are clamped to them, so that rounding cannot leave the range.
    pub fn new(low: f64, high: f64, least: f64, greatest: f64) -> Self {
        let overflows = F::rounded(high - low) == F::INFINITY;
        let scale = if overflows { 2.0 } else { 1.0 };
        Self {
            start: F::rounded(low / scale),
            width: F::rounded(high / scale - low / scale),
            scale: F::rounded(scale),
            least: F::rounded(least),
            greatest: F::rounded(greatest),
        }
    }

    fn arg(&self) -> IntervalLaunch<F> {
        IntervalLaunch::new(self.start, self.width, self.scale, self.least, self.greatest)
    }
}

#[cube]
impl<F: Real> Interval<F> {
    #[inline(always)]
    fn at(&self, unit: F) -> F {
        bounded::<F>(fma::<F>(unit, self.width, self.start) * self.scale, self.least, self.greatest)
    }
}

/// Uniform `f16` or `bf16`, before rounding. A word makes two values, its low half first.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Uniform16 {
    pub interval: Interval<f32>,
}

impl SamplerArg for Uniform16 {
    fn arg(&self) -> Uniform16Launch {
        Uniform16Launch::new(self.interval.arg())
    }
}

#[cube]
impl Sampler for Uniform16 {
    type Value = f32;
    const WORDS: usize = 1;
    const VALUES: usize = 2;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<f32>,
        #[comptime] lane: usize,
    ) -> Outcome<f32> {
        let digits = ((words.a >> comptime!(16 * lane as u32)) & 0xffff) as i32;
        Outcome::<f32>::sure(this.interval.at(digits as f32 * constant::<f32>(1.0 / 65536.0)))
    }
}

/// Uniform `f32`. One word a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Uniform32 {
    pub interval: Interval<f32>,
}

impl SamplerArg for Uniform32 {
    fn arg(&self) -> Uniform32Launch {
        Uniform32Launch::new(self.interval.arg())
    }
}

#[cube]
impl Sampler for Uniform32 {
    type Value = f32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;
    const LIGHT: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<f32>,
        #[comptime] _lane: usize,
    ) -> Outcome<f32> {
        Outcome::<f32>::sure(this.interval.at(unit_f32(words.a)))
    }
}

/// Uniform `f64`. Two words a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Uniform64 {
    pub interval: Interval<f64>,
}

impl SamplerArg for Uniform64 {
    fn arg(&self) -> Uniform64Launch {
        Uniform64Launch::new(self.interval.arg())
    }
}

#[cube]
impl Sampler for Uniform64 {
    type Value = f64;
    const WORDS: usize = 2;
    const VALUES: usize = 1;
    const LIGHT: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<f64>,
        #[comptime] _lane: usize,
    ) -> Outcome<f64> {
        Outcome::<f64>::sure(this.interval.at(unit_f64(words.a, words.b)))
    }
}
