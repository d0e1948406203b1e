//! What fractional Brownian motion adds to an Ornstein-Uhlenbeck path in each step.
//!
//! A unit step adds `∫ e^(-rate (1 - s)) dB(s)`. These are stationary, and `k` steps apart they have the covariance
//! `H (2H - 1) ∫ w(u) |k + u|^(2H - 2) du` over `[-1, 1]`, where `w(u) = e^-rate sinh(rate (1 - |u|)) / rate`.

use rayon::prelude::*;

/// Beyond this rate, the lags follow a power of it to within rounding.
const FAST: f64 = 1e9;
/// The trapezoidal rule's step in `ln(u / (1 - u))`, and how far it goes. It is exact to rounding.
const NODE_STEP: f64 = 0.125;
const REACH: f64 = 40.0;
/// Those of the series in `k^-2` that count at lag 2.
const TERMS: u32 = 26;

/// The autocovariance at lags `0..=last`, in units of `min(1, 1 / rate)^2H`. The rate must be at least ε.
pub(super) fn reverting_lags(hurst: f64, rate: f64, last: usize) -> Vec<f64> {
    let (power, capped) = (2.0 * hurst, rate.min(FAST));
    let (kept, strength) = ((-capped).exp(), hurst * (power - 1.0));
    let weight =
        |u: f64, v: f64| (-capped * u).exp() * -(-2.0 * capped * v).exp_m1() / (2.0 * capped);
    // Of a function of `u` and `1 - u` over [0, 1]. The nodes crowd at both ends, where it is singular or steep.
    let integral = |integrand: &dyn Fn(f64, f64) -> f64| {
        let node = |number: i32| {
            let odds = (f64::from(number) * NODE_STEP).exp();
            let (u, v) = (odds / (1.0 + odds), 1.0 / (1.0 + odds));
            integrand(u, v) * u * v * NODE_STEP
        };
        let [below, above] = [REACH + capped.ln_1p(), REACH].map(|end| (end / NODE_STEP) as i32);
        (-below..=above).map(node).sum::<f64>()
    };

    // At lags 0 and 1 the integral may diverge. One is taken by parts, and the other has its pole apart.
    let variance = kept + capped * capped * integral(&|u, v| weight(u, v) * u.powf(power));
    let beside_pole = |u: f64, v: f64| {
        weight(u, v) * (1.0 + u).powf(power - 2.0) + (weight(u, v) - kept * v) * v.powf(power - 2.0)
    };
    let neighbours = strength * integral(&beside_pole) + kept * (hurst - 0.5);

    let (mut series, mut factor) = (Vec::new(), 2.0 * strength);
    for order in (0..TERMS).map(|term| f64::from(2 * term)) {
        series.push(factor * integral(&|u, v| weight(u, v) * u.powf(order)));
        factor *= (power - 2.0 - order) * (power - 3.0 - order) / ((order + 1.0) * (order + 2.0));
    }
    let distant = |lag: usize| {
        let (terms, lag) = (&series[..TERMS.div_ceil(lag.ilog2()) as usize], lag as f64);
        let inverse_square = 1.0 / (lag * lag);
        terms.iter().rfold(0.0, |sum, term| sum * inverse_square + term) * lag.powf(power - 2.0)
    };

    let own_unit = capped.max(1.0).powf(power);
    let shared_unit = own_unit * (rate / capped).powf(power - 2.0);
    let at = |lag| match lag {
        0 => variance * own_unit,
        1 => neighbours * shared_unit,
        _ => distant(lag) * shared_unit,
    };
    (0..last + 1).into_par_iter().with_min_len(1 << 12).map(at).collect()
}
