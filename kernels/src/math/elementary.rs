//! Logarithms, exponentials, sines and cosines.

use super::Real;
use crate::intrinsics::{convert, fma, from_bits, to_bits};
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
    minus_two_ln::<F>(fraction, convert::<i32, F>(-exponent)) * constant::<F>(-0.5)
}

/// `e^x`, for `|x| <= 87`.
#[cube]
#[inline(always)]
pub(crate) fn exp<F: Real>(x: F) -> F {
    // The offset makes the conversion, which truncates, round to nearest.
    let exponent =
        convert::<F, i32>(fma::<F>(x, constant::<F>(1.0 / LN_2), constant::<F>(256.5))) - 256;
    let whole = convert::<i32, F>(exponent);
    let rest =
        fma::<F>(whole, constant::<F>(-LN_2_LOW), fma::<F>(whole, constant::<F>(-LN_2_HIGH), x));
    let scale = power_of_two::<F>(exponent);
    fma::<F>(rest * polynomial::<F>(rest, F::EXP_M1), scale, scale)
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
