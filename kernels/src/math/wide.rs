//! 64-bit integers from 32-bit halves, since WGSL may have no others.

use super::intrinsics::{has_u64, wrapping_add, wrapping_mul};
use cubecl::prelude::*;

/// An unsigned 64-bit integer that every device can hold. Its arithmetic wraps.
#[derive(CubeType, CubeTypeMut, CubeLaunch, Clone, Copy, Debug, PartialEq, Eq)]
#[expand(derive(Clone, Copy))]
pub struct Wide {
    /// Bits 0 to 31.
    pub low: u32,
    /// Bits 32 to 63.
    pub high: u32,
}

#[cube]
impl Wide {
    /// `low + high * 2^32`.
    #[inline(always)]
    pub fn new(low: u32, high: u32) -> Wide {
        Wide { low, high }
    }

    /// Widens an index, whether the kernel's addresses have 32 bits or 64.
    #[inline(always)]
    pub fn from_index(index: usize) -> Wide {
        Wide::new(index as u32, ((index >> 16) >> 16) as u32)
    }

    /// In a kernel, widens an `i32` or an `i64` with its sign.
    pub(crate) fn from_signed<I: Int>(x: I) -> Wide {
        // On the CPU runtime, two shifts that add up to an `i32`'s width give 0.
        let high = u32::cast_from((x >> I::new(16)) >> I::new(16));
        Wide::new(u32::cast_from(x), select(x < I::new(0) && high == 0, u32::MAX, high))
    }

    /// The whole product of two words.
    #[inline(always)]
    pub fn product(a: u32, b: u32) -> Wide {
        let native = has_u64();
        if comptime!(native) {
            let whole = a as u64 * b as u64;
            Wide::new(whole as u32, (whole >> 32) as u32)
        } else {
            product_in_halves(a, b)
        }
    }

    /// The wrapping sum.
    #[inline(always)]
    pub fn plus(self, other: Wide) -> Wide {
        let low = wrapping_add(self.low, other.low);
        let carry = (low < other.low) as u32;
        Wide::new(low, wrapping_add(wrapping_add(self.high, other.high), carry))
    }

    /// `self + a * b`, for a sum below 2^64. It is one instruction where there are 64-bit integers.
    #[inline(always)]
    pub(crate) fn plus_product(self, a: u32, b: u32) -> Wide {
        let native = has_u64();
        if comptime!(native) {
            let whole = a as u64 * b as u64 + (((self.high as u64) << 32) | self.low as u64);
            Wide::new(whole as u32, (whole >> 32) as u32)
        } else {
            self.plus(product_in_halves(a, b))
        }
    }

    /// The wrapping product.
    #[inline(always)]
    pub fn times(self, other: Wide) -> Wide {
        let product = Wide::product(self.low, other.low);
        let cross =
            wrapping_add(wrapping_mul(self.low, other.high), wrapping_mul(self.high, other.low));
        Wide::new(product.low, wrapping_add(product.high, cross))
    }

    /// Shifts right by fewer than 32 bits.
    #[inline(always)]
    pub(crate) fn shifted_right(self, #[comptime] bits: u32) -> Wide {
        let carried = (self.high << 1) << comptime!(31 - bits);
        Wide::new((self.low >> bits) | carried, self.high >> bits)
    }

    /// Shifts left by fewer than 32 bits.
    #[inline(always)]
    pub(crate) fn shifted_left(self, #[comptime] bits: u32) -> Wide {
        let carried = (self.low >> 1) >> comptime!(31 - bits);
        Wide::new(self.low << bits, (self.high << bits) | carried)
    }

    #[inline(always)]
    pub(crate) fn constant(#[comptime] value: u64) -> Wide {
        Wide::new(comptime!(value as u32), comptime!((value >> 32) as u32))
    }
}

/// [`Wide::product`] on a device without 64-bit integers. Tests run it on every device.
#[cube]
#[inline(always)]
pub fn product_in_halves(a: u32, b: u32) -> Wide {
    // Not `mul_hi`: CubeCL takes the high word of a product with a constant 1 to be the other factor.
    let (a_low, a_high, b_low, b_high) = (a & 0xffff, a >> 16, b & 0xffff, b >> 16);
    let first = a_high * b_low + ((a_low * b_low) >> 16);
    let second = a_low * b_high + (first & 0xffff);
    Wide::new(wrapping_mul(a, b), a_high * b_high + (first >> 16) + (second >> 16))
}

impl Wide {
    /// This number as a kernel argument.
    pub fn arg(self) -> WideLaunch {
        WideLaunch::new(self.low, self.high)
    }
}

impl From<u64> for Wide {
    #[inline(always)]
    fn from(value: u64) -> Self {
        Self::new(value as u32, (value >> 32) as u32)
    }
}

impl From<Wide> for u64 {
    #[inline(always)]
    fn from(value: Wide) -> Self {
        (u64::from(value.high) << 32) | u64::from(value.low)
    }
}
