//! Geometric counts.

use super::counts::check_exact;
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::require,
};
use burn::tensor::kind::Numeric;
use burn_rng_kernels::__private::samplers;

/// Trials up to and including the first success, so at least 1, in an int or float tensor.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let waits = Tensor::<1, Int>::random_with([100], &Geometric::new(0.1)?, Key::new(0), &Device::flex());
/// assert!(waits.min().into_scalar::<i64>() >= 1);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometric {
    p: f64,
}

impl Geometric {
    /// Needs `p` in `[3e-18, 1]`, below which no dtype holds the counts.
    pub fn new(p: f64) -> Result<Self> {
        Ok(Self { p: require("p", p, (3e-18..=1.0).contains(&p), "in [3e-18, 1]")? })
    }
}

wire_form!(Geometric, "geometric": p);

impl<K: Numeric> Distribution<K> for Geometric {}

impl Planner for Geometric {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let sampler = samplers::Geometric::new(self.p);
        check_exact("p", self.p, sampler.reach(), target.dtype)?;
        Ok(match sampler.reach() > u32::MAX.into() {
            true => Plan::elements(samplers::LongGeometric { law: sampler }),
            false => Plan::elements(sampler),
        })
    }
}
