//! Stochastic rounding to half precision.

use crate::{
    families::prelude::*,
    math::intrinsics::{from_bits, to_bits, whole_part},
};

/// The input, moved to one of the two `f16` or `bf16` values around it, which storing then leaves as it is.
/// A NaN, or a value beyond the largest finite one, is left to be stored as usual. One word a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Rounding {
    #[cube(comptime)]
    pub to_f16: bool,
}

scalar_fields!(Rounding, RoundingLaunch: to_f16);

/// Drops the lowest bits, and carries one with the chance that they stand for.
#[cube]
#[inline(always)]
fn carried(size: u32, word: u32, #[comptime] dropped: u32) -> u32 {
    (size + (word >> comptime!(32 - dropped))) & comptime!(u32::MAX << dropped)
}

/// Below 2^-14, `f16` values are multiples of 2^-24. The chance is right to 2^-30.
#[cube]
#[inline(always)]
fn small_f16(size: u32, word: u32) -> u32 {
    let steps = from_bits(size) * constant::<f32>(2f64.powi(24));
    let whole = whole_part(steps);
    // Scaling by a power of two is exact, so it is harmless if a compiler fuses it with the difference.
    let chance = whole_part((steps - whole as f32) * constant::<f32>(2f64.powi(30)));
    let up = ((word >> 2) as i32) < chance;
    to_bits((whole + up as i32) as f32 * constant::<f32>(0.5f64.powi(24)))
}

#[cube]
impl Sampler for Rounding {
    type Value = f32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;
    const INPUTS: usize = 1;
    const FUSES: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<f32>,
        #[comptime] _lane: usize,
    ) -> Outcome<f32> {
        let bits = to_bits(inputs.first);
        let size = bits & 0x7fff_ffff;
        let rounded = if comptime!(this.to_f16) {
            let small = size < 0x3880_0000;
            let near = select(
                small,
                small_f16(select(small, size, 0u32), words.a),
                carried(size, words.a, 13u32),
            );
            select(size < 0x477f_e000, near, size)
        } else {
            select(size < 0x7f7f_0000, carried(size, words.a, 16u32), size)
        };
        Outcome::<f32>::sure(from_bits(rounded | (bits & 0x8000_0000)))
    }
}
