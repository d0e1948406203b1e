//! Weighted coins.

use super::{
    counts::invalid_value,
    parameter::{Parameters, TensorParameter, per_element},
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::probability,
};
use burn::tensor::{DType, Tensor};
use burn_rng_kernels::__private::samplers;

/// True, or 1, with probability `p`, in a bool, int or float tensor.
///
/// `p` is rounded to a multiple of 2^-32. A key gives the same pattern in every dtype.
///
/// ```
/// use burn::tensor::{Bool, Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let always = Tensor::<1, Bool>::random_with([64], &Bernoulli::new(1.0)?, Key::new(0), &Device::flex());
/// assert!(always.all().into_scalar::<bool>());
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bernoulli(Parameters<1>);

impl Bernoulli {
    /// Needs `p` in `[0, 1]`.
    pub fn new(p: f64) -> Result<Self> {
        Ok(Self(Parameters::Scalars([probability("p", p)?])))
    }

    /// A probability for each element, read as f32. As with `uniform < p`, an entry above 1 is always true and
    /// one below 0 never, so an acceptance ratio needs no clamp. An int tensor must be `I32` or `I64`.
    pub fn per_element<const D: usize>(p: Tensor<D>) -> Self {
        Self(Parameters::Tensors([TensorParameter::constant("p", p)]))
    }
}

wire_form!(Bernoulli, "bernoulli" | "bernoulli_each": p);

impl<K> Distribution<K> for Bernoulli {}

impl Planner for Bernoulli {
    fn parameter_dtype(&self) -> Option<DType> {
        self.0.dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        Ok(match &self.0 {
            Parameters::Scalars([p]) => Plan::elements(samplers::Bernoulli::new(*p)),
            Parameters::Tensors(p) => {
                Plan::elements(samplers::BernoulliEach { invalid: invalid_value(target.dtype)? })
                    .reading(per_element(p, target)?)
            }
        })
    }
}
