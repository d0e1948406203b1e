//! The reusable plan of a process: its eigenvalues, and what devices need of them.

use super::fgn_autocovariance;
use crate::{host::vectorised, tables::Tables};
use realfft::{RealFftPlanner, RealToComplex};
use std::fmt;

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
pub struct Embedding {
    /// `sqrt(λ_k / 2M)` for `k` in `0..=N`.
    amplitudes: Vec<f64>,
    pub(super) tables: Tables,
}

impl Embedding {
    /// Embeds the autocovariance at lags `0..=N`, for a power of two `N >= 2`.
    pub fn new(autocovariance: &[f64]) -> Result<Self, NegativeEigenvalue> {
        let size = 2 * (autocovariance.len() - 1);
        let transform = RealFftPlanner::new().plan_fft_forward(size);
        Ok(Self { amplitudes: amplitudes(autocovariance, &*transform)?, tables: Tables::default() })
    }

    /// Fractional Gaussian noise with unit steps, for `hurst` in (0, 1).
    pub fn fgn(hurst: f64, half_size: usize) -> Self {
        Self::new(&fgn_lags(hurst, half_size)).expect("fGN's circulant is positive semi-definite")
    }

    /// `N`.
    pub fn half_size(&self) -> usize {
        self.amplitudes.len() - 1
    }

    pub(super) fn amplitudes(&self) -> &[f64] {
        &self.amplitudes
    }
}

impl fmt::Debug for Embedding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Embedding({})", 2 * self.half_size())
    }
}

pub(super) fn fgn_lags(hurst: f64, half_size: usize) -> Vec<f64> {
    let mut lags = vec![0.0; half_size + 1];
    vectorised(
        #[inline(always)]
        || {
            for (lag, value) in lags.iter_mut().enumerate() {
                *value = fgn_autocovariance(hurst, lag as u32);
            }
        },
    );
    lags
}

pub(super) fn amplitudes(
    autocovariance: &[f64],
    transform: &dyn RealToComplex<f64>,
) -> Result<Vec<f64>, NegativeEigenvalue> {
    let mirrored = autocovariance[1..autocovariance.len() - 1].iter().rev();
    let mut row: Vec<f64> = autocovariance.iter().chain(mirrored).copied().collect();
    // No eigenvalue exceeds the row's absolute sum, and the transform errs by a few ε of that.
    let rounding = 64.0 * f64::EPSILON * row.iter().map(|x| x.abs()).sum::<f64>();
    let mut spectrum = transform.make_output_vec();
    transform.process(&mut row, &mut spectrum).expect("the buffers have the plan's lengths");

    let eigenvalues = spectrum.iter().map(|z| z.re);
    let least = eigenvalues.clone().fold(f64::INFINITY, f64::min);
    if least < -rounding {
        let greatest = eigenvalues.fold(least, f64::max);
        return Err(NegativeEigenvalue { least, greatest });
    }
    let norm = 2.0 * row.len() as f64;
    Ok(eigenvalues.map(|value| (value.max(0.0) / norm).sqrt()).collect())
}
