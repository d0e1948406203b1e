//! From a coordinate's digits to its value.

use super::quantile::{computed, looked_up};
use crate::{
    engines::Block,
    math::{
        Real, constant,
        intrinsics::{convert, fma, leading_zeros, wrapping_add, wrapping_mul},
    },
    samplers::derived,
};
use cubecl::prelude::*;

/// What is made of the digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Coordinates {
    pub scrambled: bool,
    pub normal: bool,
    /// Whether the key also reorders the points, which must have only dimension 0.
    pub shuffled: bool,
}

/// The seeds of a dimension's coarse word, and then those of its fine one.
#[cube]
#[inline(always)]
pub(super) fn seeds(key: Block, dimension: u32) -> Block {
    let words = derived(key, dimension, 0u32);
    Block::new(words.a, words.b | 1, words.c, words.d | 1)
}

/// Owen's scrambling by a hash (Laine and Karras, 2011), with Nathan Vegdahl's constants. Each step flips a
/// digit by a function of the coarser ones alone, and the uniform `offset` makes the result uniform.
#[cube]
#[inline(always)]
fn scrambled(reversed: u32, offset: u32, odd: u32) -> u32 {
    let x = reversed ^ wrapping_mul(reversed, 0x3d20_adea);
    let x = wrapping_add(wrapping_mul(x, odd), offset);
    let x = x ^ wrapping_mul(x, 0x0552_6c56);
    x ^ wrapping_mul(x, 0x53a2_2864)
}

/// Dimension 0's coarse word, which is its point's code, as that of another point below the same power of two.
///
/// Two scramblings of one dimension depend on each other. In orders of their own they do not (Burley, 2020).
#[cube]
#[inline(always)]
pub(super) fn shuffled(code: u32, seeds: Block) -> u32 {
    let flips = scrambled(code.reverse_bits(), seeds.c, seeds.d).reverse_bits() ^ code;
    code ^ (flips & (0x7fff_ffffu32 >> leading_zeros(code | 1)))
}

/// `f32` looks only at the coarse word.
#[cube]
#[inline(always)]
pub(super) fn coordinate<F: Real>(
    coarse: u32,
    fine: u32,
    seeds: Block,
    quantiles: &[f32],
    #[comptime] how: Coordinates,
) -> F {
    let coarse = if comptime!(how.shuffled) { shuffled(coarse, seeds) } else { coarse };
    let coarse =
        if comptime!(how.scrambled) { scrambled(coarse, seeds.a, seeds.b) } else { coarse };
    let high = coarse.reverse_bits();
    // The last coarse digits depend on all the others, and pass that on to the fine ones.
    let fine =
        if comptime!(how.scrambled) { scrambled(fine ^ high, seeds.c, seeds.d) } else { fine };
    let low = fine.reverse_bits();
    if comptime!(how.normal && size_of::<F>() == 4) {
        convert::<f32, F>(looked_up(high, quantiles))
    } else if comptime!(how.normal) {
        convert::<f64, F>(computed(high, low))
    } else if comptime!(size_of::<F>() == 4) {
        convert::<i32, F>((high >> 8) as i32) * constant::<F>(0.5f64.powi(24))
    } else {
        let rest = convert::<i32, F>((low >> 11) as i32) * constant::<F>(0.5f64.powi(53));
        fma::<F>(convert::<u32, F>(high), constant::<F>(0.5f64.powi(32)), rest)
    }
}
