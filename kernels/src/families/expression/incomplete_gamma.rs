//! The distribution function of a standard gamma value.

use super::{
    Expr, Op,
    special::{LN_ROOT_TAU, deviance},
};
use crate::{
    families::formula::support::size,
    math::{Real, constant},
};
use cubecl::prelude::*;

/// The longest loop, just below [`LARGE_SHAPE`], takes about 300.
const MOST_TERMS: u32 = 400;
/// From here on Temme's expansion (1979) is exact to rounding, in `f32` and in `f64`.
const LARGE_SHAPE: [f64; 2] = [100.0, 1000.0];
/// The Taylor series in η of its first three coefficients, highest power first (DLMF 8.12.12).
const TEMME: [&[f64]; 3] = [
    &[
        163_879.0 / 197_522_841_600.0,
        -281.0 / 151_559_100.0,
        -571.0 / 261_273_600.0,
        1.0 / 25_515.0,
        -139.0 / 777_600.0,
        1.0 / 2835.0,
        1.0 / 864.0,
        -2.0 / 135.0,
        1.0 / 12.0,
        -1.0 / 3.0,
    ],
    &[-1.0 / 2_488_320.0, 1.0 / 4860.0, -77.0 / 77_760.0, 1.0 / 378.0, -1.0 / 288.0, -1.0 / 540.0],
    &[1.0 / 1296.0, -139.0 / 51_840.0, 25.0 / 6048.0],
];

/// The chance below `y`, or from `shape + 1` on that above it, over `y` times the density there. The first is a power
/// series, and the second Legendre's continued fraction by Lentz's method.
#[cube]
pub(super) fn gamma_series<F: Real>(shape: F, y: F) -> F {
    let (one, epsilon) =
        (constant::<F>(1.0), constant::<F>(comptime!(0.5f64.powi(F::MANTISSA_DIGITS as i32 - 1))));
    let below = y < shape + one;
    let mut divisor = select(below, shape, y + one - shape);
    let mut last = one / divisor;
    let mut total = last;
    let mut ratio = constant::<F>(1e30);
    let mut number = one;
    for _ in 0..MOST_TERMS {
        if below {
            last *= y / (shape + number);
            total += last;
            if last <= total * epsilon * constant::<F>(0.125) {
                break;
            }
        } else {
            let numerator = number * (shape - number);
            divisor += constant::<F>(2.0);
            last = one / (numerator * last + divisor);
            ratio = divisor + numerator / ratio;
            total *= last * ratio;
            if size::<F>(last * ratio - one) <= epsilon {
                break;
            }
        }
        number += one;
    }
    total
}

/// At `y = shape + excess`, which is finite and above 0. The slope in the shape is within 1e-3, relatively.
pub(crate) fn gamma_cdf<'a>(shape: Expr<'a>, y: Expr<'a>, excess: Expr<'a>) -> Expr<'a> {
    let fall = deviance(shape, excess, y.ln_over(shape));
    let height = (0.5 * shape.ln() - LN_ROOT_TAU - shape.stirling() - fall).exp();
    let large = shape.at_least(shape.by_precision(LARGE_SHAPE));
    let tail = height
        * large.select(1.0, shape).primitive(Op::GammaSeries, large.select(1.0, y.min(1e30)));
    let by_series = y.below(shape + 1.0).select(tail, 1.0 - tail);

    let distance = excess.below(0.0).select(-1.0, 1.0) * (2.0 * fall).sqrt();
    let eta = (distance / shape.sqrt()).max(-1.0).min(1.0);
    let [first, second, third] = TEMME.map(|series| eta.polynomial(series));
    let skew = (first + (second + third / shape) / shape) / shape.sqrt();
    let by_expansion = distance.normal_cdf() - (-fall - LN_ROOT_TAU).exp() * skew;

    let in_shape = -height * shape.primitive(Op::GammaSlope, y.ln());
    large
        .select(by_expansion, by_series)
        .held()
        .with_slope(y, height / y)
        .with_slope(shape, in_shape)
}
