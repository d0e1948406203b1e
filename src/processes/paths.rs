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
        Embedding, Empty, LinearMap, Mapped, NegativeEigenvalue, Paths, Spectrum, Sum, half_size,
    },
};
use std::sync::Arc;

/// The longest path.
pub(super) const MAX_STEPS: usize = (1 << 26) + 1;
/// Far above 1, where a negative eigenvalue says more, yet too low for an embedding's sums to overflow.
pub(super) const MAX_CORRELATION: f64 = 1e100;
/// Standard deviations that the dtype must hold. A value beyond has probability 1e-15.
pub(super) const REACH: f64 = 8.0;

/// The length of the target's paths.
pub(super) fn steps(target: &Target) -> Result<usize> {
    check_steps(target.row_len()?, MAX_STEPS)
}

pub(super) fn is_empty(target: &Target) -> bool {
    target.shape.num_elements() == 0
}

pub(super) fn check_steps(steps: usize, most: usize) -> Result<usize> {
    require("steps", steps, steps <= most, format_args!("at most {most}"))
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

pub(super) fn hurst(name: &'static str, hurst: f64) -> Result<f64> {
    require(name, hurst, hurst > 0.0 && hurst < 1.0, "strictly between 0 and 1")
}

/// The length of one step, and of all. Without a horizon, steps have length 1.
pub(super) fn step_and_horizon(horizon: Option<f64>, steps: usize) -> (f64, f64) {
    horizon.map_or((1.0, steps as f64), |horizon| (horizon / steps.max(1) as f64, horizon))
}

pub(super) fn plan(spectrum: Spectrum, steps: usize, sum: Sum, target: &Target) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Paths::<F>::new(spectrum, steps, sum)))
}

/// For a target with no element. `normals` counts those that each event would have.
pub(super) fn plan_empty(
    normals: impl Fn() -> usize + Send + Sync + 'static,
    target: &Target,
) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Empty::<F>::new(normals)))
}

/// The normals of each of a plan's events. A group of words makes two.
pub(super) fn normals_of(plan: &Plan) -> usize {
    (plan.routine.words(2) / u128::from(plan.routine.group_words())) as usize
}

pub(super) fn plan_map(map: Arc<impl LinearMap>, target: &Target) -> Plan {
    with_real!(target.dtype, F => Plan::rows(Mapped::<_, F>::new(map)))
}

/// Those of the steps of fractional paths with one exponent, by their half size and the bits of their rate.
pub(super) type Embeddings = Arc<Cache<(usize, u64), Arc<Embedding>>>;

/// The steps are fGN unless their sum reverts.
pub(super) fn plan_fractional(
    embeddings: &Embeddings,
    hurst: f64,
    scale: f64,
    sum: Sum,
    target: &Target,
) -> Result<Plan> {
    let steps = steps(target)?;
    let half = half_size(steps);
    if is_empty(target) {
        return Ok(plan_empty(move || 2 * half, target));
    }
    let rate = if let Sum::Reverting(reversion) = sum { reversion.rate } else { 0.0 };
    let embedding = embeddings.try_get((half, rate.to_bits()), || {
        target.check_host_memory(Embedding::host_bytes(half))?;
        Ok(Arc::new(Embedding::fractional(hurst, rate, half)))
    })?;
    Ok(plan(Spectrum::Shared { embedding, scale }, steps, sum, target))
}

/// Blames an embedding of `size` points for the eigenvalues of its correlation.
pub(super) fn refusal(found: NegativeEigenvalue, size: usize, variance: f64) -> Error {
    Error::NegativeEigenvalue {
        size,
        least: found.least * variance,
        greatest: found.greatest * variance,
    }
}
