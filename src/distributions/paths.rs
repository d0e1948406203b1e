//! What the Gaussian processes share: limits, and a small store of embeddings.

use super::{dtype::float_max, with_real};
use crate::{
    Result,
    draw::{Plan, Target},
    error::require,
};
use burn_rng_kernels::__private::{
    Cache,
    paths::{Embedding, Paths, Spectrum, half_size},
};
use std::sync::Arc;

/// The longest path.
pub(super) const MAX_STEPS: usize = (1 << 26) + 1;
/// Embedding sizes that one process keeps.
const KEPT_EMBEDDINGS: usize = 4;
/// Standard deviations that the dtype must hold. A value beyond has probability 1e-15.
const REACH: f64 = 8.0;

/// The length of the target's paths.
pub(super) fn steps(target: &Target) -> Result<usize> {
    let steps = target.row_len()?;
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
#[derive(Clone, Debug)]
pub(super) struct Embeddings(Arc<Cache<usize, Arc<Embedding>>>);

impl Default for Embeddings {
    fn default() -> Self {
        Self(Arc::new(Cache::new(KEPT_EMBEDDINGS)))
    }
}

impl Embeddings {
    /// The plan of paths with one embedding, which `embed` makes from its half size if need be.
    pub(super) fn plan(
        &self,
        scale: f64,
        summed: bool,
        target: &Target,
        embed: impl FnOnce(usize) -> Result<Embedding>,
    ) -> Result<Plan> {
        let steps = steps(target)?;
        if target.shape.num_elements() == 0 {
            return Ok(with_real!(target.dtype, F => Plan::rows(Paths::<F>::none(steps))));
        }
        let half = half_size(steps);
        let embedding = self.0.try_get(half, || {
            target.check_host_memory(Embedding::host_bytes(half))?;
            embed(half).map(Arc::new)
        })?;
        Ok(plan(Spectrum::Shared { embedding, scale }, steps, summed, target))
    }
}
