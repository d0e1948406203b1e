//! From a coordinate's digits to its value.

use crate::{
    engines::Block,
    math::{
        Real, constant,
        intrinsics::{convert, fma, sqrt, wrapping_add, wrapping_mul},
        ln, polynomial,
    },
    samplers::derived,
};
use cubecl::prelude::*;

/// What is made of the digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Coordinates {
    pub scrambled: bool,
    pub normal: bool,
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

/// `f32` looks only at the coarse word.
#[cube]
#[inline(always)]
pub(super) fn coordinate<F: Real>(
    coarse: u32,
    fine: u32,
    seeds: Block,
    #[comptime] how: Coordinates,
) -> F {
    let coarse =
        if comptime!(how.scrambled) { scrambled(coarse, seeds.a, seeds.b) } else { coarse };
    let high = coarse.reverse_bits();
    // The last coarse digits depend on all the others, and pass that on to the fine ones.
    let fine =
        if comptime!(how.scrambled) { scrambled(fine ^ high, seeds.c, seeds.d) } else { fine };
    let low = fine.reverse_bits();
    if comptime!(how.normal) {
        quantile::<F>(high, low)
    } else if comptime!(size_of::<F>() == 4) {
        convert::<i32, F>((high >> 8) as i32) * constant::<F>(0.5f64.powi(24))
    } else {
        let rest = convert::<i32, F>((low >> 11) as i32) * constant::<F>(0.5f64.powi(53));
        fma::<F>(convert::<u32, F>(high), constant::<F>(0.5f64.powi(32)), rest)
    }
}

/// The standard normal quantile of the middle of the digits' cell, in the form that Giles (2010) gives the
/// inverse error function. The nearer tail keeps all its digits.
#[cube]
#[inline(always)]
fn quantile<F: Real>(high: u32, low: u32) -> F {
    // Not a signed shift: CubeCL's LLVM lowering overlooks a cast of the shifted value.
    let upper = wrapping_mul(high >> 31, u32::MAX);
    let within = if comptime!(size_of::<F>() == 4) {
        constant::<F>(0.5f64.powi(32))
    } else {
        fma::<F>(
            convert::<u32, F>(low ^ upper),
            constant::<F>(0.5f64.powi(63)),
            constant::<F>(0.5f64.powi(64)),
        )
    };
    let tails =
        fma::<F>(convert::<i32, F>((high ^ upper) as i32), constant::<F>(0.5f64.powi(31)), within);
    let centre = constant::<F>(1.0) - tails;
    let minus_w = ln::<F>(fma::<F>(tails, centre, tails));
    let mut ratio = polynomial::<F>(minus_w + constant::<F>(2.5), F::QUANTILE_CENTRE);
    if minus_w < constant::<F>(-5.0) {
        ratio = polynomial::<F>(sqrt::<F>(-minus_w) - constant::<F>(4.0), F::QUANTILE_TAIL);
    }
    ratio * select(upper == 0, -centre, centre)
}
