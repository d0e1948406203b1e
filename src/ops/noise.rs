//! Ops that perturb a tensor and carry its gradient.

use super::gradients::nudge;
use crate::{
    Error, KeySource, RandomTensor, Result,
    backends::{self, Derivative, Op, adopt, differentiate},
    device::is_tracked,
    distributions::{Bernoulli, Gumbel, Normal, Perturbation, inside_unit, survivors_scale},
    draw::{Job, Plan, Target},
    error::{or_panic, positive, probability, require},
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    backend::{Dispatch, DispatchTensor, ops::FloatTensorOps},
    tensor::{DType, Device, Float, Int, Tensor, activation::softmax},
};
use std::sync::Arc;

/// Dropout, noise and rounding for float tensors.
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
    ///
    /// # Errors
    ///
    /// If `p` is outside `[0, 1]`, or as in [any draw](RandomTensor::try_random_with).
    fn try_random_dropout(self, p: f64, source: impl KeySource) -> Result<Self> {
        self.try_random_dropout_shared(p, &[], source)
    }

    /// Dropout with one mask for all positions along `shared_axes`. Sharing the spatial axes gives
    /// channel dropout, and sharing all but the batch axis gives stochastic depth.
    ///
    /// # Errors
    ///
    /// If `p` is outside `[0, 1]` or an axis does not exist, or as in [any draw](RandomTensor::try_random_with).
    fn try_random_dropout_shared(
        self,
        p: f64,
        shared_axes: &[usize],
        source: impl KeySource,
    ) -> Result<Self>;

    /// `self + std * z` for standard normal `z`, in one pass.
    ///
    /// # Errors
    ///
    /// If `std` is negative or too large for the dtype, or as in [any draw](RandomTensor::try_random_with).
    fn try_random_add_normal(self, std: f64, source: impl KeySource) -> Result<Self>;

    /// `mean + std * z`, differentiable in both: a VAE's reparameterisation. The two broadcast
    /// together, and each element of the result has its own `z`. A negative `std` gives NaN, as in
    /// [`Normal::per_element`].
    ///
    /// The product and the sum are Burn's, so devices may round them differently.
    ///
    /// # Errors
    ///
    /// If the two do not broadcast or differ in dtype or device, in bf16 where CubeCL's CPU runtime cannot compute
    /// that, or as in [any draw](RandomTensor::try_random_with).
    fn try_random_normal_from(mean: Self, std: Self, source: impl KeySource) -> Result<Self>;

    /// Rounds f32 to `F16` or `BF16` without bias: to the nearest value on either side, with a chance that
    /// grows as it comes nearer. So updates smaller than a weight's last place still add up.
    ///
    /// Values that the dtype holds stay as they are. A NaN, an infinity or a value beyond the dtype's largest
    /// becomes what `cast` makes of it. Gradients pass through unchanged.
    ///
    /// ```
    /// use burn::tensor::{DType, Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let updated = Tensor::<1>::full([100_000], 1.001, &Device::flex());
    /// let weights = updated.try_random_round(DType::BF16, Key::new(0))?;
    /// assert!((weights.cast(DType::F64).mean().into_scalar::<f64>() - 1.001).abs() < 1e-4);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the tensor is not f32 or `dtype` is another, or as in [any draw](RandomTensor::try_random_with).
    fn try_random_round(self, dtype: DType, source: impl KeySource) -> Result<Self>;

    /// A differentiable stand-in for a one-hot draw from the logits on the last axis:
    /// `softmax((self + gumbel) / temperature)`. A share is 0 only where its logit is
    /// -∞, and 1 only where all the others are.
    ///
    /// It is computed in at least f32. The softmax is Burn's, so devices may round it differently.
    ///
    /// # Errors
    ///
    /// If `temperature` is not above 0, if there is no class, in f64 on wgpu, or
    /// as in [any draw](RandomTensor::try_random_with).
    fn try_random_gumbel_softmax(self, temperature: f64, source: impl KeySource) -> Result<Self>;

    /// The straight-through form: a one-hot draw from the logits on the last axis, with the gradient of
    /// [`try_random_gumbel_softmax`](Self::try_random_gumbel_softmax) of the same key.
    ///
    /// # Errors
    ///
    /// As [`try_random_gumbel_softmax`](Self::try_random_gumbel_softmax).
    fn try_random_gumbel_one_hot(self, temperature: f64, source: impl KeySource) -> Result<Self>;

    /// [`try_random_round`](Self::try_random_round), panicking on bad input.
    #[track_caller]
    fn random_round(self, dtype: DType, source: impl KeySource) -> Self {
        or_panic(self.try_random_round(dtype, source))
    }

    /// [`try_random_gumbel_softmax`](Self::try_random_gumbel_softmax), panicking on bad input.
    #[track_caller]
    fn random_gumbel_softmax(self, temperature: f64, source: impl KeySource) -> Self {
        or_panic(self.try_random_gumbel_softmax(temperature, source))
    }

    /// [`try_random_gumbel_one_hot`](Self::try_random_gumbel_one_hot), panicking on bad input.
    #[track_caller]
    fn random_gumbel_one_hot(self, temperature: f64, source: impl KeySource) -> Self {
        or_panic(self.try_random_gumbel_one_hot(temperature, source))
    }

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
        let target = Target::new(shape.clone(), mean.dtype(), mean.device())?;
        target.backend.check_arithmetic(&target.device, target.dtype)?;
        target.check_copies(3)?;
        let noise = Self::try_random_with(
            shape,
            &Normal::new(0.0, 1.0)?,
            source,
            (&mean.device(), mean.dtype()),
        )?;
        let negative = std.clone().lower_elem(0.0);
        Ok(mean + std.mask_fill(negative, f32::NAN) * noise)
    }

    fn try_random_round(self, dtype: DType, source: impl KeySource) -> Result<Self> {
        if self.dtype() != DType::F32 {
            return Err(Error::unsupported(self.dtype(), "stochastic rounding, which takes F32"));
        }
        let (device, tracked) = (self.device(), is_tracked(&self).then(|| self.clone()));
        let target = Target::new(self.shape(), dtype, device.clone())?;
        let plan = Plan::of(&Perturbation::Round, &target)?;
        if tracked.is_some() {
            target.backend.check_arithmetic(&device, dtype)?;
        }
        let job = Job::new(&plan, target, source)?;
        let rounded = backends::run(job, vec![self.without_autodiff().into_dispatch()], None);
        let rounded = adopt(Self::from_dispatch(rounded), &device);
        Ok(tracked.into_iter().fold(rounded, |rounded, x| rounded - nudge(x).cast(dtype)))
    }

    fn try_random_gumbel_softmax(self, temperature: f64, source: impl KeySource) -> Result<Self> {
        let dtype = self.dtype();
        let [scores, soft] = noisy_logits_and_softmax(self, temperature, source)?;
        let possible = scores.without_autodiff().is_finite();
        let several = possible.clone().int().sum_dim(D - 1).greater_elem(1).expand(soft.shape());
        let (plain, [least, greatest]) = (soft.clone().without_autodiff(), inside_unit(dtype));
        let held =
            plain.clone().mask_where(possible.bool_and(several), plain.clamp(least, greatest));
        Ok((adopt(held, &soft.device()) + (soft.clone() - soft.detach())).cast(dtype))
    }

    fn try_random_gumbel_one_hot(self, temperature: f64, source: impl KeySource) -> Result<Self> {
        let dtype = self.dtype();
        let [scores, soft] = noisy_logits_and_softmax(self, temperature, source)?;
        let winners = scores.detach().argmax(D - 1);
        let mut axis = [1; D];
        axis[D - 1] = soft.dims()[D - 1];
        let classes =
            Tensor::<1, Int>::arange(0..axis[D - 1] as i64, (&soft.device(), winners.dtype()));
        let chosen = classes.reshape(axis).expand(soft.shape()).equal(winners.expand(soft.shape()));
        Ok((soft.zeros_like().mask_fill(chosen, 1.0) + (soft.clone() - soft.detach())).cast(dtype))
    }
}

/// The logits with Gumbel noise, and their softmax at `temperature`, in at least f32.
fn noisy_logits_and_softmax<const D: usize>(
    logits: Tensor<D>,
    temperature: f64,
    source: impl KeySource,
) -> Result<[Tensor<D>; 2]> {
    // Beyond these, f32 gives the same shares.
    let temperature = positive("temperature", temperature)?.clamp(1e-30, 1e30);
    let classes = logits.dims().last().copied().unwrap_or(0);
    require("shape", logits.dims(), classes > 0, "of at least one class on the last axis")?;
    let (target, dtype) = (target_of(&logits)?, logits.dtype());
    target.backend.check_arithmetic(&target.device, dtype)?;
    target.backend.check_exp_and_log(dtype)?;
    let wide = target.widened()?;
    wide.check_copies(8)?;
    let logits = logits.cast(wide.dtype);
    let scores = logits.try_random_like_with(&Gumbel::new(0.0, 1.0)?, source)? + logits;
    // The greatest is taken off first, so that a tiny temperature cannot overflow.
    let behind = scores.clone() - scores.clone().detach().max_dim(D - 1);
    Ok([scores, softmax(behind / temperature, D - 1)])
}

pub(crate) fn target_of<const D: usize>(x: &Tensor<D>) -> Result<Target> {
    Target::new(x.shape(), x.dtype(), x.device())
}

fn reading_input(job: Job) -> Op {
    Arc::new(move |x| backends::run(job.clone(), vec![x], None))
}

fn dropout(p: f64, shared_axes: &[usize], target: Target, source: impl KeySource) -> Result<Op> {
    let (backend, dtype) = (&target.backend, target.dtype);
    // A kernel of ours would cut Burn's in two. A mask costs less.
    let by_burns_ops = backends::fuses_without_draws(backend) && backend.casts_exactly(dtype);
    if shared_axes.is_empty() && !by_burns_ops {
        let plan = Plan::of(&Perturbation::Dropout { p }, &target)?;
        return Job::new(&plan, target, source).map(reading_input);
    }

    let (shape, mut small) = (target.shape.clone(), target.clone());
    shared_axes.iter().for_each(|&axis| small.shape[axis] = 1);
    if by_burns_ops {
        small.dtype = target.device.settings().bool_dtype.into();
    }
    let masked = Job::keyless(&Plan::of(&Perturbation::Masked { p }, &target)?, target);
    let coins = Plan::of(&Bernoulli::new(p)?, &small)?;
    let mask = Job::new(&coins, small, SharedAxes { source, shape: &shape, axes: shared_axes })?;
    Ok(Arc::new(move |x| {
        let mask = backends::run(mask.clone(), Vec::new(), None);
        if !by_burns_ops {
            return backends::run(
                masked.clone(),
                vec![x, Dispatch::float_expand(mask, shape.clone())],
                None,
            );
        }
        let cast = |x: DispatchTensor, to: DType| {
            if dtype.size() == 2 { Dispatch::float_cast(x, to.into()) } else { x }
        };
        let scaled = Dispatch::float_mul_scalar(cast(x, DType::F32), survivors_scale(p).into());
        Dispatch::float_mask_fill(cast(scaled, dtype), mask, 0.0.into())
    }))
}

/// A source whose shard, if it has one, is of length 1 along `axes`.
struct SharedAxes<'a, S> {
    source: S,
    /// Before those axes are collapsed.
    shape: &'a [usize],
    axes: &'a [usize],
}

impl<S: KeySource> KeySource for SharedAxes<'_, S> {}

impl<S: KeySource> Source for SharedAxes<'_, S> {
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
