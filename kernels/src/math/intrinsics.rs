//! Operations that the host and a kernel spell differently.
//!
//! In a kernel, `name(..)` resolves to `name::expand`. The glob import below brings in those
//! modules, and the host functions shadow only the functions of the same name.

use super::{Real, Value};
pub(crate) use device::*;

mod device {
    use crate::math::{Real, Value};
    use cubecl::prelude::{self as native, *};

    #[cube]
    pub fn wrapping_add(a: u32, b: u32) -> u32 {
        a + b
    }

    #[cube]
    pub fn wrapping_mul(a: u32, b: u32) -> u32 {
        a * b
    }

    #[cube]
    pub fn mul_hi(a: u32, b: u32) -> u32 {
        u32::mul_hi(a, b)
    }

    #[cube]
    pub fn has_u64() -> comptime_type!(bool) {
        intrinsic!(|scope| {
            cubecl::frontend::comptime::device_properties::expand(scope)
                .supports_type(u64::elem_type_native())
        })
    }

    #[cube]
    pub fn negated_if_odd<F: Real>(x: F, word: u32) -> F {
        if comptime!(size_of::<F>() == 4) {
            F::reinterpret(u32::reinterpret(x) + (word << 31))
        } else {
            select((word & 1) == 0, x, -x)
        }
    }

    #[cube]
    pub fn leading_zeros(x: u32) -> u32 {
        u32::leading_zeros(x)
    }

    #[cube]
    pub fn to_bits(x: f32) -> u32 {
        u32::reinterpret(x)
    }

    #[cube]
    pub fn from_bits(bits: u32) -> f32 {
        f32::reinterpret(bits)
    }

    #[cube]
    pub fn fma<F: Real>(a: F, b: F, c: F) -> F {
        native::fma(a, b, c)
    }

    #[cube]
    pub fn sqrt<F: Real>(x: F) -> F {
        F::sqrt(x)
    }

    #[cube]
    pub fn floor<F: Real>(x: F) -> F {
        F::floor(x)
    }

    #[cube]
    pub fn moderate_sqrt(x: f32) -> f32 {
        intrinsic!(|scope| {
            #[cfg(feature = "cuda")]
            if let Some(inverse) = crate::math::cuda_root::approximate_inverse(scope, x) {
                return refined_sqrt::expand(scope, x, inverse);
            }
            sqrt::expand::<f32>(scope, x)
        })
    }

    /// One Newton step. It is what CUDA's exact root does, less the branch for extreme arguments.
    #[cfg(feature = "cuda")]
    #[cube]
    fn refined_sqrt(x: f32, inverse: f32) -> f32 {
        let root = x * inverse;
        native::fma(native::fma(-root, root, x), inverse * 0.5, root)
    }

    #[cube]
    pub fn whole_part(x: f32) -> i32 {
        x as i32
    }

    #[cube]
    pub fn convert<S: Value, T: Value>(x: S) -> T {
        T::cast_from(x)
    }
}

#[inline(always)]
pub(crate) fn wrapping_add(a: u32, b: u32) -> u32 {
    a.wrapping_add(b)
}

#[inline(always)]
pub(crate) fn wrapping_mul(a: u32, b: u32) -> u32 {
    a.wrapping_mul(b)
}

#[inline(always)]
pub(crate) fn mul_hi(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

#[inline(always)]
pub(crate) fn has_u64() -> bool {
    true
}

#[inline(always)]
pub(crate) fn negated_if_odd<F: Real>(x: F, word: u32) -> F {
    if word & 1 == 0 { x } else { -x }
}

#[inline(always)]
pub(crate) fn leading_zeros(x: u32) -> u32 {
    x.leading_zeros()
}

#[inline(always)]
pub(crate) fn to_bits(x: f32) -> u32 {
    x.to_bits()
}

#[inline(always)]
pub(crate) fn from_bits(bits: u32) -> f32 {
    f32::from_bits(bits)
}

/// `a * b + c`, rounded once. GPU compilers fuse a plain product that feeds a sum and the host
/// does not, so shared code never writes one.
#[inline(always)]
pub(crate) fn fma<F: Real>(a: F, b: F, c: F) -> F {
    a.host_fma(b, c)
}

#[inline(always)]
pub(crate) fn sqrt<F: Real>(x: F) -> F {
    x.host_sqrt()
}

#[inline(always)]
pub(crate) fn floor<F: Real>(x: F) -> F {
    convert(convert::<F, f64>(x).floor())
}

/// The correctly rounded root of `x` in [2^-35, 128), which is all that a normal's radius needs.
#[inline(always)]
pub(crate) fn moderate_sqrt(x: f32) -> f32 {
    x.sqrt()
}

/// `x as i32`, for `x` within ±2^30. Rust's cast saturates, which keeps a loop out of AVX2's vectors.
#[inline(always)]
pub(crate) fn whole_part(x: f32) -> i32 {
    const MOST: f32 = (1 << 30) as f32;
    // SAFETY: `bounded` gives a number in its range, even for NaN, and an `i32` holds that range.
    unsafe { super::bounded(x, -MOST, MOST).to_int_unchecked() }
}

/// `x as T`, which Rust does not allow between generic types.
#[inline(always)]
pub(crate) fn convert<S: Value, T: Value>(x: S) -> T {
    x.host_convert()
}
