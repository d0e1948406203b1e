//! Ops that perturb a tensor and carry its gradient.

use crate::{
    Error, KeySource, RandomTensor, Result,
    backends::{self, Derivative, Op, check_gradients, differentiate},
    device::Backend,
    distributions::{Bernoulli, Normal, Perturbation},
    draw::{Job, Plan, Target},
    error::{or_panic, probability, require},
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    backend::{Dispatch, ops::FloatTensorOps},
    tensor::{Device, Float, Tensor},
};
use std::sync::Arc;

/// Dropout and noise for float tensors. On an autodiff device they need the `autodiff` feature.
///
/// These always act. The modules in [`nn`](crate::nn) switch themselves off outside training. A
/// method without `try_` panics with the text of the [`Error`] that its `try_` form returns.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let (mut rng, device) = (Generator::new(0), Device::flex());
/// let images = Tensor::<4>::ones([8, 3, 16, 16], &device);
/// let dropped = images.clone().random_dropout(0.1, &mut rng);
/// let whole_channels = images.clone().random_dropout_shared(0.1, &[2, 3], &mut rng);
/// let noisy = images.random_add_normal(0.05, &mut rng);
/// let latent = Tensor::random_normal_from(dropped, whole_channels + noisy.abs(), &mut rng);
/// assert_eq!(latent.dims(), [8, 3, 16, 16]);
/// ```
pub trait RandomNoise: RandomTensor<Float> {
    /// Zeroes each element with probability `p` and scales the rest by `1 / (1 - p)`.
    ///
    /// An element is dropped where [`Bernoulli`](crate::distributions::Bernoulli)`(p)` of the same
    /// key is true, whatever the dtype. The backward pass draws the mask again, so none is kept.
    fn try_random_dropout(self, p: f64, source: impl KeySource) -> Result<Self> {
        self.try_random_dropout_shared(p, &[], source)
    }

    /// Dropout with one mask for all positions along `shared_axes`. Sharing the spatial axes gives
    /// channel dropout, and sharing all but the batch axis gives stochastic depth.
    fn try_random_dropout_shared(
        self,
        p: f64,
        shared_axes: &[usize],
        source: impl KeySource,
    ) -> Result<Self>;

    /// `self + std * z` for standard normal `z`, in one pass.
    fn try_random_add_normal(self, std: f64, source: impl KeySource) -> Result<Self>;

    /// `mean + std * z`, differentiable in both: a VAE's reparameterisation. The two broadcast
    /// together, and each element of the result has its own `z`.
    ///
    /// The product and the sum are Burn's, so devices may round them differently. It is refused in bf16
    /// where CubeCL's CPU runtime cannot compute that.
    fn try_random_normal_from(mean: Self, std: Self, source: impl KeySource) -> Result<Self>;

    /// [`try_random_dropout`](Self::try_random_dropout), panicking on bad input.
    #[track_caller]
    fn random_dropout(self, p: f64, source: impl KeySource) -> Self {
        or_panic(self.try_random_dropout(p, source))
    }

    /// [`try_random_dropout_shared`](Self::try_random_dropout_shared), panicking on bad input.
    #[track_caller]
    fn random_dropout_shared(self, p: f64, shared_axes: &[usize], source: impl KeySource) -> Self {
        or_panic(self.try_random_dropout_shared(p, shared_axes, source))
    }

    /// [`try_random_add_normal`](Self::try_random_add_normal), panicking on bad input.
    #[track_caller]
    fn random_add_normal(self, std: f64, source: impl KeySource) -> Self {
        or_panic(self.try_random_add_normal(std, source))
    }

    /// [`try_random_normal_from`](Self::try_random_normal_from), panicking on bad input.
    #[track_caller]
    fn random_normal_from(mean: Self, std: Self, source: impl KeySource) -> Self {
        or_panic(Self::try_random_normal_from(mean, std, source))
    }
}

impl<const D: usize> RandomNoise for Tensor<D> {
    fn try_random_dropout_shared(
        self,
        p: f64,
        shared_axes: &[usize],
        source: impl KeySource,
    ) -> Result<Self> {
        probability("p", p)?;
        require(
            "shared_axes",
            shared_axes,
            shared_axes.iter().all(|&axis| axis < D),
            format_args!("below the rank, {D}"),
        )?;
        let target = target_of(&self)?;
        let backend = target.backend.clone();
        let op = dropout(p, shared_axes, target, source)?;
        // The words are taken all the same, so that later draws do not depend on `p`.
        Ok(if p == 0.0 { self } else { differentiate(self, &backend, op, Derivative::Itself) })
    }

    fn try_random_add_normal(self, std: f64, source: impl KeySource) -> Result<Self> {
        let target = target_of(&self)?;
        let plan = Plan::of(&Perturbation::AddNormal { std }, &target)?;
        let backend = target.backend.clone();
        let op = reading_input(Job::new(&plan, target, source)?);
        Ok(differentiate(self, &backend, op, Derivative::One))
    }

    fn try_random_normal_from(mean: Self, std: Self, source: impl KeySource) -> Result<Self> {
        let broadcasts =
            format_args!("of a shape that broadcasts with `mean`'s, {:?}", mean.dims());
        let shape = mean
            .shape()
            .broadcast(&std.shape())
            .map_err(|_| Error::invalid("std", std.dims(), broadcasts))?;
        require(
            "std",
            std.dtype(),
            std.dtype() == mean.dtype(),
            format_args!("of `mean`'s dtype, {:?}", mean.dtype()),
        )?;
        require(
            "std",
            std.device(),
            std.device() == mean.device(),
            format_args!("on `mean`'s device, {:?}", mean.device()),
        )?;
        Backend::of(&mean.device())?.check_arithmetic(&mean.device(), mean.dtype())?;
        let noise = Self::try_random_with(
            shape,
            &Normal::new(0.0, 1.0)?,
            source,
            (&mean.device(), mean.dtype()),
        )?;
        Ok(mean + std * noise)
    }
}

fn target_of<const D: usize>(x: &Tensor<D>) -> Result<Target> {
    check_gradients(&x.device())?;
    Target::new(x.shape(), x.dtype(), x.device())
}

fn reading_input(job: Job) -> Op {
    Arc::new(move |x| backends::run(job.clone(), vec![x], None))
}

fn dropout(p: f64, shared_axes: &[usize], target: Target, source: impl KeySource) -> Result<Op> {
    if shared_axes.is_empty() {
        let plan = Plan::of(&Perturbation::Dropout { p }, &target)?;
        return Job::new(&plan, target, source).map(reading_input);
    }

    let mut small = target.clone();
    shared_axes.iter().for_each(|&axis| small.shape[axis] = 1);
    let shape = target.shape.clone();
    let masked = Job::keyless(&Plan::of(&Perturbation::Masked { p }, &target)?, target);
    let coins = Plan::of(&Bernoulli::new(p)?, &small)?;
    let mask = Job::new(&coins, small, Collapsed { source, shape: &shape, axes: shared_axes })?;
    Ok(Arc::new(move |x| {
        let mask =
            Dispatch::float_expand(backends::run(mask.clone(), Vec::new(), None), shape.clone());
        backends::run(masked.clone(), vec![x, mask], None)
    }))
}

/// A source whose shard, if it has one, is of length 1 along `axes`.
struct Collapsed<'a, S> {
    source: S,
    /// Before those axes are collapsed.
    shape: &'a [usize],
    axes: &'a [usize],
}

impl<S: KeySource> KeySource for Collapsed<'_, S> {}

impl<S: KeySource> Source for Collapsed<'_, S> {
    fn placement(&self) -> Result<Placement> {
        let mut placement = self.source.placement()?;
        if let Some(window) = &mut placement.window {
            let [mut whole, mut start] = window.bounds(self.shape)?;
            let axes = whole.iter_mut().zip(&mut start).enumerate();
            axes.filter(|(axis, _)| self.axes.contains(axis))
                .for_each(|(_, (whole, start))| (*whole, *start) = (1, 0));
            *window = Window::Box { whole, start };
        }
        Ok(placement)
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.source.reserve(need, device)
    }
}
