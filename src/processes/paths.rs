//! What the Gaussian processes share: limits, and a small store of embeddings.

use crate::{
    Error, Result,
    distributions::{dtype::float_max, with_real},
    draw::{Plan, Target},
    error::require,
};
use burn::tensor::DType;
use burn_rng_kernels::__private::{
    Cache,
    gaussian::{
        Deferred, Embedding, LinearMap, Mapped, NegativeEigenvalue, Paths, Spectrum, Sum, half_size,
    },
};
use std::{hash::Hash, sync::Arc};

/// The longest path.
pub(super) const MAX_STEPS: usize = (1 << 26) + 1;
/// Embedding sizes that one process keeps.
const KEPT_EMBEDDINGS: usize = 4;
/// Far above 1, where a negative eigenvalue says more, yet too low for an embedding's sums to overflow.
pub(super) const MAX_CORRELATION: f64 = 1e100;
/// Standard deviations that the dtype must hold. A value beyond has probability 1e-15.
pub(super) const REACH: f64 = 8.0;

/// The length of the target's paths.
pub(super) fn steps(target: &Target) -> Result<usize> {
    check_steps(target.row_len()?)
}

pub(super) fn is_empty(target: &Target) -> bool {
    target.shape.num_elements() == 0
}

pub(super) fn check_steps(steps: usize) -> Result<usize> {
    require("steps", steps, steps <= MAX_STEPS, format_args!("at most {MAX_STEPS}"))
}

/// Refuses a parameter that gives values of standard deviation `std`, if the dtype cannot hold them.
pub(super) fn check_reach(name: &'static str, value: f64, std: f64, target: &Target) -> Result<()> {
    let dtype = target.dtype;
    let fits =
        format_args!("small enough for {dtype:?} to hold values of standard deviation {std:e}");
    require(name, value, std * REACH <= float_max(dtype), fits).map(drop)
}

/// Checks that there is room for a map's numbers in the draw's precision.
pub(super) fn check_table(numbers: &[f64], target: &Target) -> Result<()> {
    let bytes = size_of_val(numbers) as u64;
    target.check_memory(if target.dtype == DType::F64 { bytes } else { bytes / 2 }, bytes)
}

pub(super) fn hurst(hurst: f64) -> Result<f64> {
    require("hurst", hurst, hurst > 0.0 && hurst < 1.0, "strictly between 0 and 1")
}

/// The length of one step, and of all. Without a horizon, steps have length 1.
pub(super) fn step_and_horizon(horizon: Option<f64>, steps: usize) -> (f64, f64) {
    horizon.map_or((1.0, steps as f64), |horizon| (horizon / steps.max(1) as f64, horizon))
}

/// The normals of a path whose embedding is not padded.
pub(super) fn normals(steps: usize) -> Result<usize> {
    Ok(2 * half_size(check_steps(steps)?))
}

pub(super) fn plan(spectrum: Spectrum, steps: usize, sum: Sum, target: &Target) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Paths::<F>::new(spectrum, steps, sum)))
}

/// For a target with no element, whose paths would have this half size.
pub(super) fn plan_nothing(half: usize, target: &Target) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Paths::<F>::none(half)))
}

/// For a target with no element, where it is costly to count the `words` of some events.
pub(super) fn plan_deferred(
    words: impl Fn(u64) -> u128 + Send + Sync + 'static,
    target: &Target,
) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Deferred::new::<F>(words)))
}

pub(super) fn plan_map(map: Arc<impl LinearMap>, target: &Target) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Mapped::<_, F>::new(map)))
}

/// What a process keeps for a few sizes. Its clones share it.
#[derive(Debug)]
pub(super) struct Kept<K, V>(Arc<Cache<K, Arc<V>>>);

impl<K: Eq + Hash, V> Default for Kept<K, V> {
    fn default() -> Self {
        Self(Arc::new(Cache::new(KEPT_EMBEDDINGS)))
    }
}

impl<K, V> Clone for Kept<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Eq + Hash, V> Kept<K, V> {
    pub(super) fn get(&self, size: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        self.0.try_get(size, || make().map(Arc::new))
    }
}

/// Those of the steps of fractional paths with one exponent, by their half size and the bits of their rate.
pub(super) type Embeddings = Kept<(usize, u64), Embedding>;

impl Embeddings {
    /// The steps are fGN unless their sum reverts.
    pub(super) fn plan(&self, hurst: f64, scale: f64, sum: Sum, target: &Target) -> Result<Plan> {
        let steps = steps(target)?;
        let half = half_size(steps);
        if is_empty(target) {
            return Ok(plan_nothing(half, target));
        }
        let rate = if let Sum::Reverting(reversion) = sum { reversion.rate } else { 0.0 };
        let embedding = self.get((half, rate.to_bits()), || {
            target.check_host_memory(Embedding::host_bytes(half))?;
            Ok(Embedding::reverting(hurst, rate, half))
        })?;
        Ok(plan(Spectrum::Shared { embedding, scale }, steps, sum, target))
    }
}

/// Blames an embedding of `size` points for the eigenvalues of its correlation.
pub(super) fn refusal(found: NegativeEigenvalue, size: usize, variance: f64) -> Error {
    Error::NegativeEigenvalue {
        size,
        least: found.least * variance,
        greatest: found.greatest * variance,
    }
}
