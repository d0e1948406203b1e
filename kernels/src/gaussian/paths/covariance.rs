//! The autocovariance of fractional Gaussian noise.

use crate::math::{
    Real, constant, exp,
    intrinsics::{convert, fma},
    ln, vectorised,
};
use cubecl::prelude::*;

/// `γ(lag) = (|lag + 1|^2H - 2 |lag|^2H + |lag - 1|^2H) / 2`, for unit steps.
///
/// That formula cancels, even in `f64`. From lag 2 on this sums its series
/// `lag^2H * Σ binomial(2H, 2j) lag^-2j`, whose terms share a sign and fall fourfold or faster.
#[cube]
#[inline(always)]
pub fn fgn_autocovariance<F: Real>(hurst: F, lag: u32) -> F {
    let inverse_square = inverse_square::<F>(lag);
    let terms = comptime!(terms::<F>());
    let mut series = constant::<F>(1.0);
    #[unroll]
    for step in 0..terms {
        series = with_term::<F>(series, hurst, inverse_square, comptime!(terms - step));
    }
    from_series::<F>(series, hurst, lag)
}

/// The derivative of [`fgn_autocovariance`] in `hurst`.
#[cube]
pub(super) fn fgn_autocovariance_slope<F: Real>(hurst: F, lag: u32) -> F {
    let (one, two, power) = (constant::<F>(1.0), constant::<F>(2.0), hurst + hurst);
    let (inverse_square, terms) = (inverse_square::<F>(lag), comptime!(terms::<F>() + 1));
    let mut series = constant::<F>(1.0);
    let mut slope = constant::<F>(0.0);
    #[unroll]
    for step in 0..terms {
        let order = comptime!(2.0 * (terms - step) as f64);
        let (first, second) = (power - constant::<F>(order), power - constant::<F>(order + 1.0));
        let factor = inverse_square * constant::<F>(1.0 / ((order + 1.0) * (order + 2.0)));
        slope = factor * fma::<F>(first * second, slope, two * (first + second) * series);
        series = fma::<F>(factor * first * second, series, one);
    }
    let ln_base = ln::<F>(base::<F>(lag));
    let decay = exp::<F>((power - select(lag < 2, one, two)) * ln_base);
    let far = (two * power - one) * series
        + hurst * (power - one) * fma::<F>(two * ln_base, series, slope);
    select(lag == 0, constant::<F>(0.0), decay * select(lag == 1, two * ln_base, far))
}

/// [`fgn_autocovariance`] at lags `0..=last`. The series has too many terms to unroll, so the lags are its
/// inner loop, which fills vectors.
pub(super) fn fgn_lags(hurst: f64, last: usize) -> Vec<f64> {
    const TILE: usize = 64;
    let mut lags = vec![1.0; (last + 1).next_multiple_of(TILE)];
    vectorised(
        #[inline(always)]
        || {
            for (number, series) in lags.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
                let lag = |at: usize| (number * TILE + at) as u32;
                let mut inverse_squares = [0.0; TILE];
                for at in 0..TILE {
                    inverse_squares[at] = inverse_square(lag(at));
                }
                for term in (1..terms::<f64>() + 1).rev() {
                    for at in 0..TILE {
                        series[at] = with_term(series[at], hurst, inverse_squares[at], term);
                    }
                }
                for at in 0..TILE {
                    series[at] = from_series(series[at], hurst, lag(at));
                }
            }
        },
    );
    lags.truncate(last + 1);
    lags
}

fn terms<F: Real>() -> usize {
    F::MANTISSA_DIGITS as usize / 2 - 2
}

#[cube]
#[inline(always)]
fn base<F: Real>(lag: u32) -> F {
    convert::<u32, F>(select(lag < 2, 2u32, lag))
}

#[cube]
#[inline(always)]
fn inverse_square<F: Real>(lag: u32) -> F {
    constant::<F>(1.0) / (base::<F>(lag) * base::<F>(lag))
}

/// One step of Horner's rule.
#[cube]
#[inline(always)]
fn with_term<F: Real>(series: F, hurst: F, inverse_square: F, #[comptime] term: usize) -> F {
    let power = hurst + hurst;
    let order = comptime!(2.0 * term as f64);
    let falling = (power - constant::<F>(order)) * (power - constant::<F>(order + 1.0));
    let ratio = falling * constant::<F>(1.0 / ((order + 1.0) * (order + 2.0)));
    fma::<F>(ratio * inverse_square, series, constant::<F>(1.0))
}

#[cube]
#[inline(always)]
fn from_series<F: Real>(series: F, hurst: F, lag: u32) -> F {
    let one = constant::<F>(1.0);
    let power = hurst + hurst;
    // One exponential serves both: 2^(2H - 1) at lag 1, and lag^(2H - 2) beyond.
    let exponent = power - select(lag < 2, one, constant::<F>(2.0));
    let decay = exp::<F>(exponent * ln::<F>(base::<F>(lag)));
    let far = hurst * (power - one) * decay * series;
    select(lag == 0, one, select(lag == 1, decay - one, far))
}
