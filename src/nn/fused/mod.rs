//! Dropout with the norm, softmax or attention around it, each with a backward pass of its own.

mod attention;
mod mask;
mod norm;
mod softmax;

pub use norm::Norm;
pub(super) use norm::normed;
pub(super) use softmax::Softmax;
pub use softmax::{AttentionMasks, SoftmaxOptions};

use crate::{KeySource, Result, error::or_panic};
use burn::tensor::Tensor;

/// Dropout where a transformer has it. The layers of [`nn`](super) use these, and so can models of other shapes.
///
/// Each drops the elements that [`random_dropout`](crate::RandomNoise::random_dropout) would with the same source, and
/// keeps only its inputs for the backward pass. On a GPU the norm and the softmax are one kernel each way, which
/// computes in at least f32. Other devices compose Burn's ops, so the last digits differ.
///
/// These always act. A method without `try_` panics with the text of the [`Error`](crate::Error) that its `try_` form returns.
///
/// ```
/// use burn::{nn::LayerNormConfig, tensor::{Device, Tensor}};
/// use burn_rng::{nn::SoftmaxOptions, prelude::*};
///
/// let (mut rng, device) = (Generator::new(0), Device::flex().autodiff());
/// let norm = LayerNormConfig::new(16).init(&device);
/// let x = Tensor::<4>::random_normal([2, 4, 10, 16], 0.0, 1.0, &mut rng, &device);
/// let attended = x.clone().random_attention(x.clone(), x.clone(), 0.1, &SoftmaxOptions::default(), &mut rng);
/// let output = attended.random_dropout_add_norm(0.1, x, &norm, &mut rng);
/// assert_eq!(output.dims(), [2, 4, 10, 16]);
/// ```
pub trait FusedDropout: Sized {
    /// `norm(residual + dropout(self))`, for a `&LayerNorm` or a `&RmsNorm`.
    ///
    /// # Errors
    ///
    /// If the two tensors differ in shape, dtype or device, if their last axis is not the norm's, or as in
    /// [`try_random_dropout`](crate::RandomNoise::try_random_dropout).
    fn try_random_dropout_add_norm<'a>(
        self,
        p: f64,
        residual: Self,
        norm: impl Into<Norm<'a>>,
        source: impl KeySource,
    ) -> Result<Self>;

    /// `dropout(softmax(self))` along the last axis.
    ///
    /// # Errors
    ///
    /// If a mask does not fit, if the scale is not finite, in f64 on wgpu, or as in
    /// [`try_random_dropout`](crate::RandomNoise::try_random_dropout).
    fn try_random_softmax_dropout(
        self,
        p: f64,
        options: &SoftmaxOptions,
        source: impl KeySource,
    ) -> Result<Self>;

    /// `dropout(softmax(self · keyᵀ * scale)) · value`. Each tensor is `[batch, heads, length, size]`, or has any
    /// other leading axes.
    ///
    /// It works on a block of queries at a time, and keeps no scores, so its memory grows only with the length. A shard
    /// is given in the shape of the scores, `[batch, heads, queries, keys]`.
    ///
    /// # Errors
    ///
    /// If the tensors do not fit together or have no key, or as in [`try_random_softmax_dropout`](Self::try_random_softmax_dropout).
    fn try_random_attention(
        self,
        key: Self,
        value: Self,
        p: f64,
        options: &SoftmaxOptions,
        source: impl KeySource,
    ) -> Result<Self>;

    /// [`try_random_dropout_add_norm`](Self::try_random_dropout_add_norm), panicking on bad input.
    #[track_caller]
    fn random_dropout_add_norm<'a>(
        self,
        p: f64,
        residual: Self,
        norm: impl Into<Norm<'a>>,
        source: impl KeySource,
    ) -> Self {
        or_panic(self.try_random_dropout_add_norm(p, residual, norm, source))
    }

    /// [`try_random_softmax_dropout`](Self::try_random_softmax_dropout), panicking on bad input.
    #[track_caller]
    fn random_softmax_dropout(
        self,
        p: f64,
        options: &SoftmaxOptions,
        source: impl KeySource,
    ) -> Self {
        or_panic(self.try_random_softmax_dropout(p, options, source))
    }

    /// [`try_random_attention`](Self::try_random_attention), panicking on bad input.
    #[track_caller]
    fn random_attention(
        self,
        key: Self,
        value: Self,
        p: f64,
        options: &SoftmaxOptions,
        source: impl KeySource,
    ) -> Self {
        or_panic(self.try_random_attention(key, value, p, options, source))
    }
}

impl<const D: usize> FusedDropout for Tensor<D> {
    fn try_random_dropout_add_norm<'a>(
        self,
        p: f64,
        residual: Self,
        norm: impl Into<Norm<'a>>,
        source: impl KeySource,
    ) -> Result<Self> {
        norm::dropout_add_norm(self, p, residual, norm.into(), source)
    }

    fn try_random_softmax_dropout(
        self,
        p: f64,
        options: &SoftmaxOptions,
        source: impl KeySource,
    ) -> Result<Self> {
        softmax::softmax_dropout(self, p, options, source)
    }

    fn try_random_attention(
        self,
        key: Self,
        value: Self,
        p: f64,
        options: &SoftmaxOptions,
        source: impl KeySource,
    ) -> Result<Self> {
        attention::attention([self, key, value], p, options, source)
    }
}
