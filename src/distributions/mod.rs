//! Distributions, validated once by their constructors.
//!
//! Pass one to [`random_with`](crate::RandomTensor::random_with). What depends on the dtype, such as
//! a bound that it cannot hold, is checked at the draw.
//!
//! A `per_element` constructor takes its parameters as tensors that broadcast to the draw's shape.
//! Their values cannot be checked without reading the device, so an invalid one gives NaN, -1 or false
//! in its own element. No gradient flows to them.

mod bernoulli;
mod binomial;
mod bits;
mod categorical;
mod closed_form;
mod counts;
mod dirichlet;
mod gamma;
mod geometric;
mod permutation;
mod poisson;
mod truncated_normal;
mod dtype;
mod fgn;
mod normal;
mod parameter;
mod paths;
mod stationary;
mod uniform;
mod uniform_int;

pub use bernoulli::Bernoulli;
pub use binomial::Binomial;
pub use bits::Bits;
pub use categorical::Categorical;
pub use closed_form::{Cauchy, Exponential, Gumbel, Laplace, LogNormal, StudentT};
pub use dirichlet::Dirichlet;
pub use gamma::{Beta, Gamma};
pub use geometric::Geometric;
pub use permutation::Permutation;
pub use poisson::Poisson;
pub use truncated_normal::TruncatedNormal;
pub use fgn::{Fbm, Fgn};
pub use normal::Normal;
pub use stationary::Stationary;
pub use uniform::Uniform;
pub use uniform_int::UniformInt;

use crate::{Result, request::Target};
use burn::{backend::DispatchTensor, tensor::DType};
use burn_rng_kernels::draw::Routine;
use std::sync::Arc;

/// A law for tensors of kind `K`: `Float`, `Int` or `Bool`. Only this crate implements it.
pub trait Distribution<K> {
    /// The dtype when the caller gives none, if not the device's own.
    #[doc(hidden)]
    fn default_dtype(&self) -> Option<DType> {
        None
    }

    #[doc(hidden)]
    fn plan(&self, target: &Target) -> Result<Plan>;
}

mod plan {
    use super::*;

    /// How a distribution fills one target.
    #[derive(Clone, Debug)]
    pub struct Plan {
        pub(crate) routine: Arc<dyn Routine>,
        /// The trailing axes that one event spans.
        pub(crate) event_axes: usize,
        /// What the routine reads, on the target's device and outside autodiff.
        pub(crate) inputs: Vec<DispatchTensor>,
    }
}
pub(crate) use plan::Plan;

impl Plan {
    /// Every element is an event.
    pub(crate) fn elements(routine: impl Routine + 'static) -> Self {
        Self { routine: Arc::new(routine), event_axes: 0, inputs: Vec::new() }
    }

    /// Every row along the last axis is an event.
    pub(crate) fn rows(routine: impl Routine + 'static) -> Self {
        Self { event_axes: 1, ..Self::elements(routine) }
    }

    pub(crate) fn reading(self, inputs: Vec<DispatchTensor>) -> Self {
        Self { inputs, ..self }
    }
}

/// Evaluates `$plan` with `$real` naming the precision that `$dtype` is computed in.
macro_rules! with_real {
    ($dtype:expr, $real:ident => $plan:expr) => {
        if $dtype == burn::tensor::DType::F64 {
            type $real = f64;
            $plan
        } else {
            type $real = f32;
            $plan
        }
    };
}
pub(crate) use with_real;
