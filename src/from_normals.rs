//! Gaussian rows together with the normals behind them.

use crate::{
    KeySource, Result,
    backends::{self, adopt},
    distributions::{Gaussian, Given, Increments, RiemannLiouville},
    draw::{Job, Plan, Target},
};
use burn::tensor::{Tensor, TensorCreationOptions, kind::Kind};

/// Paths and vectors from standard normals that you give: antithetic pairs, Sobol points or correlated assets.
///
/// `Fgn`, `Fbm`, `FractionalOu`, `Stationary`, `RiemannLiouville`, `BrownianMotion` and `MultivariateNormal`
/// have it. A draw of one of them is this map, applied to the normals of the same key.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let motion = Fbm::new(0.3)?;
/// let shape = [8, motion.normals_needed(100)?];
/// let normals = Tensor::<2>::random_normal(shape, 0.0, 1.0, Key::new(0), &Device::flex());
/// let paths = motion.transform_normals(normals.clone(), 100)?;
/// let antithetic = motion.transform_normals(-normals, 100)?;
/// assert_eq!((paths + antithetic).abs().max().into_scalar::<f32>(), 0.0);
/// # Ok::<(), burn_rng::Error>(())
/// ```
pub trait FromNormals: Gaussian {
    /// How many normals a row of `len` values takes.
    fn normals_needed(&self, len: usize) -> Result<usize> {
        self.normals(len)
    }

    /// Turns each row of [`normals_needed(len)`](Self::normals_needed) normals along the last axis into `len`
    /// values, in their dtype and on their device. No gradient flows through it, so tracked normals are refused.
    fn transform_normals<const D: usize>(
        &self,
        normals: Tensor<D>,
        len: usize,
    ) -> Result<Tensor<D>> {
        let (device, mut shape) = (normals.device(), normals.shape());
        if let Some(last) = shape.last_mut() {
            *last = len;
        }
        let target = Target::new(shape, normals.dtype(), device.clone())?;
        let plan = Plan::of(&Given::new(self.clone(), normals)?, &target)?;
        plan.checked_events(&target)?;
        let rows = backends::run(Job::keyless(&plan, target), plan.inputs, None);
        Ok(adopt(Tensor::from_dispatch(rows), &device))
    }
}

impl<T: Gaussian> FromNormals for T {}

impl RiemannLiouville {
    /// The paths that [`random_with`](crate::RandomTensor::random_with) gives, and the increments of the
    /// Brownian motion that drives them. Increment `i` belongs to the step that ends at value `i`.
    ///
    /// ```
    /// use burn::tensor::Device;
    /// use burn_rng::prelude::*;
    ///
    /// // At an exponent of 1/2, the motion is the Brownian one itself.
    /// let motion = RiemannLiouville::new(0.5)?.with_horizon(1.0)?;
    /// let (paths, increments) = motion.draw_with_increments([4, 100], Key::new(0), &Device::flex())?;
    /// assert!((paths - increments.cumsum(1)).abs().max().into_scalar::<f32>() < 1e-5);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    pub fn draw_with_increments<const D: usize>(
        &self,
        shape: [usize; D],
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<(Tensor<D>, Tensor<D>)> {
        let TensorCreationOptions { device, dtype } = options.into();
        let target = Target::of_kind(Kind::Float, shape.into(), dtype, device.clone())?;
        let (plan, driving) =
            (Plan::of(self, &target)?, Plan::of(&Increments(self.clone()), &target)?);
        let paths = Job::new(&plan, target.clone(), source)?;
        let increments = paths.with(&driving, target);
        let run = |job| adopt(Tensor::from_dispatch(backends::run(job, Vec::new(), None)), &device);
        Ok((run(paths), run(increments)))
    }
}
