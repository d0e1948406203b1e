//! Logarithms, exponentials, sines and cosines.

use super::intrinsics::{convert, fma, from_bits, to_bits, wrapping_add};
use super::{Precision, Real};
use cubecl::prelude::*;
use std::f64::consts::LN_2;

/// The bits of √2, less one: the largest mantissa that the logarithm's polynomial covers.
const BELOW_SQRT_2: u32 = 0x3fb5_04f2;

/// `ln 2` in two parts, of which the first is short enough to multiply exactly.
const LN_2_HIGH: f64 = 0.693_359_375;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

/// A constant at the full precision of `F`.
#[cube]
#[inline(always)]
pub(crate) fn constant<F: Real>(#[comptime] value: f64) -> F {
    comptime!(F::rounded(value)).runtime()
}

/// The least normal number above 0. A shader may take a smaller one for 0.
pub(crate) const fn least_normal<F>() -> f64 {
    if size_of::<F>() == 4 { f32::MIN_POSITIVE as f64 } else { f64::MIN_POSITIVE }
}

pub(crate) const fn greatest<F>() -> f64 {
    if size_of::<F>() == 4 { f32::MAX as f64 } else { f64::MAX }
}

/// Horner's rule, highest power first.
#[cube]
#[inline(always)]
pub(crate) fn polynomial<F: Real>(x: F, #[comptime] coefficients: &'static [F]) -> F {
    let mut sum = comptime!(coefficients[0]).runtime();
    #[unroll]
    for i in 1..comptime!(coefficients.len()) {
        sum = fma::<F>(sum, x, comptime!(coefficients[i]).runtime());
    }
    sum
}

/// The `k` that brings `x * 2^(k - bits)` into [1/√2, √2), for `x` in (0, 2^bits].
#[cube]
#[inline(always)]
pub(crate) fn doublings(x: f32, #[comptime] bits: u32) -> u32 {
    (comptime!(BELOW_SQRT_2 + (bits << 23)) - to_bits(x)) >> 23
}

/// `-2 ln((1 + fraction) / 2^doublings)`, for `1 + fraction` in [1/√2, √2].
#[cube]
#[inline(always)]
pub(crate) fn minus_two_ln<F: Real>(fraction: F, doublings: F) -> F {
    let whole = doublings * constant::<F>(2.0 * LN_2);
    fma::<F>(fraction, polynomial::<F>(fraction, F::MINUS_TWO_LN), whole)
}

/// `word as i32`, for a word that has other uses. After a plain cast, CubeCL's SPIR-V takes the word itself for
/// signed. The two inversions give the cast a value of its own, and drivers remove them.
#[cube]
#[inline(always)]
pub(crate) fn signed(word: u32) -> i32 {
    ((word ^ u32::MAX) as i32) ^ -1i32
}

/// `2^exponent`, for an exponent in `f32`'s normal range.
#[cube]
#[inline(always)]
fn power_of_two<F: Real>(exponent: i32) -> F {
    convert::<f32, F>(from_bits(((exponent + 127) as u32) << 23))
}

/// `ln x`, for `x` in [2^-126, 2^126].
#[cube]
#[inline(always)]
pub(crate) fn ln<F: Real>(x: F) -> F {
    let exponent =
        (to_bits(convert::<F, f32>(x)) as i32 - BELOW_SQRT_2 as i32 - 1 + (1 << 23)) >> 23;
    let fraction = fma::<F>(x, power_of_two::<F>(-exponent), constant::<F>(-1.0));
    // Halving is exact, so it is harmless if a compiler fuses it with a sum.
    minus_two_ln::<F>(fraction, convert::<i32, F>(-exponent)) * constant::<F>(-0.5)
}

/// The arguments for which [`exp`] gives a normal number.
pub(crate) const fn exp_range<F>() -> (f64, f64) {
    if size_of::<F>() == 4 { (-87.0, 88.0) } else { (-698.0, 709.0) }
}

/// `x = k ln 2 + r`, as `2^k` and `e^r - 1`.
#[cube]
#[inline(always)]
fn exp_parts<F: Real>(x: F) -> (F, F) {
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
    let shifted = fma::<f32>(
        convert::<F, f32>(x),
        constant::<f32>(1.0 / LN_2),
        constant::<f32>(12_582_912.0),
    );
    let exponent = to_bits(shifted) as i32 - 0x4b40_0000;
    let whole = convert::<i32, F>(exponent);
    let rest = fma::<F>(whole, constant::<F>(-LN_2_HIGH), x);
    let rest = fma::<F>(whole, constant::<F>(-LN_2_LOW), rest);
    let scale = if comptime!(size_of::<F>() == 4) {
        power_of_two::<F>(exponent)
    } else {
        let eighth = power_of_two::<F>(exponent >> 3);
        let half = (eighth * eighth) * (eighth * eighth);
        half * half * power_of_two::<F>(exponent & 7)
    };
    (scale, rest * polynomial::<F>(rest, F::EXP_M1))
}

/// `e^x`, for `x` in [`exp_range`].
#[cube]
#[inline(always)]
pub(crate) fn exp<F: Real>(x: F) -> F {
    let (scale, rest) = exp_parts::<F>(x);
    fma::<F>(rest, scale, scale)
}

/// `e^x` for `x` in [-64, 0], in three instructions fewer than [`exp`] takes.
#[cube]
#[inline(always)]
pub(crate) fn moderate_decay(x: f32) -> f32 {
    let shifted = to_bits(fma::<f32>(x, constant::<f32>(1.0 / LN_2), 12_582_912.0f32));
    let rest = fma::<f32>((shifted as i32 - 0x4b40_0000) as f32, constant::<f32>(-LN_2), x);
    let digits =
        fma::<f32>(rest, polynomial::<f32>(rest, comptime!(<f32 as Precision>::EXP_M1)), 1.0f32);
    from_bits(wrapping_add(to_bits(digits), shifted << 23))
}

/// `e^x - 1`, for `x` in [`exp_range`].
#[cube]
#[inline(always)]
pub(crate) fn exp_m1<F: Real>(x: F) -> F {
    let (scale, rest) = exp_parts::<F>(x);
    fma::<F>(rest, scale, scale - constant::<F>(1.0))
}

/// `e^x` for any `x <= 0`, and 0 where that is no normal number.
#[cube]
#[inline(always)]
pub(crate) fn decay<F: Real>(x: F) -> F {
    let least = constant::<F>(comptime!(exp_range::<F>().0));
    select(x > least, exp::<F>(select(x > least, x, least)), constant::<F>(0.0))
}

/// `ln(1 + y)` less the terms of its series below `y^order`, for `y > -1`, without cancelling.
#[cube]
#[inline(always)]
pub(crate) fn ln_1p_rest<F: Real>(y: F, #[comptime] order: usize) -> F {
    // Each term is a quarter of the last or less where the series is used.
    let terms = comptime!(F::MANTISSA_DIGITS as usize / 2);
    let mut tail = constant::<F>(0.0);
    #[unroll]
    for step in 0..terms {
        tail = fma::<F>(tail, y, constant::<F>(comptime!(ln_1p_term(order + terms - 1 - step))));
    }
    let mut head = constant::<F>(1.0);
    let mut direct =
        ln::<F>(bounded::<F>(y + constant::<F>(1.0), constant::<F>(1e-37), constant::<F>(1e37)));
    #[unroll]
    for power in 1..order {
        head *= y;
        direct = fma::<F>(head, constant::<F>(comptime!(-ln_1p_term(power))), direct);
    }
    select(y * y < constant::<F>(0.0625), head * y * tail, direct)
}

#[inline(always)]
fn ln_1p_term(power: usize) -> f64 {
    (if power % 2 == 1 { 1.0 } else { -1.0 }) / power as f64
}

/// `x` moved into `[least, greatest]`. NaN gives `least`.
#[cube]
#[inline(always)]
pub(crate) fn bounded<F: Real>(x: F, least: F, greatest: F) -> F {
    let raised = select(x > least, x, least);
    select(raised < greatest, raised, greatest)
}

/// NaN is told by its bits, since shader compilers may assume that comparisons never meet one.
#[cube]
#[inline(always)]
pub(crate) fn is_number<F: Real>(x: F) -> bool {
    (to_bits(convert::<F, f32>(x)) & 0x7fff_ffff) <= 0x7f80_0000
}

/// Whether `x` is in `[least, greatest]`.
#[cube]
#[inline(always)]
pub(crate) fn is_within<F: Real>(x: F, #[comptime] least: f64, #[comptime] greatest: f64) -> bool {
    is_number::<F>(x) && x >= constant::<F>(least) && x <= constant::<F>(greatest)
}

/// Whether `x` is finite and above 0. An `f32` is told by its bits, so that a subnormal one counts everywhere.
#[cube]
#[inline(always)]
pub(crate) fn is_positive<F: Real>(x: F) -> bool {
    if comptime!(size_of::<F>() == 4) {
        let bits = to_bits(convert::<F, f32>(x));
        bits > 0 && bits < 0x7f80_0000
    } else {
        is_within::<F>(x, 0.0, f64::MAX) && x > constant::<F>(0.0)
    }
}

/// `sin(πx)` for `|x| <= 1/2`.
#[cube]
#[inline(always)]
pub(crate) fn sin_pi<F: Real>(x: F) -> F {
    x * polynomial::<F>(x * x, F::SIN_PI)
}

/// `cos(πx)` for `|x| <= 1/2`.
#[cube]
#[inline(always)]
pub(crate) fn cos_pi<F: Real>(x: F) -> F {
    polynomial::<F>(x * x, F::COS_PI)
}
