//! Dirichlet vectors.

use super::{
    Distribution, Plan, Recipe,
    parameter::{TensorParameter, per_element},
    with_real,
};
use crate::{Result, error::require, request::Target};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::rows;

/// The most components in a vector. One device thread computes each vector.
const MAX_LEN: usize = 1 << 24;

/// Each row along the last axis is a Dirichlet vector: it is at least 0 and sums to 1.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let law = Dirichlet::new(Tensor::<1>::from_floats([0.5, 1.0, 2.0], &device));
/// let mixtures = Tensor::<2>::random_with([100, 3], &law, Key::new(0), &device);
/// assert!((mixtures.sum_dim(1) - 1.0).abs().max().into_scalar::<f32>() < 1e-6);
/// ```
#[derive(Clone, Debug)]
pub struct Dirichlet(TensorParameter);

impl Dirichlet {
    /// `concentration` broadcasts to the draw's shape, whose rows have at most 2^24 components. An
    /// entry outside `[1e-30, 1e30]` makes its own row NaN.
    pub fn new<const D: usize>(concentration: Tensor<D>) -> Self {
        Self(TensorParameter::new("concentration", concentration))
    }
}

impl Distribution<Float> for Dirichlet {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let len = target.row_len();
        require("shape", target.shape.as_slice(), len <= MAX_LEN, "of rows no longer than 2^24")?;
        let inputs = per_element(std::slice::from_ref(&self.0), target)?;
        Ok(with_real!(target.dtype, F => Plan::rows(rows::Dirichlet::<F>::new(len)))
            .reading(inputs))
    }

    fn recipe(&self, _target: &Target) -> Recipe {
        Recipe::new("dirichlet", [])
    }
}
