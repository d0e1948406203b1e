//! Poisson counts.

use super::{
    counts::{check_exact, invalid_count, reach},
    parameter::{Parameters, TensorParameter, per_element},
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::require,
};
use burn::tensor::{Tensor, kind::Numeric};
use burn_rng_kernels::__private::{
    Tabulated,
    samplers::{self, Alias, MAX_COUNT_VARIANCE, Mean},
};

/// Poisson counts, in an int or float tensor, for a rate in `[0, 1e7]`.
///
/// The law is exact at every rate: a table up to about 80,000 and transformed rejection beyond. The
/// value keeps its table, so reuse it.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let arrivals = Tensor::<1, Int>::random_with([10_000], &Poisson::new(50.0)?, Key::new(0), &Device::flex());
/// assert!((arrivals.float().mean().into_scalar::<f32>() - 50.0).abs() < 0.5);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Poisson(Parameters<1>, Option<Tabulated>);

impl Poisson {
    /// One rate for every element.
    pub fn new(rate: f64) -> Result<Self> {
        require("rate", rate, (0.0..=MAX_COUNT_VARIANCE).contains(&rate), "in [0, 1e7]")?;
        let table = Alias::unimodal(rate as u32, u32::MAX, |count| rate / (count + 1.0));
        Ok(Self(Parameters::Scalars([rate]), table.map(Tabulated::from)))
    }

    /// A rate for each element, read as f32. The result must be `I32`, `I64`, `F32` or `F64`.
    pub fn per_element<const D: usize>(rate: Tensor<D>) -> Self {
        Self(Parameters::Tensors([TensorParameter::constant("rate", rate)]), None)
    }
}

wire_form!(Poisson, "poisson" | "poisson_each": rate);

impl<K: Numeric> Distribution<K> for Poisson {}

impl Planner for Poisson {
    fn plan(&self, target: &Target) -> Result<Plan> {
        match &self.0 {
            Parameters::Scalars([rate]) => {
                check_exact("rate", *rate, reach(*rate, *rate), target.dtype)?;
                Ok(self.1.clone().map_or_else(
                    || Plan::elements(samplers::Poisson { rate: Mean::new(*rate) }),
                    Plan::elements,
                ))
            }
            Parameters::Tensors(rate) => {
                let sampler = samplers::PoissonEach { invalid: invalid_count(target.dtype)? };
                Ok(Plan::elements(sampler).reading(per_element(rate, target)?))
            }
        }
    }
}
