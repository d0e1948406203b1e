//! What the Gaussian processes share: limits, and a small store of embeddings.

use super::{Plan, dtype::float_max, with_real};
use crate::{Result, error::require, request::Target};
use burn_rng_kernels::fft::{Embedding, Paths, Spectrum, half_size};
use std::sync::{Arc, Mutex};

/// The longest path.
pub(super) const MAX_STEPS: usize = (1 << 26) + 1;
/// Embedding sizes that one process keeps. The oldest goes first.
const KEPT_EMBEDDINGS: usize = 4;
/// Standard deviations that the dtype must hold. A value beyond has probability 1e-15.
const REACH: f64 = 8.0;

/// The length of the target's paths.
pub(super) fn steps(target: &Target) -> Result<usize> {
    let steps = target.row_len();
    require("steps", steps, steps <= MAX_STEPS, format_args!("at most {MAX_STEPS}"))
}

/// Refuses a parameter that gives values of standard deviation `std`, if the dtype cannot hold them.
pub(super) fn check_reach(name: &'static str, value: f64, std: f64, target: &Target) -> Result<()> {
    let dtype = target.dtype;
    let fits =
        format_args!("small enough for {dtype:?} to hold values of standard deviation {std:e}");
    require(name, value, std * REACH <= float_max(dtype), fits).map(drop)
}

pub(super) fn plan(spectrum: Spectrum, steps: usize, summed: bool, target: &Target) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Paths::<F>::new(spectrum, steps, summed)))
}

/// Shared by the clones of a process.
#[derive(Clone, Debug, Default)]
pub(super) struct Embeddings(Arc<Mutex<Vec<Arc<Embedding>>>>);

impl Embeddings {
    /// The embedding for `steps` steps, which `embed` makes from its half size if need be.
    pub(super) fn get(
        &self,
        steps: usize,
        embed: impl FnOnce(usize) -> Result<Embedding>,
    ) -> Result<Arc<Embedding>> {
        // A user's autocovariance may panic, but only before the list changes.
        let mut kept = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let half = half_size(steps);
        if let Some(embedding) = kept.iter().find(|embedding| embedding.half_size() == half) {
            return Ok(embedding.clone());
        }
        let embedding = Arc::new(embed(half)?);
        if kept.len() == KEPT_EMBEDDINGS {
            kept.remove(0);
        }
        kept.push(embedding.clone());
        Ok(embedding)
    }
}
