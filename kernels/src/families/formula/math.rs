//! Functions that give the same bits on the host and in a kernel, unlike those of `std` and CubeCL.
//!
//! `+`, `-`, `*`, `/`, comparisons and `select` do too, with one exception: a GPU fuses `a * b + c` and the
//! host does not, so write [`fma()`].

use crate::math::{self, Real, bounded, exp_range, greatest, intrinsics, least_normal};
use cubecl::prelude::*;
use std::f64::consts::LN_2;

/// A constant, at the full precision of `F`.
#[cube]
#[inline(always)]
pub fn constant<F: Real>(#[comptime] value: f64) -> F {
    math::constant::<F>(value)
}

/// `a * b + c`, rounded once.
#[cube]
#[inline(always)]
pub fn fma<F: Real>(a: F, b: F, c: F) -> F {
    intrinsics::fma::<F>(a, b, c)
}

/// The square root.
#[cube]
#[inline(always)]
pub fn sqrt<F: Real>(x: F) -> F {
    intrinsics::sqrt::<F>(x)
}

/// `ln x`, with `x` held to the normal numbers above 0.
#[cube]
#[inline(always)]
pub fn ln<F: Real>(x: F) -> F {
    let mut x = bounded::<F>(
        x,
        constant::<F>(comptime!(least_normal::<F>())),
        constant::<F>(comptime!(greatest::<F>())),
    );
    let mut taken = constant::<F>(0.0);
    // The polynomial's range is a little less than that of `f32`. Powers of two bring `x` into it.
    #[unroll]
    for step in 0..comptime!(if size_of::<F>() == 4 { 1usize } else { 4usize }) {
        let bits = comptime!(if size_of::<F>() == 4 { 64i32 } else { 512i32 >> step });
        let (up, down) = (constant::<F>(2f64.powi(bits)), constant::<F>(0.5f64.powi(bits)));
        let large = x > constant::<F>(2f64.powi(bits.max(126)));
        let small = comptime!(size_of::<F>() == 8).runtime()
            && x < constant::<F>(0.5f64.powi(bits.max(126)));
        let size = constant::<F>(LN_2 * bits as f64);
        taken += select(large, size, select(small, -size, constant::<F>(0.0)));
        x *= select(large, down, select(small, up, constant::<F>(1.0)));
    }
    fma::<F>(math::ln::<F>(x), constant::<F>(1.0), taken)
}

/// `ln(1 + x)`, accurate near 0.
#[cube]
#[inline(always)]
pub fn ln_1p<F: Real>(x: F) -> F {
    let near = bounded::<F>(x, constant::<F>(-0.25), constant::<F>(0.25));
    select(
        near == x,
        fma::<F>(math::ln_1p_rest::<F>(near, 2usize), constant::<F>(1.0), near),
        ln::<F>(x + constant::<F>(1.0)),
    )
}

#[cube]
#[inline(always)]
fn held<F: Real>(x: F) -> F {
    bounded::<F>(
        x,
        constant::<F>(comptime!(exp_range::<F>().0)),
        constant::<F>(comptime!(exp_range::<F>().1)),
    )
}

/// `e^x`. It is 0 below `x` = -87 and stops growing at 88, or at -698 and 709 in `f64`.
#[cube]
#[inline(always)]
pub fn exp<F: Real>(x: F) -> F {
    let within = held::<F>(x);
    select(x < within, constant::<F>(0.0), math::exp::<F>(within))
}

/// `e^x - 1`, accurate near 0. It stops growing where [`exp()`] does.
#[cube]
#[inline(always)]
pub fn exp_m1<F: Real>(x: F) -> F {
    math::exp_m1::<F>(held::<F>(x))
}

/// `x^power`, for `x` above 0, as `exp(power * ln(x))`.
#[cube]
#[inline(always)]
pub fn pow<F: Real>(x: F, power: F) -> F {
    exp::<F>(power * ln::<F>(x))
}

/// `sin(πx)`, for `|x|` below 2^22.
#[cube]
#[inline(always)]
pub fn sin_pi<F: Real>(x: F) -> F {
    let (whole, rest) = half_turns::<F>(x);
    intrinsics::negated_if_odd::<F>(
        math::sin_pi::<F>(rest),
        whole ^ (x < constant::<F>(0.0)) as u32,
    )
}

/// `cos(πx)`, for `|x|` below 2^22.
#[cube]
#[inline(always)]
pub fn cos_pi<F: Real>(x: F) -> F {
    let (whole, rest) = half_turns::<F>(x);
    intrinsics::negated_if_odd::<F>(math::cos_pi::<F>(rest), whole)
}

/// The whole number nearest to the size of `x`, and what is left: the polynomials hold within 1/2 of zero.
///
/// On CUDA an `i32` that is also cast to `u32` converts as unsigned, so it must not be negative.
#[cube]
#[inline(always)]
fn half_turns<F: Real>(x: F) -> (u32, F) {
    let size = select(x < constant::<F>(0.0), -x, x);
    let whole =
        intrinsics::whole_part(fma::<f32>(intrinsics::convert::<F, f32>(size), 1.0f32, 0.5f32));
    (whole as u32, fma::<F>(size, constant::<F>(1.0), -intrinsics::convert::<i32, F>(whole)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::PI;

    #[test]
    fn logarithms_hold_over_all_normal_numbers() {
        for x in (-1022..1024).map(|exponent| 1.37 * 2f64.powi(exponent)) {
            assert!((ln(x) / x.ln() - 1.0).abs() < 1e-15, "{x:e}");
            let narrow = x as f32;
            assert!(!narrow.is_normal() || (ln(narrow) / narrow.ln() - 1.0).abs() < 4e-7, "{x:e}");
        }
    }

    #[test]
    fn sines_and_cosines_hold_over_many_turns() {
        for x in (-900..900).map(|step| f64::from(step) / 64.0) {
            let errors = [sin_pi(x) - (PI * x).sin(), cos_pi(x) - (PI * x).cos()];
            assert!(errors.iter().all(|error| error.abs() < 1e-13), "{x}");
        }
    }
}
