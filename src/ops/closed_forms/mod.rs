//! Densities, moments and divergences.

mod categorical;
mod evaluate;
mod formulas;
mod integers;
mod simplex;

pub(crate) use evaluate::Site;

use crate::{Error, Result, distributions::parameter::TensorParameter, draw::Planner};
use burn::tensor::{
    Bool, DType, Int, Tensor, TensorCreationOptions,
    kind::{Autodiff, Kind},
};

/// What is known of a distribution besides its draws, as in `torch.distributions`.
///
/// Tensor parameters broadcast with the given values, and gradients flow to both. A result has the widest of their
/// float dtypes, or else the device's. An element whose parameters are invalid is NaN. Where a row along the last axis
/// is one value, as for [`Dirichlet`](crate::distributions::Dirichlet), a result for the row has a last axis of 1.
/// [The manual](crate::manual::densities) lists which distribution has which form.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex().autodiff();
/// let mean = Tensor::<1>::zeros([2], &device).require_grad();
/// let policy = Normal::per_element(mean.clone(), 2.0);
/// let log_prob = policy.log_prob(Tensor::<1>::from_floats([1.0, -4.0], &device))?;
/// let slopes = mean.grad(&log_prob.sum().backward()).unwrap();
/// assert!(slopes.into_data().iter::<f32>().eq([0.25, -1.0]));
/// # Ok::<(), burn_rng::Error>(())
/// ```
pub trait ClosedForms: Forms {
    /// The natural logarithm of the density or the mass at each value. It is minus infinity outside the support.
    ///
    /// # Errors
    ///
    /// If the tensors do not broadcast to one shape of rank `D`, or are on different devices.
    fn log_prob<const D: usize, K: Autodiff>(&self, values: Tensor<D, K>) -> Result<Tensor<D>> {
        at_values(self, Asked::LogProb, values)
    }

    /// The chance of a value up to each of these.
    ///
    /// # Errors
    ///
    /// [`Error::NoClosedForm`], or as [`log_prob`](Self::log_prob). So do all that follow.
    fn cdf<const D: usize, K: Autodiff>(&self, values: Tensor<D, K>) -> Result<Tensor<D>> {
        at_values(self, Asked::Cdf, values)
    }

    /// The inverse of [`cdf`](Self::cdf), which turns uniform values or Sobol points into this distribution's. It is
    /// NaN outside `[0, 1]`.
    ///
    /// # Errors
    ///
    /// As [`cdf`](Self::cdf).
    fn icdf<const D: usize>(&self, levels: Tensor<D>) -> Result<Tensor<D>> {
        at_values(self, Asked::Icdf, levels)
    }

    /// The mean, in the parameters' shape. `options` is `&device` or `(&device, dtype)`.
    ///
    /// # Errors
    ///
    /// As [`cdf`](Self::cdf).
    fn mean<const D: usize>(&self, options: impl Into<TensorCreationOptions>) -> Result<Tensor<D>> {
        answer(self, Asked::Mean, None, options.into())
    }

    /// The variance of each element.
    ///
    /// # Errors
    ///
    /// As [`cdf`](Self::cdf).
    fn variance<const D: usize>(
        &self,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        answer(self, Asked::Variance, None, options.into())
    }

    /// The entropy, in nats.
    ///
    /// # Errors
    ///
    /// As [`cdf`](Self::cdf).
    fn entropy<const D: usize>(
        &self,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        answer(self, Asked::Entropy, None, options.into())
    }

    /// The Kullback-Leibler divergence: the mean of `ln(self / other)` over this distribution's values.
    ///
    /// # Errors
    ///
    /// As [`cdf`](Self::cdf).
    fn kl<const D: usize>(
        &self,
        other: &Self,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        answer(self, Asked::Kl(other), other.parameter_dtype(), options.into())
    }
}

impl<T: Forms> ClosedForms for T {}

/// A distribution's half of [`ClosedForms`].
pub trait Forms: Planner + Sized {
    /// `None` if it has no such form. The result may be wider than the site's dtype.
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>>;
}

/// A closed form of a `T`, with what it is given.
pub enum Asked<'a, T> {
    LogProb(TensorParameter),
    Cdf(TensorParameter),
    Icdf(TensorParameter),
    Mean,
    Variance,
    Entropy,
    Kl(&'a T),
}

impl<T> Asked<'_, T> {
    fn name(&self) -> &'static str {
        match self {
            Self::LogProb(_) => "log_prob",
            Self::Cdf(_) => "cdf",
            Self::Icdf(_) => "icdf",
            Self::Mean => "mean",
            Self::Variance => "variance",
            Self::Entropy => "entropy",
            Self::Kl(_) => "kl",
        }
    }
}

fn at_values<'a, T: Forms + 'a, const D: usize, K: Autodiff>(
    law: &T,
    asked: fn(TensorParameter) -> Asked<'a, T>,
    values: Tensor<D, K>,
) -> Result<Tensor<D>> {
    let (device, values) = (values.device(), values.into_dispatch());
    let values = match K::KIND {
        Kind::Float => TensorParameter::new("values", Tensor::<D>::from_dispatch(values)),
        Kind::Int => TensorParameter::integers("values", Tensor::<D, Int>::from_dispatch(values)),
        Kind::Bool => {
            TensorParameter::integers("values", Tensor::<D, Bool>::from_dispatch(values).int())
        }
    };
    let dtype = Some(values.dtype()).filter(DType::is_float);
    answer(law, asked(values), dtype, (&device).into())
}

/// `beside` is the dtype of what the form is given.
fn answer<T: Forms, const D: usize>(
    law: &T,
    asked: Asked<'_, T>,
    beside: Option<DType>,
    TensorCreationOptions { device, dtype }: TensorCreationOptions,
) -> Result<Tensor<D>> {
    let site = Site::new(device, dtype, law.parameter_dtype().into_iter().chain(beside))?;
    let missing = Error::NoClosedForm { form: asked.name() };
    let result = law.form(asked, &site)?.ok_or(missing)?;
    Ok(if result.dtype() == site.dtype { result } else { result.cast(site.dtype) })
}
