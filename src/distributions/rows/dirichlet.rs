//! Dirichlet vectors.

use crate::{
    Result,
    distributions::{
        dtype::inside_unit,
        parameter::{TensorParameter, per_element},
        with_real,
    },
    draw::{
        Distribution, Gradient, Plan, Planner, Rule, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{DType, Float, Tensor};
use burn_rng_kernels::__private::{Precision, rows};

/// The most components in a vector.
const MAX_LEN: usize = 1 << 24;

/// Each row along the last axis is a Dirichlet vector: it sums to 1, and its components lie strictly between 0 and 1.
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
pub struct Dirichlet(pub(crate) TensorParameter);

impl Dirichlet {
    /// `concentration` broadcasts to the draw's shape, whose rows have at most 2^24 components. An
    /// entry of 0 gives a component of exactly 0. A row of zeros, or with an entry that is negative
    /// or not finite, is NaN. Gradients flow to it.
    pub fn new<const D: usize>(concentration: Tensor<D>) -> Self {
        Self(TensorParameter::new("concentration", concentration))
    }
}

impl Distribution<Float> for Dirichlet {}

impl Planner for Dirichlet {
    fn parameter_dtype(&self) -> Option<DType> {
        Some(self.0.dtype())
    }

    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        let gradient = || {
            let rule = Rule::Dirichlet(Plan::of(self, &target.widened()?)?);
            Ok(Gradient { rule, parameters: vec![self.0.given()] })
        };
        self.0.is_tracked().then(gradient).transpose()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let len = target.row_len()?;
        require("shape", target.shape.as_slice(), len <= MAX_LEN, "of rows no longer than 2^24")?;
        let inputs = per_element(std::slice::from_ref(&self.0), target)?;
        let inside = inside_unit(target.dtype);
        Ok(with_real!(target.dtype, F => Plan::rows(rows::Dirichlet::new(len, inside.map(F::rounded))))
            .reading(inputs))
    }
}

impl Encode for Dirichlet {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], [])
    }
}

impl Decode for Dirichlet {
    const NAMES: &[&str] = &["dirichlet"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        received.tensors().map(|[concentration]| Self::new(concentration))
    }
}
