//! The conversion of computed values to their stored type, on a device.

use crate::math::{
    constant,
    intrinsics::{from_bits, to_bits},
};
use cubecl::{ir::FloatKind, prelude::*};

/// Rounds to nearest, ties to even.
#[cube]
pub fn stored<V: Numeric, O: Numeric, N: Size>(values: Vector<V, N>) -> Vector<O, N> {
    let by_hand = rounded_by_hand::<O>();
    if comptime!(by_hand == Some(FloatKind::BF16)) {
        let floats = Vector::<f32, N>::cast_from(values);
        let bits = Vector::<u32, N>::reinterpret(floats);
        let sixteen = Vector::new(16u32);
        let rounded =
            (bits + Vector::new(0x7fffu32) + ((bits >> sixteen) & Vector::new(1u32))) >> sixteen;
        let halves = select_many(floats.equal(&floats), rounded, Vector::new(0x7fc0u32));
        Vector::<O, N>::reinterpret(Vector::<u16, N>::cast_from(halves))
    } else if comptime!(by_hand == Some(FloatKind::F16)) {
        let mut floats = Vector::<f32, N>::cast_from(values);
        #[unroll]
        for lane in 0..N::value() {
            let exact = nearest_f16(floats.extract(lane));
            floats.insert(lane, exact);
        }
        Vector::<O, N>::cast_from(floats)
    } else {
        Vector::<O, N>::cast_from(values)
    }
}

#[cube]
pub fn stored_scalar<V: Numeric, O: Numeric>(value: V) -> O {
    stored::<V, O, Const<1>>(Vector::new(value)).extract(0usize)
}

/// `O`, if the device's own conversion to it cannot be trusted. On a CPU without bf16 instructions, LLVM
/// calls a library function that the runtime may not find. A shader's driver may truncate to f16.
#[cube]
#[allow(clippy::extra_unused_type_parameters)] // Used in the expansion.
fn rounded_by_hand<O: Numeric>() -> comptime_type!(Option<FloatKind>) {
    intrinsic!(|scope| {
        let hardware = cubecl::frontend::comptime::hardware_properties::expand(scope);
        // Only CUDA and ROCm count their multiprocessors.
        let untrusted = match (hardware.num_cpu_cores, hardware.num_streaming_multiprocessors) {
            (Some(_), _) => Some(FloatKind::BF16),
            (None, None) => Some(FloatKind::F16),
            (None, Some(_)) => None,
        };
        untrusted.filter(|&kind| O::elem_type(scope) == ElemType::Float(kind))
    })
}

/// The f16 value nearest to `x`, ties to even, which any conversion then leaves as it is.
#[cube]
fn nearest_f16(x: f32) -> f32 {
    let size = to_bits(x) & 0x7fff_ffff;
    let normal = (size + 0xfff + ((size >> 13) & 1)) & 0xffff_e000;
    let normal = select(normal >= 0x4780_0000, 0x7f80_0000u32, normal);

    // Below 2^-14, values are multiples of 2^-24.
    let exponent = size >> 23;
    let shift = 126 - select(exponent < 101, 101u32, select(exponent > 112, 112u32, exponent));
    let digits = (size & 0x7f_ffff) | 0x80_0000;
    let steps = (digits + (1u32 << (shift - 1)) - 1 + ((digits >> shift) & 1)) >> shift;
    let small = to_bits(steps as f32 * constant::<f32>(0.5f64.powi(24)));

    let rounded = select(size > 0x7f80_0000, size, select(exponent > 112, normal, small));
    from_bits(rounded | (to_bits(x) & 0x8000_0000))
}

#[cfg(test)]
mod tests {
    use super::*;
    use half::f16;

    #[test]
    fn rounding_by_hand_equals_ieee_rounding_around_every_f16_value_and_tie() {
        // Every tie and every f16 value is a multiple of 2^12 in an f32's bits.
        for multiple in (0..=u32::MAX).step_by(1 << 12) {
            for x in [multiple.wrapping_sub(1), multiple, multiple + 1].map(f32::from_bits) {
                let (ours, exact) = (nearest_f16(x), f16::from_f32(x).to_f32());
                assert!(
                    ours.to_bits() == exact.to_bits() || (ours.is_nan() && x.is_nan()),
                    "{x:e}"
                );
            }
        }
    }
}
