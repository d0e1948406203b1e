//! The `f32` logarithm, sine and cosine of PyTorch's AVX2 normals.
//!
//! The coefficients are from Stephen Moshier's Cephes library. The sums are fused as in PyTorch's x86-64
//! Linux build, since the last bit depends on that.

#![allow(clippy::excessive_precision)] // The published digits.

use crate::math::polynomial;
use std::f32::consts::FRAC_1_SQRT_2;

const LN: &[f32] = &[
    7.037_683_629_2e-2,
    -1.151_461_031_0e-1,
    1.167_699_874_0e-1,
    -1.242_014_084_6e-1,
    1.424_932_278_7e-1,
    -1.666_805_766_5e-1,
    2.000_071_476_5e-1,
    -2.499_999_399_3e-1,
    3.333_333_117_4e-1,
];
const SIN: &[f32] = &[-1.951_529_589_1e-4, 8.332_160_873_6e-3, -1.666_665_461_1e-1];
const COS: &[f32] =
    &[2.443_315_711_809_948e-5, -1.388_731_625_493_765e-3, 4.166_664_568_298_827e-2];

/// Constants in parts that multiply exactly, the largest first.
const LN_2: [f32; 2] = [0.693_359_375, -2.121_944_40e-4];
const EIGHTH_TURN: [f32; 3] =
    [0.785_156_25, 2.418_756_484_985_351_562_5e-4, 3.774_894_977_445_941e-8];

/// For a positive normal number.
#[inline(always)]
pub(super) fn ln(x: f32) -> f32 {
    let mantissa = f32::from_bits((x.to_bits() & 0x7f_ffff) | 0.5f32.to_bits());
    let small = mantissa < FRAC_1_SQRT_2;
    let exponent = ((x.to_bits() >> 23) as i32 - 126 - i32::from(small)) as f32;
    let t = (mantissa - 1.0) + if small { mantissa } else { 0.0 };
    let square = t * t;
    let rest = (polynomial(t, LN) * t).mul_add(square, exponent * LN_2[1]);
    exponent.mul_add(LN_2[0], t + square.mul_add(-0.5, rest))
}

/// For an angle in [0, 2π].
#[inline(always)]
pub(super) fn sin_cos(angle: f32) -> (f32, f32) {
    const WHOLE: f32 = (1 << 23) as f32;
    // A cast would be slower, since it saturates. Adding 2^23 leaves the integer in the low bits.
    let begun = ((angle * (4.0 / std::f64::consts::PI) as f32).floor() + WHOLE).to_bits() & 15;
    let eighths = (begun + 1) & !1;
    let back = -(eighths as i32 as f32);
    let [first, second, third] = EIGHTH_TURN;
    let t = back.mul_add(third, back.mul_add(second, back.mul_add(first, angle)));
    let square = t * t;
    let sin = (polynomial(square, SIN) * square).mul_add(t, t);
    let cos = (polynomial(square, COS) * square).mul_add(square, square * -0.5) + 1.0;
    let (sin, cos) = if eighths & 2 == 0 { (sin, cos) } else { (cos, sin) };
    let signed = |x: f32, eighths: u32| f32::from_bits(x.to_bits() ^ ((eighths & 4) << 29));
    (signed(sin, eighths), signed(cos, eighths + 2))
}
