//! The eigenvalues of a long fGN path's circulant, each from a formula.
//!
//! A transform of the autocovariance errs by ε of the greatest eigenvalue, and in `f32` that drowns the least. Here
//! an eigenvalue is the spectral density, less what the lags from `N` on add to that. Neither part cancels.

use super::launcher::Launcher;
use crate::{
    launch::Share,
    math::{Real, constant, exp, intrinsics::convert, ln, polynomial, sin_pi},
};
use cubecl::{
    prelude::*,
    server::Handle,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use std::{f64::consts::TAU, ops::Range};

/// The least half size that the formula serves. It errs by `1 / N²`, and its series are cut for `f32`.
pub(super) const LEAST_HALF: usize = 2048;
/// Levels of the continued fraction.
const DEPTH: usize = 8;

impl<F: Real> Launcher<'_, F> {
    /// Writes the `half + 1` amplitudes of each path of the batch, or their slopes.
    pub(super) fn amplitudes_by_density(
        &self,
        hurst: &TensorBinding,
        step: f64,
        slope: bool,
        batch: &Range<usize>,
        amplitudes: &Handle,
    ) {
        let (cubes, dim, share) = Share::launch(self.client, batch.len() * (self.half + 1));
        // SAFETY: there is an exponent for each of the draw's paths, and the items are the batch's amplitudes.
        unsafe {
            write_amplitudes::launch_unchecked::<F>(
                self.client,
                cubes,
                dim,
                self.address_type,
                linear_view(hurst.clone()),
                batch.start,
                F::rounded(step.ln()),
                share,
                self.buffer(amplitudes),
                self.half,
                slope,
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn write_amplitudes<F: Real>(
    exponents: &LinearView<'static, F>,
    first_path: usize,
    ln_step: F,
    share: &Share,
    amplitudes: &mut [F],
    #[comptime] half: usize,
    #[comptime] slope: bool,
) {
    let len = comptime!(half + 1);
    for item in share.start()..share.end() {
        let hurst = exponents.read_unchecked(first_path + item / len);
        let k = (item % len) as u32;
        let variance = eigenvalue::<F>(hurst, k, half) * constant::<F>(0.25 / half as f64);
        let mut amplitude = F::sqrt(variance) * exp::<F>(hurst * ln_step);
        if comptime!(slope) {
            // An eigenvalue's logarithm is nearly straight in the exponent, so a wide difference is accurate.
            let reach = min(hurst, constant::<F>(1.0) - hurst) * constant::<F>(1.0 / 64.0);
            let (above, below) = (hurst + reach, hurst - reach);
            let rise = ln::<F>(eigenvalue::<F>(above, k, half) / eigenvalue::<F>(below, k, half));
            amplitude *= ln_step + rise * constant::<F>(0.5) / (above - below);
        }
        amplitudes[item] = amplitude;
    }
}

/// Eigenvalue `k` of `0..=half`, for unit steps.
#[cube]
fn eigenvalue<F: Real>(hurst: F, k: u32, #[comptime] half: usize) -> F {
    let (one, power) = (constant::<F>(1.0), hurst + hurst);
    // The autocovariance's sum, which telescopes.
    let total = power * exp::<F>((power - one) * constant::<F>((half as f64).ln()));

    let turn = convert::<u32, F>(select(k == 0, 1u32, k)) * constant::<F>(0.5 / half as f64);
    let chord = sin_pi::<F>(turn) * constant::<F>(2.0);
    let aliases = hurwitz_zeta::<F>(power, turn) + hurwitz_zeta::<F>(power, one - turn);
    let density = strength::<F>(hurst) * (chord * chord) * aliases;
    let tail = total * (power - one) * tail_share::<F>(power, chord * constant::<F>(half as f64));
    select(k == 0, total, density - select((k & 1) == 0, tail, -tail))
}

/// `sin(πH) Γ(2H + 1) / (2H (2π)^(2H + 1))`, by Stirling's series at `2H + 5`.
#[cube]
fn strength<F: Real>(hurst: F) -> F {
    let (one, middle, power) = (constant::<F>(1.0), constant::<F>(0.5), hurst + hurst);
    let near_zero = polynomial::<F>(hurst * hurst, F::SIN_PI) * middle;
    let sine = select(hurst < middle, near_zero, sin_pi::<F>(one - hurst) / power);

    let z = power + constant::<F>(5.0);
    let series = (constant::<F>(1.0 / 12.0) - constant::<F>(1.0 / 360.0) / (z * z)) / z;
    let exponent =
        (z - middle) * ln::<F>(z) - z + series - (power + middle) * constant::<F>(TAU.ln());
    let mut rising = constant::<F>(1.0);
    #[unroll]
    for shift in 1..5usize {
        rising *= power + constant::<F>(shift as f64);
    }
    sine * exp::<F>(exponent) / rising
}

/// `power ζ(power + 1, x)`, by two terms and Euler and Maclaurin's formula.
#[cube]
fn hurwitz_zeta<F: Real>(power: F, x: F) -> F {
    let one = constant::<F>(1.0);
    let order = power + one;
    let terms = exp::<F>(-order * ln::<F>(x)) + exp::<F>(-order * ln::<F>(x + one));
    let y = x + constant::<F>(2.0);
    let square = one / (y * y);
    let sixth = (power + constant::<F>(4.0)) * (power + constant::<F>(5.0)) * square;
    let fourth = (power + constant::<F>(2.0)) * (power + constant::<F>(3.0)) * square;
    let series = one - fourth * (constant::<F>(1.0 / 60.0) - sixth * constant::<F>(1.0 / 2520.0));
    let ends = constant::<F>(0.5) / y + order * square * series * constant::<F>(1.0 / 12.0);
    power * terms + exp::<F>(-power * ln::<F>(y)) * (one + power * ends)
}

/// The real part of the mean of `1 / (t + i angle)` over a gamma-distributed `t` of shape `2 - power`, by Legendre's
/// continued fraction. The angle is about π or more.
#[cube]
fn tail_share<F: Real>(power: F, angle: F) -> F {
    let shape = constant::<F>(2.0) - power;
    let mut re = shape + constant::<F>(2.0 * DEPTH as f64);
    let mut im = angle;
    #[unroll]
    for step in 0..DEPTH {
        let level = comptime!((DEPTH - step) as f64);
        let numerator = constant::<F>(level) * (shape + constant::<F>(level - 1.0));
        let ratio = numerator / (re * re + im * im);
        re = shape + constant::<F>(2.0 * (level - 1.0)) - ratio * re;
        im = angle + ratio * im;
    }
    re / (re * re + im * im)
}
