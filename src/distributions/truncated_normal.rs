//! The normal law on an interval.

use super::{
    dtype::{float_max, least_positive, round_up, within_float},
    with_real,
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{finite, positive, require},
};
use burn::tensor::Float;
use burn_rng_kernels::__private::samplers;

/// A normal law cut to `(low, high)`, by rejection, so exact however far out the interval lies.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &TruncatedNormal::new(0.0, 1.0, 5.5, f64::INFINITY)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x >= 5.5));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TruncatedNormal {
    mean: f64,
    std: f64,
    low: f64,
    high: f64,
}

impl TruncatedNormal {
    /// `mean` and `std` are those before the cut. The bounds are absolute, not in standard
    /// deviations, and may be infinite.
    pub fn new(mean: f64, std: f64, low: f64, high: f64) -> Result<Self> {
        require("high", high, !high.is_nan(), "a number")?;
        require("low", low, low < high, format_args!("below `high` ({high:?})"))?;
        Ok(Self { mean: finite("mean", mean)?, std: positive("std", std)?, low, high })
    }
}

wire_form!(TruncatedNormal, "truncated_normal": mean, std, low, high);

impl Distribution<Float> for TruncatedNormal {}

impl Planner for TruncatedNormal {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (Self { mean, std, low, high }, dtype) = (*self, target.dtype);
        within_float("mean", mean, dtype)?;
        within_float("std", std, dtype)?;
        let max = float_max(dtype);
        let from = |bound: f64| round_up(bound.clamp(-max, 2.0 * max), dtype);
        let above = |bound: f64| from(bound.next_up().max(bound + least_positive(dtype)));
        // Where the dtype has nothing between the bounds, they are the values themselves.
        let held = match [above(low), -above(-high)] {
            [least, greatest] if least <= greatest => [least, greatest],
            _ => [from(low), 0.0 - from(-high)],
        };
        let gap =
            format_args!("such that there is a {dtype:?} value between `low` ({low:?}) and it");
        require("high", high, held[0] <= held[1], gap)?;
        Ok(
            with_real!(dtype, F => Plan::elements(samplers::TruncatedNormal::<F>::new(mean, std, [low, high], held))),
        )
    }
}
