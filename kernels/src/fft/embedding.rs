//! The reusable plan of a process: its eigenvalues, and what devices need of them.

use super::fgn_autocovariance;
use crate::host::vectorised;
use cubecl::{prelude::*, server::Handle};
use cubecl_common::device::ServiceId;
use realfft::{RealFftPlanner, RealToComplex};
use std::{any::Any, fmt, sync::Mutex};

/// Tables that an embedding keeps, across devices and precisions. The oldest goes first.
const KEPT_TABLES: usize = 48;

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

/// Names a table.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Table {
    HostTransform(ElemType, usize),
    HostAmplitudes(ElemType),
    Amplitudes(ServiceId, ElemType, usize),
    Twiddles(ServiceId, ElemType, Vec<usize>),
}

/// A bounded store of what is costly to compute or to upload.
#[derive(Debug, Default)]
pub struct Tables(Mutex<Vec<(Table, Box<dyn Any + Send>)>>);

impl Tables {
    pub(super) fn get<T: Clone + Send + 'static>(
        &self,
        name: Table,
        make: impl FnOnce() -> T,
    ) -> T {
        let lock = || self.0.lock().expect("no holder of the lock panics");
        let find = |tables: &[(Table, Box<dyn Any + Send>)]| {
            let (_, table) = tables.iter().find(|(kept, _)| *kept == name)?;
            table.downcast_ref::<T>().cloned()
        };
        if let Some(table) = find(&lock()) {
            return table;
        }
        // Made without the lock, since an upload may wait for a device that is waiting for it.
        let table = make();
        let mut tables = lock();
        if tables.len() == KEPT_TABLES {
            tables.remove(0);
        }
        tables.push((name, Box::new(table.clone())));
        table
    }

    pub(super) fn uploaded<F: bytemuck::Pod>(
        &self,
        name: Table,
        client: &Client,
        values: impl FnOnce() -> Vec<F>,
    ) -> Handle {
        self.get(name, || client.create_from_slice(bytemuck::cast_slice(&values())))
    }
}
