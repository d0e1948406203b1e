//! Uniform values in [0, 1).

use super::*;
use crate::math::{
    Real, constant,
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
