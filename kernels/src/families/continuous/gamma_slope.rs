//! The slope of a standard gamma value's logarithm in its shape `a`, at a fixed quantile. It is within 5e-4, relatively.
//!
//! At the value `x` it is the `g` that solves `(x - a) g = ln x - ψ(a) + x g'`.

use crate::families::prelude::*;

/// From here on, three terms of its expansion in `1 / a` serve every `x`.
const LARGE_SHAPE: f64 = 4.0;
/// Below this value, this many terms of its power series do.
const SMALL_VALUE: f64 = 2.5;
const TERMS: usize = 13;
/// Gauss and Laguerre's four points, with their weights.
const LAGUERRE: [(f64, f64); 4] = [
    (0.322_547_689_619_392_3, 0.603_154_104_341_633_3),
    (1.745_761_101_158_346_7, 0.357_418_692_437_799_95),
    (4.536_620_296_921_128, 0.038_887_908_515_005_41),
    (9.395_070_912_301_133, 0.000_539_294_705_561_329_5),
];

#[cube]
#[inline(always)]
pub(crate) fn ln_gamma_slope<F: Real>(shape: F, log: F) -> F {
    if shape >= constant::<F>(LARGE_SHAPE) {
        expansion::<F>(constant::<F>(1.0) / shape, log - ln::<F>(shape))
    } else {
        let x = exp::<F>(log);
        // The series is `Σ xⁿ (ψ(a + n + 1) - ln x) / (a (a + 1) ⋯ (a + n))`. Its last step leaves `ψ(a)`.
        let far = shape + constant::<F>(TERMS as f64);
        let rest =
            fma::<F>(constant::<F>(-1.0 / 12.0), constant::<F>(1.0) / far, constant::<F>(-0.5));
        let mut digamma = fma::<F>(rest, constant::<F>(1.0) / far, math::ln::<F>(far));
        let mut sum = constant::<F>(0.0);
        #[unroll]
        for step in 0..TERMS {
            let inverse =
                constant::<F>(1.0) / (shape + constant::<F>(comptime!((TERMS - 1 - step) as f64)));
            sum = fma::<F>(x, sum, digamma - log) * inverse;
            digamma -= inverse;
        }
        if x >= constant::<F>(SMALL_VALUE) {
            sum = upper_tail::<F>(shape, constant::<F>(1.0) / x, log - digamma);
        }
        least::<F>(sum, constant::<F>(1e37))
    }
}

/// The integral of the score times the density beyond `x`, over `x` times the density there.
#[cube]
#[inline(always)]
fn upper_tail<F: Real>(shape: F, inverse: F, score: F) -> F {
    let one = constant::<F>(1.0);
    let mut sum = constant::<F>(0.0);
    #[unroll]
    for point in 0..4usize {
        let rise =
            math::ln::<F>(fma::<F>(constant::<F>(comptime!(LAGUERRE[point].0)), inverse, one));
        let weight =
            math::exp::<F>((shape - one) * rise) * constant::<F>(comptime!(LAGUERRE[point].1));
        sum = fma::<F>(score + rise, weight, sum);
    }
    sum * inverse
}

/// At `s = ln(x / a)`. Each term is the last one's derivative in `s`, plus a term of `ln a - ψ(a)`, over `e^s - 1`.
#[cube]
#[inline(always)]
fn expansion<F: Real>(inverse: F, s: F) -> F {
    let (one, ratio, square) = (constant::<F>(1.0), exp::<F>(s), s * s);
    let over = one / (ratio - one);
    let first = s * over;
    let slope = fma::<F>(-ratio, first, one) * over;
    let second = (slope + constant::<F>(0.5)) * over;
    let bend = fma::<F>(slope, constant::<F>(2.0), first) * over;
    let third =
        fma::<F>(-ratio * over, fma::<F>(bend, one, second), constant::<F>(1.0 / 12.0)) * over;
    let far = fma::<F>(fma::<F>(third, inverse, second), inverse, first);

    // Near 0 those cancel. There each has the first as a factor.
    let even = fma::<F>(square, constant::<F>(-1.0 / 720.0), constant::<F>(1.0 / 12.0));
    let first = fma::<F>(fma::<F>(s, even, constant::<F>(-0.5)), s, one);
    let second = fma::<F>(square, constant::<F>(-1.0 / 180.0), constant::<F>(1.0 / 6.0));
    let third = fma::<F>(s, constant::<F>(1.0 / 120.0), constant::<F>(1.0 / 60.0));
    let near = first * fma::<F>(fma::<F>(third, inverse, second), inverse, one);
    select(square < constant::<F>(0.25), near, far) * inverse
}
