//! Gamma and beta.

use super::{
    dtype::{float_max, inside_unit, least_normal, round_up, within_float},
    parameter::{Parameters, TensorParameter, per_element},
    with_real,
};
use crate::{
    Result,
    draw::{Distribution, Gradient, Plan, Planner, Rule, Target, wire::wire_form},
    error::positive,
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Element, Float, Tensor},
};
use burn_rng_kernels::{
    __private::{Precision, samplers},
    Real,
};

/// A scalar in the precision that the draw is computed in, and still above 0.
fn computed<F: Real + Element>(name: &'static str, value: f64) -> Result<F> {
    let least = round_up(0f64.next_up(), F::dtype());
    Ok(F::rounded(within_float(name, value, F::dtype())?.max(least)))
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
    /// Both must be finite and above 0.
    pub fn new(shape: f64, scale: f64) -> Result<Self> {
        Ok(Self(Parameters::Scalars([positive("shape", shape)?, positive("scale", scale)?])))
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
    fn parameter_dtype(&self) -> Option<DType> {
        self.0.dtype()
    }

    fn gradient(&self) -> Option<Gradient> {
        self.0.gradient(Rule::Gamma)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (([shape, scale], inputs), dtype) = (split(&self.0, target)?, target.dtype);
        within_float("shape * scale", shape * scale, dtype)?;
        Ok(with_real!(dtype, F => {
            let (shape, scale) = (computed::<F>("shape", shape)?, computed::<F>("scale", scale)?);
            let [least, greatest] = [least_normal(dtype), float_max(dtype)].map(F::rounded);
            Plan::elements(samplers::Gamma { shape, scale, least, greatest, invalid: F::NAN, each: !inputs.is_empty() })
        })
        .reading(inputs))
    }
}

/// The beta law. Values lie strictly between 0 and 1 in every dtype. It is right for tiny shapes too, where both gamma values underflow.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &Beta::new(0.001, 0.001)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| 0.0 < x && x < 1.0));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Beta(Parameters<2>);

impl Beta {
    /// Both must be finite and above 0.
    pub fn new(alpha: f64, beta: f64) -> Result<Self> {
        Ok(Self(Parameters::Scalars([positive("alpha", alpha)?, positive("beta", beta)?])))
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
    fn parameter_dtype(&self) -> Option<DType> {
        self.0.dtype()
    }

    fn gradient(&self) -> Option<Gradient> {
        self.0.gradient(Rule::Beta)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let ([alpha, beta], inputs) = split(&self.0, target)?;
        // Where both shapes are tiny, only their ratio matters.
        let raised = (1e-30 / alpha.max(beta)).max(1.0);
        Ok(with_real!(target.dtype, F => {
            let (alpha, beta) = (computed::<F>("alpha", alpha * raised)?, computed::<F>("beta", beta * raised)?);
            let [least, greatest] = inside_unit(target.dtype).map(F::rounded);
            Plan::elements(samplers::Beta { alpha, beta, least, greatest, invalid: F::NAN, each: !inputs.is_empty() })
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
    /// Needs a finite `df` above 0.
    pub fn new(df: f64) -> Result<Self> {
        Ok(Self { df: positive("df", df)? })
    }
}

wire_form!(ChiSquared, "chi_squared": df);

impl Distribution<Float> for ChiSquared {}

impl Planner for ChiSquared {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let shape = within_float("df", self.df, target.dtype)? / 2.0;
        Gamma::new(shape.max(f64::MIN_POSITIVE), 2.0)?.plan(target)
    }
}
