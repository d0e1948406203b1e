//! Gamma and beta.

use super::{
    dtype::{float_max, within_float},
    parameter::{Parameters, TensorParameter, per_element},
    with_real,
};
use crate::{
    Result,
    draw::{Distribution, Gradient, Plan, Planner, Rule, Target, wire::wire_form},
    error::require,
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Float, Tensor},
};
use burn_rng_kernels::__private::{
    Precision,
    samplers::{self, SHAPE_RANGE},
};

fn in_shape_range(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, (SHAPE_RANGE.0..=SHAPE_RANGE.1).contains(&value), "in [1e-30, 1e30]")
}

/// The scalars, which tensors override, and the tensors.
fn split(parameters: &Parameters<2>, target: &Target) -> Result<([f64; 2], Vec<DispatchTensor>)> {
    match parameters {
        Parameters::Scalars(scalars) => Ok((*scalars, Vec::new())),
        Parameters::Tensors(tensors) => Ok(([1.0; 2], per_element(tensors, target)?)),
    }
}

/// The gamma law, with mean `shape * scale`. Values saturate at the dtype's least and greatest
/// positive normal numbers, so even a tiny shape never gives 0.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &Gamma::new(0.01, 2.0)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x > 0.0));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gamma(Parameters<2>);

impl Gamma {
    /// Both must be in `[1e-30, 1e30]`.
    pub fn new(shape: f64, scale: f64) -> Result<Self> {
        Ok(Self(Parameters::Scalars([
            in_shape_range("shape", shape)?,
            in_shape_range("scale", scale)?,
        ])))
    }

    /// A shape and a scale for each element. Gradients flow to both.
    pub fn per_element<const D1: usize, const D2: usize>(
        shape: Tensor<D1>,
        scale: Tensor<D2>,
    ) -> Self {
        Self(Parameters::Tensors([
            TensorParameter::new("shape", shape),
            TensorParameter::new("scale", scale),
        ]))
    }
}

wire_form!(Gamma, "gamma" | "gamma_each": shape, scale);

impl Distribution<Float> for Gamma {}

impl Planner for Gamma {
    fn gradient(&self) -> Option<Gradient> {
        self.0.gradient(Rule::Gamma)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (([shape, scale], inputs), dtype) = (split(&self.0, target)?, target.dtype);
        within_float("shape * scale", shape * scale, dtype)?;
        let least = match dtype {
            DType::F64 => f64::MIN_POSITIVE,
            DType::F16 => half::f16::MIN_POSITIVE.into(),
            _ => f32::MIN_POSITIVE.into(),
        };
        Ok(with_real!(dtype, F => {
            let [shape, scale, least, greatest] = [shape, scale, least, float_max(dtype)].map(F::rounded);
            Plan::elements(samplers::Gamma { shape, scale, least, greatest, invalid: F::NAN, each: !inputs.is_empty() })
        })
        .reading(inputs))
    }
}

/// The beta law on `[0, 1]`. It is right for tiny shapes too, where both gamma values underflow.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &Beta::new(0.001, 0.001)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| (0.0..=1.0).contains(&x)));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Beta(Parameters<2>);

impl Beta {
    /// Both must be in `[1e-30, 1e30]`.
    pub fn new(alpha: f64, beta: f64) -> Result<Self> {
        Ok(Self(Parameters::Scalars([
            in_shape_range("alpha", alpha)?,
            in_shape_range("beta", beta)?,
        ])))
    }

    /// Both shapes for each element. Gradients flow to both.
    pub fn per_element<const D1: usize, const D2: usize>(
        alpha: Tensor<D1>,
        beta: Tensor<D2>,
    ) -> Self {
        Self(Parameters::Tensors([
            TensorParameter::new("alpha", alpha),
            TensorParameter::new("beta", beta),
        ]))
    }
}

wire_form!(Beta, "beta" | "beta_each": alpha, beta);

impl Distribution<Float> for Beta {}

impl Planner for Beta {
    fn gradient(&self) -> Option<Gradient> {
        self.0.gradient(Rule::Beta)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (shapes, inputs) = split(&self.0, target)?;
        Ok(with_real!(target.dtype, F => {
            let [alpha, beta] = shapes.map(F::rounded);
            Plan::elements(samplers::Beta { alpha, beta, invalid: F::NAN, each: !inputs.is_empty() })
        })
        .reading(inputs))
    }
}

/// The chi-squared distribution: the values of [`Gamma`]`(df / 2, 2)`.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([10_000], &ChiSquared::new(3.0)?, Key::new(0), &Device::flex());
/// assert!((x.mean().into_scalar::<f32>() - 3.0).abs() < 0.1);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChiSquared {
    df: f64,
}

impl ChiSquared {
    /// Needs `df` in `[2e-30, 1e30]`.
    pub fn new(df: f64) -> Result<Self> {
        Ok(Self { df: require("df", df, (2e-30..=1e30).contains(&df), "in [2e-30, 1e30]")? })
    }
}

wire_form!(ChiSquared, "chi_squared": df);

impl Distribution<Float> for ChiSquared {}

impl Planner for ChiSquared {
    fn plan(&self, target: &Target) -> Result<Plan> {
        Gamma::new(within_float("df", self.df, target.dtype)? / 2.0, 2.0)?.plan(target)
    }
}
