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
mod dtype;
mod fgn;
mod gamma;
mod geometric;
mod normal;
mod parameter;
mod paths;
mod permutation;
mod perturbation;
mod plan;
mod poisson;
mod stationary;
mod truncated_normal;
mod uniform;
mod uniform_int;

pub use bernoulli::Bernoulli;
pub use binomial::Binomial;
pub use bits::Bits;
pub use categorical::Categorical;
pub use closed_form::{Cauchy, Exponential, Gumbel, Laplace, LogNormal, StudentT};
pub use dirichlet::Dirichlet;
pub use fgn::{Fbm, Fgn};
pub use gamma::{Beta, Gamma};
pub use geometric::Geometric;
pub use normal::Normal;
pub use permutation::Permutation;
pub use poisson::Poisson;
pub use stationary::Stationary;
pub use truncated_normal::TruncatedNormal;
pub use uniform::Uniform;
pub use uniform_int::UniformInt;

use crate::{Result, request::Target};
use burn::tensor::DType;

pub(crate) use {
    perturbation::Perturbation,
    plan::{Plan, Recipe},
};

/// A law for tensors of kind `K`: `Float`, `Int` or `Bool`. Only this crate implements it.
pub trait Distribution<K> {
    /// The dtype when the caller gives none, if not the device's own.
    #[doc(hidden)]
    fn default_dtype(&self) -> Option<DType> {
        None
    }

    #[doc(hidden)]
    fn plan(&self, target: &Target) -> Result<Plan>;

    #[doc(hidden)]
    fn recipe(&self, target: &Target) -> Recipe;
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
use with_real;
