//! The autocovariance of fractional Gaussian noise.

use crate::math::{
    Real, constant, exp,
    intrinsics::{convert, fma},
    ln,
};
use cubecl::prelude::*;

/// `γ(lag) = (|lag + 1|^2H - 2 |lag|^2H + |lag - 1|^2H) / 2`, for unit steps.
///
/// That formula cancels, even in `f64`. From lag 2 on this sums its series
/// `lag^2H * Σ binomial(2H, 2j) lag^-2j`, whose terms share a sign and fall fourfold or faster.
#[cube]
#[inline(always)]
pub fn fgn_autocovariance<F: Real>(hurst: F, lag: u32) -> F {
    let one = constant::<F>(1.0);
    let power = hurst + hurst;
    let base = convert::<u32, F>(select(lag < 2, 2u32, lag));
    let inverse_square = one / (base * base);

    let terms = comptime!(F::MANTISSA_DIGITS as usize / 2 - 2);
    let mut series = constant::<F>(1.0);
    #[unroll]
    for step in 0..terms {
        let order = comptime!(2.0 * (terms - step) as f64);
        let falling = (power - constant::<F>(order)) * (power - constant::<F>(order + 1.0));
        let ratio = falling * constant::<F>(1.0 / ((order + 1.0) * (order + 2.0)));
        series = fma::<F>(ratio * inverse_square, series, one);
    }

    // One exponential serves both: 2^(2H - 1) at lag 1, and lag^(2H - 2) beyond.
    let decay = exp::<F>((power - select(lag < 2, one, constant::<F>(2.0))) * ln::<F>(base));
    let far = hurst * (power - one) * decay * series;
    select(lag == 0, one, select(lag == 1, decay - one, far))
}
