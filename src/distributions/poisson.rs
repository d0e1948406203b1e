//! Poisson counts.

use super::{
    counts::{bell, check_exact, invalid_count, reach},
    dtype::int_range,
    parameter::{Parameters, TensorParameter, per_element},
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::non_negative,
};
use burn::tensor::{DType, Tensor, kind::Numeric};
use burn_rng_kernels::__private::{
    Tabulated,
    samplers::{self, Alias, MAX_COUNT_VARIANCE, Mean},
};

/// Poisson counts, in an int or float tensor, for any rate whose counts the dtype holds.
///
/// It draws from a table up to a rate of about 80,000, by transformed rejection up to 1e7, and by a skewed normal
/// value beyond. Each is exact to the rounding of f32. The value keeps its table, so reuse it.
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
        let tabled = non_negative("rate", rate)? <= MAX_COUNT_VARIANCE;
        let table =
            tabled.then(|| Alias::unimodal(rate as u32, u32::MAX, |count| rate / (count + 1.0)));
        Ok(Self(Parameters::Scalars([rate]), table.flatten().map(Tabulated::from)))
    }

    /// A rate for each element, read as f32, which also rounds counts above 2^24. The result must be `I32`, `I64`, `F32` or `F64`.
    pub fn per_element<const D: usize>(rate: Tensor<D>) -> Self {
        Self(Parameters::Tensors([TensorParameter::constant("rate", rate)]), None)
    }
}

wire_form!(Poisson, "poisson" | "poisson_each": rate);

impl<K: Numeric> Distribution<K> for Poisson {}

impl Planner for Poisson {
    fn parameter_dtype(&self) -> Option<DType> {
        self.0.dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let dtype = target.dtype;
        match &self.0 {
            &Parameters::Scalars([rate]) => {
                check_exact("rate", rate, reach(rate, rate), dtype)?;
                Ok(match self.1.clone() {
                    Some(table) => Plan::elements(table),
                    None if rate > MAX_COUNT_VARIANCE => bell(rate, rate, rate, dtype),
                    None => Plan::elements(samplers::Poisson { rate: Mean::new(rate) }),
                })
            }
            Parameters::Tensors(rate) => {
                // A thousandth is many deviations there.
                let most =
                    if dtype.is_int() { *int_range(dtype).end() as f32 * 0.999 } else { f32::MAX };
                let sampler = samplers::PoissonEach { invalid: invalid_count(dtype)?, most };
                Ok(Plan::elements(sampler).reading(per_element(rate, target)?))
            }
        }
    }
}
