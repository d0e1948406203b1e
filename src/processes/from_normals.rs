//! Gaussian rows together with the normals behind them.

use super::{Gaussian, GivenNormals, Increments, RiemannLiouville, multivariate_normal::times};
use crate::{
    KeySource, Result,
    backends::adopt,
    device::is_tracked,
    draw::{Job, Plan, Target},
    error::require,
    ops::{
        closed_forms::Site,
        drawn,
        gradients::{Tracked, nudge, rows},
    },
};
use burn::tensor::{Int, Tensor, TensorCreationOptions, kind::Kind};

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
    ///
    /// # Errors
    ///
    /// If the distribution has no row of this length, or its covariance has no embedding.
    fn normals_needed(&self, len: usize) -> Result<usize> {
        self.normals(len)
    }

    /// Turns each row of [`normals_needed(len)`](Self::normals_needed) normals along the last axis into `len` values,
    /// in their dtype and on their device. Gradients flow to the normals through the map's matrix, and to tracked parameters.
    ///
    /// # Errors
    ///
    /// If the last axis has another length, or a draw of these rows would be refused. Tracked normals are refused where
    /// a row has more than 8,192 of them, or each path has its own exponent.
    fn transform_normals<const D: usize>(
        &self,
        normals: Tensor<D>,
        len: usize,
    ) -> Result<Tensor<D>> {
        let (device, tracked) = (normals.device(), is_tracked(&normals).then(|| normals.clone()));
        let (target, given) = posed(self, normals.without_autodiff(), len)?;
        let (plan, parameters) = (Plan::of(&given, &target)?, Tracked::of(&given, &target)?);
        plan.checked_events(&target)?;
        let tracked = tracked.filter(|_| target.bytes() > 0);
        let change = tracked.map(|normals| change_with(normals, self, &target)).transpose()?;
        let rows = drawn(Job::keyless(&plan, target), plan, parameters, &device);
        Ok(change.into_iter().fold(rows, |rows, change| rows - change))
    }
}

impl<T: Gaussian> FromNormals for T {}

/// The most normals in a row with a gradient. The matrix takes the square of that.
const MOST_TRACKED: usize = 1 << 13;

fn posed<T: Gaussian, const D: usize>(
    map: &T,
    normals: Tensor<D>,
    len: usize,
) -> Result<(Target, GivenNormals<T>)> {
    let mut shape = normals.shape();
    if let Some(last) = shape.last_mut() {
        *last = len;
    }
    Ok((
        Target::new(shape, normals.dtype(), normals.device())?,
        GivenNormals::new(map.clone(), normals),
    ))
}

/// A term to subtract from the rows. It is 0, and carries their gradient to the tracked `normals`.
fn change_with<const D: usize>(
    normals: Tensor<D>,
    map: &impl Gaussian,
    target: &Target,
) -> Result<Tensor<D>> {
    let (size, wide) = (normals.dims()[D - 1], target.widened()?);
    target.backend.check_arithmetic(&target.device, target.dtype)?;
    Target::new(normals.shape(), wide.dtype, wide.device.clone())?.check_copies(4)?;
    let site = Site { device: normals.device(), dtype: wide.dtype };
    let matrices = match map.matrices(&target.shape, &site)? {
        Some(matrices) => matrices.detach(),
        None => adopt(probed(map, size, &wide)?, &site.device),
    };
    let change = times(matrices, rows(nudge(normals.cast(wide.dtype)).into_dispatch()));
    Ok(change.reshape(target.shape.clone()).cast(target.dtype))
}

/// The one matrix of a map of `size` normals.
fn probed(map: &impl Gaussian, size: usize, wide: &Target) -> Result<Tensor<3>> {
    // Large enough for a row's mean to cost the difference no digits.
    const STEP: f64 = (1 << 20) as f64;

    let cure = format_args!(
        "taken `without_autodiff()`, since a gradient needs at most {MOST_TRACKED} normals a row"
    );
    require("normals", "tracked", size <= MOST_TRACKED, cure)?;
    // Row `i` moves normal `i` alone, and the last row none.
    let places = |count: usize| Tensor::<1, Int>::arange(0..count as i64, &wide.device);
    let moved = places(size + 1).unsqueeze_dim::<2>(1).equal(places(size).unsqueeze());
    let steps = Tensor::zeros([size + 1, size], (&wide.device, wide.dtype)).mask_fill(moved, STEP);
    let (target, given) = posed(map, steps.unsqueeze::<3>(), wide.row_len()?)?;
    let plan = Plan::of(&given, &target)?;
    plan.checked_events(&target)?;
    let images: Tensor<3> = drawn(Job::keyless(&plan, target), plan, None, &wide.device);
    Ok(((images.clone().narrow(1, 0, size) - images.narrow(1, size, 1)) / STEP).transpose())
}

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
    ///
    /// # Errors
    ///
    /// As [`try_random_with`](crate::RandomTensor::try_random_with).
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
        let tracked = Tracked::of(self, &target)?;
        let paths = Job::new(&plan, target.clone(), source)?;
        let increments = paths.with(&driving, target);
        Ok((drawn(paths, plan, tracked, &device), drawn(increments, driving, None, &device)))
    }
}
