//! The `random_*` methods of tensors.

use super::gradients::Tracked;
use crate::{
    Error, KeySource, Result,
    backends::{self, adopt},
    device::Backend,
    distributions::{Bernoulli, Bits, Normal, Permutation, Uniform, UniformInt},
    draw::{Distribution, Job, Plan, Target},
    error::{or_panic, require},
};
use burn::tensor::{
    DType, Device, Float, Int, Shape, Tensor, TensorCreationOptions,
    kind::{Autodiff, Kind},
};

/// Draws from any [`Distribution`], for float, int and bool tensors.
///
/// `options` is `&device` or `(&device, dtype)`. Without a dtype, floats have the device's, or that of the tensor
/// parameters if it is wider. A method without `try_` panics with the text of the [`Error`] that its `try_` form returns.
///
/// ```
/// use burn::tensor::{Bool, Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let (mut rng, device) = (Generator::new(0), Device::flex());
/// let mut noise = Tensor::<2>::random_with([4, 8], &Normal::new(0.0, 2.0)?, &mut rng, &device);
/// let jitter = noise.random_like_with(&Uniform::new(-1.0, 1.0)?, &mut rng);
/// noise.random_refill(&Normal::new(0.0, 0.5)?, &mut rng);
/// let mask = Tensor::<2, Bool>::random_bernoulli([4, 8], 0.25, &mut rng, &device);
/// assert_eq!((noise + jitter).mask_fill(mask, 0.0).dims(), [4, 8]);
/// # Ok::<(), burn_rng::Error>(())
/// ```
pub trait RandomTensor<K>: Sized + sealed::Sealed {
    /// A new tensor of values from `distribution`.
    ///
    /// # Errors
    ///
    /// If the distribution or the device refuses the shape, the dtype or a tensor parameter, if the result does not fit
    /// in memory, or if the source cannot serve the draw: its stream ends, its shard or row keys do not fit the
    /// shape, or it is a host key inside a captured graph.
    fn try_random_with(
        shape: impl Into<Shape>,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Self>;

    /// A new tensor with this one's shape, dtype and device.
    ///
    /// # Errors
    ///
    /// As [`try_random_with`](Self::try_random_with).
    fn try_random_like_with(
        &self,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
    ) -> Result<Self>;

    /// Replaces this tensor by a new draw, in the same storage if nothing else holds it.
    ///
    /// Clones keep their values. As in any draw, gradients flow to the distribution's tracked parameters, and
    /// to nothing that the tensor came from.
    ///
    /// # Errors
    ///
    /// As [`try_random_with`](Self::try_random_with). The tensor is then unchanged.
    fn try_random_refill(
        &mut self,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
    ) -> Result<()>;

    /// Reorders this tensor along `axis` by a [`Permutation`]. Gradients flow back through it.
    ///
    /// ```
    /// use burn::tensor::{Device, Int, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let items = Tensor::<1, Int>::arange(0..10, &Device::flex());
    /// let shuffled = items.clone().try_random_shuffle(0, Key::new(0))?;
    /// assert_eq!(shuffled.sort(0).into_data(), items.into_data());
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such axis, or as in [any draw](Self::try_random_with).
    fn try_random_shuffle(self, axis: usize, source: impl KeySource) -> Result<Self>;

    /// [`try_random_shuffle`](Self::try_random_shuffle), panicking on bad input.
    #[track_caller]
    fn random_shuffle(self, axis: usize, source: impl KeySource) -> Self {
        or_panic(self.try_random_shuffle(axis, source))
    }

    /// [`try_random_with`](Self::try_random_with), panicking on bad input.
    #[track_caller]
    fn random_with(
        shape: impl Into<Shape>,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Self {
        or_panic(Self::try_random_with(shape, distribution, source, options))
    }

    /// [`try_random_like_with`](Self::try_random_like_with), panicking on bad input.
    #[track_caller]
    fn random_like_with(
        &self,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
    ) -> Self {
        or_panic(self.try_random_like_with(distribution, source))
    }

    /// [`try_random_refill`](Self::try_random_refill), panicking on bad input.
    #[track_caller]
    fn random_refill(&mut self, distribution: &impl Distribution<K>, source: impl KeySource) {
        or_panic(self.try_random_refill(distribution, source));
    }

    /// Shorthand for [`Bernoulli`]: true, or 1, with probability `p`.
    #[track_caller]
    fn random_bernoulli(
        shape: impl Into<Shape>,
        p: f64,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Self
    where
        Bernoulli: Distribution<K>,
    {
        Self::random_with(shape, &or_panic(Bernoulli::new(p)), source, options)
    }

    /// [`random_bernoulli`](Self::random_bernoulli) with this tensor's shape, dtype and device.
    #[track_caller]
    fn random_bernoulli_like(&self, p: f64, source: impl KeySource) -> Self
    where
        Bernoulli: Distribution<K>,
    {
        self.random_like_with(&or_panic(Bernoulli::new(p)), source)
    }
}

/// Shorthands for float tensors. They panic on bad input; the distribution's constructor with
/// [`RandomTensor::try_random_with`] returns the error instead.
///
/// ```
/// use burn::tensor::{DType, Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let (key, device) = (Key::new(42), Device::flex());
/// let x = Tensor::<2>::random_uniform([2, 3], -1.0, 1.0, key.fold_in(0), (&device, DType::F16));
/// let noise = x.random_normal_like(0.0, 0.1, key.fold_in(1));
/// assert_eq!(noise.dtype(), DType::F16);
/// ```
pub trait RandomFloat: RandomTensor<Float> {
    /// Shorthand for [`Uniform`] on `[low, high)`.
    #[track_caller]
    fn random_uniform(
        shape: impl Into<Shape>,
        low: f64,
        high: f64,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Self {
        Self::random_with(shape, &or_panic(Uniform::new(low, high)), source, options)
    }

    /// [`random_uniform`](Self::random_uniform) with this tensor's shape, dtype and device.
    #[track_caller]
    fn random_uniform_like(&self, low: f64, high: f64, source: impl KeySource) -> Self {
        self.random_like_with(&or_panic(Uniform::new(low, high)), source)
    }

    /// Shorthand for [`Normal`].
    #[track_caller]
    fn random_normal(
        shape: impl Into<Shape>,
        mean: f64,
        std: f64,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Self {
        Self::random_with(shape, &or_panic(Normal::new(mean, std)), source, options)
    }

    /// [`random_normal`](Self::random_normal) with this tensor's shape, dtype and device.
    #[track_caller]
    fn random_normal_like(&self, mean: f64, std: f64, source: impl KeySource) -> Self {
        self.random_like_with(&or_panic(Normal::new(mean, std)), source)
    }
}

/// Shorthands for int tensors. They panic on bad input, as those of [`RandomFloat`] do.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let dice = Tensor::<1, Int>::random_int([100], 1, 7, Key::new(0), &Device::flex());
/// assert!(dice.into_data().iter::<i64>().all(|face| (1..=6).contains(&face)));
/// ```
pub trait RandomInt: RandomTensor<Int> {
    /// Shorthand for [`UniformInt`] on `[low, high)`.
    #[track_caller]
    fn random_int(
        shape: impl Into<Shape>,
        low: i64,
        high: i64,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Self {
        Self::random_with(
            shape,
            &or_panic(UniformInt::new(low.into(), high.into())),
            source,
            options,
        )
    }

    /// [`random_int`](Self::random_int) with this tensor's shape, dtype and device.
    #[track_caller]
    fn random_int_like(&self, low: i64, high: i64, source: impl KeySource) -> Self {
        self.random_like_with(&or_panic(UniformInt::new(low.into(), high.into())), source)
    }

    /// Shorthand for [`Bits`]: the engine's own words.
    #[track_caller]
    fn random_bits(
        shape: impl Into<Shape>,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Self {
        Self::random_with(shape, &Bits, source, options)
    }
}

/// Runs a job for `device`, with gradients to any tracked parameters.
pub(crate) fn drawn<const D: usize, K: Autodiff>(
    job: Job,
    plan: Plan,
    tracked: Option<Tracked>,
    device: &Device,
) -> Tensor<D, K> {
    match tracked {
        Some(tracked) => Tensor::from_dispatch(tracked.run(job, plan.inputs)),
        None => adopt(Tensor::from_dispatch(backends::run(job, plan.inputs, None)), device),
    }
}

mod sealed {
    pub trait Sealed {}
}

impl<const D: usize, K: Autodiff> sealed::Sealed for Tensor<D, K> {}
impl<const D: usize> RandomFloat for Tensor<D> {}
impl<const D: usize> RandomInt for Tensor<D, Int> {}

impl<const D: usize, K: Autodiff> RandomTensor<K> for Tensor<D, K> {
    fn try_random_with(
        shape: impl Into<Shape>,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Self> {
        let (shape, TensorCreationOptions { device, dtype }) = (shape.into(), options.into());
        if shape.len() != D {
            return Err(Error::invalid("shape", shape.as_slice(), format_args!("of rank {D}")));
        }
        let wider = |own: &DType| own.size() > DType::from(device.settings().float_dtype).size();
        let of_parameters = || distribution.parameter_dtype().filter(wider);
        let dtype = dtype.or(distribution.default_dtype());
        let dtype = if K::KIND == Kind::Float { dtype.or_else(of_parameters) } else { dtype };
        let target = Target::of_kind(K::KIND, shape, dtype, device.clone())?.placed(&source)?;
        let plan = Plan::of(distribution, &target)?;
        let tracked = Tracked::of(distribution, &target)?;
        Ok(drawn(Job::new(&plan, target, source)?, plan, tracked, &device))
    }

    fn try_random_like_with(
        &self,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
    ) -> Result<Self> {
        Self::try_random_with(self.shape(), distribution, source, (&self.device(), self.dtype()))
    }

    fn try_random_refill(
        &mut self,
        distribution: &impl Distribution<K>,
        source: impl KeySource,
    ) -> Result<()> {
        let device = self.device();
        let target = Target::new(self.shape(), self.dtype(), device.clone())?.placed(&source)?;
        let plan = Plan::of(distribution, &target)?;
        let tracked = Tracked::of(distribution, &target)?;
        let job = Job::new(&plan, target, source)?;
        if tracked.is_some() {
            *self = drawn(job, plan, tracked, &device);
            return Ok(());
        }
        self.inplace(|old| {
            let drawn =
                backends::run(job, plan.inputs, Some(old.without_autodiff().into_dispatch()));
            adopt(Self::from_dispatch(drawn), &device)
        });
        Ok(())
    }

    fn try_random_shuffle(self, axis: usize, source: impl KeySource) -> Result<Self> {
        require("axis", axis, axis < D, format_args!("below the rank, {D}"))?;
        // A view can stand for far more memory than it holds, and Burn copies it before it selects.
        let (device, backend) = (self.device(), Backend::of(&self.device())?);
        let target = Target::of_any_dtype(self.shape(), self.dtype(), device, backend)?;
        target.check_memory(0, target.bytes())?;
        let order = Tensor::<1, Int>::try_random_with(
            [self.dims()[axis]],
            &Permutation,
            source,
            &target.device,
        )?;
        Ok(self.select(axis, order))
    }
}
