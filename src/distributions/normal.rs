//! Normal floats.

use super::{dtype::check_reach, with_real};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{finite, non_negative},
};
use burn::tensor::Float;
use burn_rng_kernels::{__private::samplers, Real};

/// The normal distribution, by the Box-Muller transform.
///
/// Values reach 6.55 standard deviations in f32 and 9.41 in f64. An f16 or bf16 value is the rounded
/// f32 value of the same key. A draw is refused if the dtype cannot hold that whole reach.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([100_000], &Normal::new(3.0, 0.5)?, Key::new(0), &Device::flex());
/// assert!((x.mean().into_scalar::<f32>() - 3.0).abs() < 0.01);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normal {
    mean: f64,
    std: f64,
}

impl Normal {
    /// Both parameters must be finite, with `std >= 0`.
    pub fn new(mean: f64, std: f64) -> Result<Self> {
        Ok(Self { mean: finite("mean", mean)?, std: non_negative("std", std)? })
    }

    pub(crate) fn sampler<F: Real>(&self, target: &Target) -> Result<samplers::Normal<F>> {
        check_reach(
            ("mean", self.mean),
            ("std", self.std),
            samplers::Normal::<F>::REACH,
            target.dtype,
        )?;
        Ok(samplers::Normal::new(F::rounded(self.mean), F::rounded(self.std)))
    }
}

wire_form!(Normal, "normal": mean, std);

impl Distribution<Float> for Normal {}

impl Planner for Normal {
    fn plan(&self, target: &Target) -> Result<Plan> {
        with_real!(target.dtype, F => self.sampler::<F>(target).map(Plan::elements))
    }
}
