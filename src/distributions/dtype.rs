//! What each dtype can hold.

use crate::{Error, Result, error::require};
use burn::tensor::DType;
use half::{bf16, f16};
use std::ops::RangeInclusive;

/// The largest finite value of a float dtype.
pub(crate) fn float_max(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::MAX.into(),
        DType::BF16 => bf16::MAX.into(),
        DType::F64 => f64::MAX,
        _ => f32::MAX.into(),
    }
}

/// The least normal number above 0 of a float dtype. Its reciprocal is finite.
pub(super) fn least_normal(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::MIN_POSITIVE.into(),
        DType::F64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    }
}

/// The least value above 0 that every device stores in a float dtype. A shader may take a subnormal `f32` for 0.
pub(super) fn least_positive(dtype: DType) -> f64 {
    if dtype == DType::F16 { f16::MIN_POSITIVE_SUBNORMAL.into() } else { least_normal(dtype) }
}

/// The outermost values of a float dtype in (0, 1) at which `ln x`, `ln(1 - x)` and their derivatives are finite.
pub(crate) fn inside_unit(dtype: DType) -> [f64; 2] {
    let invertible = round_up((1.0 / float_max(dtype)).next_up(), dtype);
    [least_positive(dtype).max(invertible), round_down(1f64.next_down(), dtype)]
}

pub(crate) fn within_float(name: &'static str, value: f64, dtype: DType) -> Result<f64> {
    let max = float_max(dtype);
    require(name, value, value.abs() <= max, format_args!("within ±{max:e} for {dtype:?}"))
}

/// Refuses a location and a scale unless the dtype holds `reach` scales on both sides.
pub(crate) fn check_reach(
    (location_name, location): (&'static str, f64),
    (name, scale): (&'static str, f64),
    reach: f64,
    dtype: DType,
) -> Result<()> {
    let most = (float_max(dtype) - within_float(location_name, location, dtype)?.abs()) / reach;
    let fits =
        format_args!("at most {most:e}, for {dtype:?} to hold the tails around {location:?}");
    require(name, scale, scale <= most, fits).map(drop)
}

/// The least value of the dtype that is not below `x`, for `x` within its range.
pub(crate) fn round_up(x: f64, dtype: DType) -> f64 {
    let (digits, least_exponent) = match dtype {
        DType::F64 => return x,
        DType::F16 => (f16::MANTISSA_DIGITS, f16::MIN_EXP),
        DType::BF16 => (bf16::MANTISSA_DIGITS, bf16::MIN_EXP),
        _ => (f32::MANTISSA_DIGITS, f32::MIN_EXP),
    };
    let exponent = ((x.abs().to_bits() >> 52) as i32 - 1022).max(least_exponent);
    let spacing = 2f64.powi(exponent - digits as i32);
    // Adding zero turns the -0 of a small negative number into 0.
    (x / spacing).ceil() * spacing + 0.0
}

/// The greatest value of the dtype that is not above `x`.
pub(crate) fn round_down(x: f64, dtype: DType) -> f64 {
    0.0 - round_up(-x, dtype)
}

/// Classes need a sign, since -1 stands for none.
pub(crate) fn check_classes(dtype: DType) -> Result<()> {
    match dtype {
        DType::I32 | DType::I64 => Ok(()),
        _ => Err(Error::unsupported(dtype, "classes, which are I32 or I64")),
    }
}

pub(crate) fn int_range(dtype: DType) -> RangeInclusive<i128> {
    let values = 1i128 << (8 * dtype.size());
    if dtype.is_uint() { 0..=values - 1 } else { -values / 2..=values / 2 - 1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_finds_the_neighbours_of_every_half_precision_gap() {
        let halves = (0..f16::MAX.to_bits())
            .map(|bits| (DType::F16, [bits, bits + 1].map(|b| f16::from_bits(b).into())));
        let brains = (0..bf16::MAX.to_bits())
            .map(|bits| (DType::BF16, [bits, bits + 1].map(|b| bf16::from_bits(b).into())));
        for (dtype, [below, above]) in halves.chain(brains) {
            let (below, above): (f64, f64) = (below, above);
            for x in [below.next_up(), above.next_down()] {
                assert_eq!((round_down(x, dtype), round_up(x, dtype)), (below, above));
                assert_eq!((round_up(-x, dtype), round_down(-x, dtype)), (-below, -above));
            }
            assert_eq!((round_down(above, dtype), round_up(above, dtype)), (above, above));
        }
    }
}
