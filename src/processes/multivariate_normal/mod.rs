//! The multivariate normal distribution.

mod cholesky;
mod forms;
mod host;

pub(super) use cholesky::{Inverse, times};

use super::{Gaussian, given::plain, learned::PlanOf};
use crate::{
    Result,
    distributions::parameter::{TensorParameter, widest},
    draw::{
        Distribution, Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
    ops::closed_forms::Site,
};
use burn::tensor::{DType, Float, Tensor, TensorData};
use burn_rng_kernels::__private::gaussian::LinearMap;
use cholesky::Cholesky;
use host::Host;

/// The rows of a matrix, and the columns of a factor.
const MAX_SIDE: usize = 1 << 13;

/// The multivariate normal distribution: each row along the last axis is `mean + L z`, for standard normals `z`.
///
/// Its parameters are host data, such as arrays, or [tensors with gradients](Self::from_cholesky). A matrix has at most
/// 8,192 rows and columns. The value keeps a factor from the host on the devices that it has drawn on.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let returns = MultivariateNormal::new([0.05, 0.02], [[0.04, 0.01], [0.01, 0.01]])?;
/// let x = Tensor::<2>::random_with([100_000, 2], &returns, Key::new(0), &Device::flex());
/// let product = x.prod_dim(1).mean().into_scalar::<f32>();
/// assert!((product - 0.05 * 0.02 - 0.01).abs() < 5e-4);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MultivariateNormal(Parameters);

#[derive(Clone, Debug)]
enum Parameters {
    Host(Host),
    Tensors(Cholesky),
}

impl MultivariateNormal {
    /// From a `covariance` that is symmetric and positive semi-definite but for rounding. That includes what a
    /// difference of larger matrices leaves, as in a Gaussian process's posterior. It may be singular. If it is not,
    /// `L` is its Cholesky factor.
    ///
    /// # Errors
    ///
    /// If the mean is no vector of 1 to 8,192 entries, the matrix has another size, an entry is not finite, or the
    /// matrix is no covariance.
    pub fn new(mean: impl Into<TensorData>, covariance: impl Into<TensorData>) -> Result<Self> {
        Host::new(mean.into(), covariance.into()).map(Parameters::Host).map(Self)
    }

    /// From any `factor` with a row for each entry of the mean, whose covariance is `factor · factorᵀ`. Each vector
    /// takes a normal for each of its columns.
    ///
    /// # Errors
    ///
    /// If the mean is no vector of 1 to 8,192 entries, the factor lacks as many rows or 1 to 8,192 columns, or an entry
    /// is not finite.
    pub fn from_factor(mean: impl Into<TensorData>, factor: impl Into<TensorData>) -> Result<Self> {
        Host::from_factor(mean.into(), factor.into()).map(Parameters::Host).map(Self)
    }

    /// From tensors, which get gradients: means of shape `[..., n]`, and lower triangles of shape `[..., n, n]`. Their
    /// leading axes broadcast to those of the draw. Nothing above a diagonal is read, and a density needs one above 0.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let device = Device::flex();
    /// let means = Tensor::<2>::from_floats([[0.0, 0.0], [5.0, 5.0], [9.0, 1.0]], &device);
    /// let factor = Tensor::<2>::from_floats([[1.0, 0.0], [0.5, 2.0]], &device);
    /// let law = MultivariateNormal::from_cholesky(means, factor)?;
    /// let x = Tensor::<3>::random_with([10, 3, 2], &law, Key::new(0), &device);
    /// assert_eq!(law.log_prob(x)?.dims(), [10, 3, 1]);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless the last axes have those lengths, for an `n` of 1 to 8,192.
    pub fn from_cholesky<const M: usize, const F: usize>(
        mean: Tensor<M>,
        factor: Tensor<F>,
    ) -> Result<Self> {
        let (mean, factor) =
            (TensorParameter::new("mean", mean), TensorParameter::new("factor", factor));
        Cholesky::new(mean, factor).map(Parameters::Tensors).map(Self)
    }
}

impl Distribution<Float> for MultivariateNormal {}

impl Planner for MultivariateNormal {
    fn parameter_dtype(&self) -> Option<DType> {
        let Parameters::Tensors(tensors) = &self.0 else { return None };
        widest([&tensors.mean, &tensors.factor])
    }

    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.gradient_by(target, &plain)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        self.normals(target.row_len()?)?;
        match &self.0 {
            Parameters::Host(host) => host.plan(target),
            Parameters::Tensors(tensors) => tensors.plan(false, target),
        }
    }
}

impl Gaussian for MultivariateNormal {
    const FROM_NORMALS: &[&str] = &["multivariate_normal_from_normals"];

    fn normals(&self, len: usize) -> Result<usize> {
        let (own, normals) = match &self.0 {
            Parameters::Host(host) => (host.factor.row_len(), host.factor.normals()),
            Parameters::Tensors(tensors) => (tensors.len(), tensors.len()),
        };
        require(
            "shape",
            len,
            len == own,
            format_args!("as long as the mean, {own}, on the last axis"),
        )?;
        Ok(normals)
    }

    fn gradient_by(&self, target: &Target, plan_of: PlanOf<'_, Self>) -> Result<Option<Gradient>> {
        let Parameters::Tensors(tensors) = &self.0 else { return Ok(None) };
        tensors.gradient(target, &|tensors, wide| plan_of(Self(Parameters::Tensors(tensors)), wide))
    }

    fn matrices(&self, shape: &[usize], site: &Site) -> Result<Option<Tensor<3>>> {
        let Parameters::Tensors(tensors) = &self.0 else { return Ok(None) };
        tensors.triangles(shape, site).map(Some)
    }
}

/// The scalars are the mean, and then the factor's columns, unless those are tensors.
impl Encode for MultivariateNormal {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let numbers =
            if let Parameters::Host(host) = &self.0 { host.factor.numbers() } else { &[] };
        WireForm::new(Self::NAMES[0], numbers.iter().copied())
    }
}

impl Decode for MultivariateNormal {
    const NAMES: &[&str] = &["multivariate_normal"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Ok(Self(match received.tensors {
            [] => Parameters::Host(Host::decode(received)?),
            _ => Parameters::Tensors(Cholesky::decode(received)?),
        }))
    }
}
