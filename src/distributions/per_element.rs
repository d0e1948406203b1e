//! Closed forms whose parameters are tensors, with gradients.

use super::{
    Cauchy, Exponential, Gumbel, Laplace, LogNormal, Normal, StudentT, TruncatedNormal, Uniform,
    custom::Custom,
    parameter::{TensorParameter, gradient},
};
use crate::{
    Result,
    draw::{
        Distribution, Gradient, Plan, Planner, Rule, Target,
        wire::{Encode, WireForm},
    },
};
use burn::tensor::{DType, Float, Tensor};
use burn_rng_kernels::{__private::formulas::*, formula::Formula};
use std::{fmt::Debug, sync::Arc};

/// A distribution with parameters for each element, through which gradients flow, as in PyTorch's `rsample`.
///
/// A `per_element` constructor, such as [`Laplace::per_element`], makes one. The parameters broadcast to the
/// draw's shape. An entry outside its range gives NaN in its own element. Only a truncated normal's bounds
/// may be infinite.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex().autodiff();
/// let rate = Tensor::<1>::from_floats([2.0], &device).require_grad();
/// let waits = Tensor::<1>::random_with([100_000], &Exponential::per_element(rate.clone()), Key::new(0), &device);
/// // The mean is 1 / rate.
/// let slope = rate.grad(&waits.mean().backward()).unwrap().into_scalar::<f32>();
/// assert!((slope + 0.25).abs() < 0.01);
/// ```
#[derive(Clone, Debug)]
pub struct PerElement {
    formula: Arc<dyn Erased>,
    gradient: Option<Gradient>,
}

trait Erased: Planner + Debug + Send + Sync {}

impl<T: Formula> Erased for Custom<T> {}

impl Distribution<Float> for PerElement {}

impl Planner for PerElement {
    fn parameter_dtype(&self) -> Option<DType> {
        self.formula.parameter_dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        self.formula.plan(target)
    }

    fn gradient(&self) -> Option<Gradient> {
        self.gradient.clone()
    }
}

impl Encode for PerElement {
    fn wire_form(&self, target: &Target) -> WireForm {
        self.formula.wire_form(target)
    }
}

macro_rules! per_element {
    ($($(#[$doc:meta])* $type:ident, $formula:ident: $($name:ident $rank:ident),+;)*) => {$(
        impl $type {
            $(#[$doc])*
            pub fn per_element<$(const $rank: usize),+>($($name: Tensor<$rank>),+) -> PerElement {
                let parameters = vec![$(TensorParameter::new(stringify!($name), $name)),+];
                let gradient = gradient(Rule::$type, &parameters);
                PerElement { formula: Arc::new(Custom::<$formula>::of_parameters(parameters)), gradient }
            }
        }
    )*};
}

per_element! {
    /// A location, and a scale of at least 0, for each element.
    Cauchy, CauchyEach: loc D1, scale D2;
    /// A rate above 0 for each element.
    Exponential, ExponentialEach: rate D;
    /// A location, and a scale of at least 0, for each element.
    Gumbel, GumbelEach: loc D1, scale D2;
    /// A location, and a scale of at least 0, for each element.
    Laplace, LaplaceEach: loc D1, scale D2;
    /// The logarithm's mean and standard deviation for each element. Values saturate.
    LogNormal, LogNormalEach: mean D1, std D2;
    /// A mean, and a standard deviation of at least 0, for each element.
    Normal, NormalEach: mean D1, std D2;
    /// Degrees of freedom above 0 for each element.
    StudentT, StudentTEach: df D;
    /// The parameters of [`new`](Self::new) for each element.
    TruncatedNormal, TruncatedNormalEach: mean D1, std D2, low D3, high D4;
    /// Bounds for each element, with `low <= high`. Values lie strictly between them, if the dtype has any there.
    Uniform, UniformEach: low D1, high D2;
}
