//! The reusable plan of a process: its eigenvalues, and what devices need of them.

use super::{
    covariance::fgn_lags,
    long::{LONG, Steps},
    reverting::reverting_lags,
};
use crate::{launch::Tables, math::vectorised};
use realfft::{RealFftPlanner, RealToComplex};
use std::ops::Range;

/// How far below 0 rounding can take an eigenvalue, as a share of the absolute sum of the circulant's row.
pub(super) const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// Half the embedding size for paths of `steps` steps: the power of two that reaches their last
/// lag, and at least 2.
pub fn half_size(steps: usize) -> usize {
    steps.saturating_sub(1).max(2).next_power_of_two()
}

/// A circulant that is not a covariance matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NegativeEigenvalue {
    pub least: f64,
    pub greatest: f64,
}

/// The square roots of a circulant's eigenvalues.
#[derive(derive_more::Debug)]
#[debug("Embedding({})", 2 * half)]
pub struct Embedding {
    /// `sqrt(λ_k / 2M)` for `k` in `0..=N`. A field has many such rows.
    pub(super) amplitudes: Vec<f64>,
    half: usize,
    /// The row that each path takes, in turn.
    pub(super) turns: Vec<u32>,
    pub(super) tables: Tables,
}

impl Embedding {
    /// Embeds the autocovariance at lags `0..=N`, for a power of two `N >= 2`. Their sum must be finite.
    ///
    /// # Errors
    ///
    /// If an eigenvalue is below 0 by more than rounding.
    pub fn new(autocovariance: Vec<f64>) -> Result<Self, NegativeEigenvalue> {
        let half = autocovariance.len() - 1;
        Ok(Self::of_rows(amplitudes(autocovariance, &mut RealFftPlanner::new())?, half, vec![0]))
    }

    pub(super) fn of_rows(amplitudes: Vec<f64>, half: usize, turns: Vec<u32>) -> Self {
        Self { amplitudes, half, turns, tables: Tables::default() }
    }

    /// The most host memory that making a long one takes: the lags, and the transform's points.
    pub fn host_bytes(half_size: usize) -> u64 {
        (3 * half_size * size_of::<f64>()) as u64
    }

    /// What each unit step adds to a fractional Ornstein-Uhlenbeck path, in units of `min(1, 1 / rate)^H`, for
    /// `hurst` in (0, 1). At a rate of 0 that is fractional Gaussian noise.
    pub fn fractional(hurst: f64, rate: f64, half: usize) -> Self {
        // The lags are negative below an exponent of 1/2, and convex above it.
        Self::new(fractional_lags(hurst, rate, half))
            .expect("its circulant is positive semi-definite")
    }

    /// `N`.
    pub fn half_size(&self) -> usize {
        self.half
    }

    /// Where a path's row lies among the amplitudes.
    pub(super) fn row(&self, path: usize) -> Range<usize> {
        let start = self.turns[path % self.turns.len()] as usize * (self.half + 1);
        start..start + self.half + 1
    }
}

/// Lags `0..=last` of the steps that [`Embedding::fractional`] embeds.
pub fn fractional_lags(hurst: f64, rate: f64, last: usize) -> Vec<f64> {
    if rate < f64::EPSILON { fgn_lags(hurst, last) } else { reverting_lags(hurst, rate, last) }
}

/// Turns an autocovariance into its amplitudes, in the same memory.
pub(super) fn amplitudes(
    mut values: Vec<f64>,
    planner: &mut RealFftPlanner<f64>,
) -> Result<Vec<f64>, NegativeEigenvalue> {
    let half = values.len() - 1;
    let bound = absolute_sum(&values) + absolute_sum(&values[1..half]);
    if half < LONG {
        cosine_transform(&mut values, &*planner.plan_fft_forward(2 * half));
    } else {
        // The row is real and even, so its inverse transform is its forward one.
        let eigenvalues = Steps::new(half, |first, quads| {
            for (k, quad) in (first..).zip(quads) {
                *quad = match k {
                    0 => [values[0], values[half], values[half / 2], 0.0],
                    _ => [values[k], 0.0, values[half - k], 0.0],
                };
            }
        });
        values.clear();
        eigenvalues.read(half + 1, |run| values.extend_from_slice(run));
    }
    roots(values, bound, 0.25 / half as f64)
}

/// Turns lags `0..=N` into eigenvalues `0..=N`, by a transform of size `2N`.
pub(super) fn cosine_transform(values: &mut [f64], transform: &dyn RealToComplex<f64>) {
    let (mut row, mut spectrum) =
        (Vec::with_capacity(transform.len()), transform.make_output_vec());
    row.extend_from_slice(values);
    row.extend(values[1..values.len() - 1].iter().rev());
    transform.process(&mut row, &mut spectrum).expect("the buffers have the plan's lengths");
    values.iter_mut().zip(spectrum).for_each(|(value, z)| *value = z.re);
}

/// The root of `share`, a power of two, of each eigenvalue. `bound` is the absolute sum of the circulant's
/// row: no eigenvalue exceeds it, and a transform errs by a few ε of it.
pub(super) fn roots(
    mut values: Vec<f64>,
    bound: f64,
    share: f64,
) -> Result<Vec<f64>, NegativeEigenvalue> {
    let rounding = ROUNDING * bound;
    vectorised(
        #[inline(always)]
        || {
            // Without an early exit, this loop fills vectors.
            if values.iter().fold(false, |negative, &value| negative | (value < -rounding)) {
                let least = values.iter().copied().fold(f64::INFINITY, f64::min);
                let greatest = values.into_iter().fold(least, f64::max);
                return Err(NegativeEigenvalue { least, greatest });
            }
            for value in &mut values {
                *value = (value.max(0.0) * share).sqrt();
            }
            Ok(values)
        },
    )
}

/// Several partial sums do not wait for each other.
pub(super) fn absolute_sum(values: &[f64]) -> f64 {
    let mut sums = [0.0; 8];
    for values in values.chunks(sums.len()) {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.abs());
    }
    sums.iter().sum()
}
