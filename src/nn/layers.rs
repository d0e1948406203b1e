//! Dropout and noise as modules.

use super::{counterpart::saved_as_config, link::Link};
use crate::{
    KeySource, RandomNoise,
    device::Backend,
    error::{non_negative, or_panic, probability},
};
use burn::{
    module::{Content, DisplaySettings, Flag, Module, ModuleDisplay, Param},
    tensor::{Device, Tensor},
};
use serde::{Deserialize, Serialize};

/// Shows a layer's mode only where it is not the ordinary one.
fn with_mode(
    mut content: Content,
    always_on: bool,
    training: &Param<Flag>,
    keys: &Link,
) -> Option<Content> {
    keys.history.read();
    if always_on {
        content = content.add("always_on", &always_on);
    }
    if !training.is_enabled() {
        content = content.add("training", training);
    }
    content.optional()
}

// `derive(Config)` would require every field, and so refuse the files of Burn's layers.
saved_as_config!(DropoutConfig);
saved_as_config!(GaussianNoiseConfig);

/// Configuration of a [`Dropout`] layer. It also loads what Burn's own saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DropoutConfig {
    /// The probability of zeroing an element, in `[0, 1]`.
    pub prob: f64,
    /// Axes along which one mask serves every position.
    #[serde(default)]
    pub shared_axes: Vec<usize>,
    /// Whether to act outside training too, as Monte Carlo inference needs.
    #[serde(default)]
    pub always_on: bool,
}

impl DropoutConfig {
    /// A coin for each element, in training only.
    pub fn new(prob: f64) -> Self {
        Self { prob, shared_axes: Vec::new(), always_on: false }
    }

    /// Sets [`shared_axes`](Self::shared_axes).
    #[must_use]
    pub fn with_shared_axes(self, shared_axes: Vec<usize>) -> Self {
        Self { shared_axes, ..self }
    }

    /// Sets [`always_on`](Self::always_on).
    #[must_use]
    pub fn with_always_on(self, always_on: bool) -> Self {
        Self { always_on, ..self }
    }

    /// Makes the layer, which has no keys until its model is seeded. It panics on a bad `prob`.
    #[track_caller]
    pub fn init(&self) -> Dropout {
        let theirs = burn::nn::Dropout { prob: self.prob, training: Param::from_bool(true) };
        let layer = Dropout::of(theirs, Link::of_layer(1));
        Dropout { shared_axes: self.shared_axes.clone(), always_on: self.always_on, ..layer }
    }
}

/// Dropout that keeps no mask. See [`RandomNoise::try_random_dropout`].
///
/// As Burn's own does, it acts on an autodiff device unless it is frozen or under `valid()`.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::{nn::DropoutConfig, prelude::*};
///
/// let layer = DropoutConfig::new(0.5).with_always_on(true).init().seeded(Key::new(0));
/// let x = Tensor::<1>::ones([64], &Device::flex());
/// assert_ne!(layer.forward(x.clone()).into_data(), layer.forward(x).into_data());
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct Dropout {
    /// The probability of zeroing an element, in `[0, 1]`.
    pub prob: f64,
    /// Axes along which one mask serves every position.
    #[module(skip)]
    pub shared_axes: Vec<usize>,
    /// Whether to act outside training too.
    pub always_on: bool,
    training: Param<Flag>,
    pub(super) keys: Link,
}

impl Dropout {
    /// Applies the layer with its model's next key. It panics if it acts before the model is seeded.
    #[track_caller]
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        OwnKeys.drop_out(self, input)
    }

    /// Applies the layer with a key from elsewhere, such as the batch.
    #[track_caller]
    pub fn forward_with<const D: usize>(
        &self,
        input: Tensor<D>,
        source: impl KeySource,
    ) -> Tensor<D> {
        if self.acts_on(&input.device()) {
            input.random_dropout_shared(self.prob, &self.shared_axes, source)
        } else {
            input
        }
    }

    pub(super) fn acts_on(&self, device: &Device) -> bool {
        self.always_on || self.keys.is_training(&self.training, device)
    }

    /// Whether to run as a [`FusedDropout`](super::FusedDropout). With nothing to drop, only a GPU gains by that.
    pub(super) fn fuses_on(&self, device: &Device) -> bool {
        let gains = || self.prob > 0.0 || Backend::of(device).is_ok_and(|backend| backend.is_gpu());
        self.shared_axes.is_empty() && self.acts_on(device) && gains()
    }

    /// As the one dropout of an attention or feed-forward layer, whose path it is keyed by.
    pub(super) fn within_layer(theirs: burn::nn::Dropout) -> Self {
        Self::of(theirs, Link::of_layer(2))
    }

    #[track_caller]
    fn of(burn::nn::Dropout { prob, training }: burn::nn::Dropout, keys: Link) -> Self {
        let prob = or_panic(probability("prob", prob));
        Self { prob, shared_axes: Vec::new(), always_on: false, training, keys }
    }
}

/// Where the dropouts inside a larger layer take their keys from.
pub(super) trait DropoutKeys {
    /// The source of one call of `dropout` that acts.
    fn source(&mut self, dropout: &Dropout) -> impl KeySource;

    #[track_caller]
    fn drop_out<const D: usize>(&mut self, dropout: &Dropout, x: Tensor<D>) -> Tensor<D> {
        if dropout.acts_on(&x.device()) { dropout.forward_with(x, self.source(dropout)) } else { x }
    }
}

/// Each dropout asks its model's position.
pub(super) struct OwnKeys;

impl DropoutKeys for OwnKeys {
    #[track_caller]
    fn source(&mut self, dropout: &Dropout) -> impl KeySource {
        dropout.keys.next("Dropout", dropout.prob)
    }
}

/// One source, for a layer with one dropout.
impl<S: KeySource> DropoutKeys for Option<S> {
    fn source(&mut self, _dropout: &Dropout) -> impl KeySource {
        self.take().expect("the layer has one dropout")
    }
}

/// Keeps the probability and whether it is frozen. It has no keys until its model is seeded.
impl From<burn::nn::Dropout> for Dropout {
    fn from(theirs: burn::nn::Dropout) -> Self {
        Self::of(theirs, Link::of_layer(1))
    }
}

/// Keeps the probability and whether it is frozen. Burn's has no `shared_axes` or `always_on`.
impl From<Dropout> for burn::nn::Dropout {
    fn from(ours: Dropout) -> Self {
        // This is how a layer is printed, or run with a cache.
        ours.keys.history.read();
        Self { prob: ours.prob, training: ours.training }
    }
}

impl ModuleDisplay for Dropout {
    fn custom_settings(&self) -> Option<DisplaySettings> {
        DisplaySettings::new().with_new_line_after_attribute(false).optional()
    }

    fn custom_content(&self, content: Content) -> Option<Content> {
        let mut content = content.add("prob", &self.prob);
        if !self.shared_axes.is_empty() {
            content = content.add_debug_attribute("shared_axes", &self.shared_axes);
        }
        with_mode(content, self.always_on, &self.training, &self.keys)
    }
}

/// Configuration of a [`GaussianNoise`] layer. It also loads what Burn's own saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GaussianNoiseConfig {
    /// The noise's standard deviation.
    pub std: f64,
    /// Whether to act outside training too, as Monte Carlo inference needs.
    #[serde(default)]
    pub always_on: bool,
}

impl GaussianNoiseConfig {
    /// Noise in training only.
    pub fn new(std: f64) -> Self {
        Self { std, always_on: false }
    }

    /// Sets [`always_on`](Self::always_on).
    #[must_use]
    pub fn with_always_on(self, always_on: bool) -> Self {
        Self { always_on, ..self }
    }

    /// Makes the layer, which has no keys until its model is seeded. It panics on a bad `std`.
    #[track_caller]
    pub fn init(&self) -> GaussianNoise {
        GaussianNoise {
            std: or_panic(non_negative("std", self.std)),
            always_on: self.always_on,
            training: Param::from_bool(true),
            keys: Link::of_layer(1),
        }
    }
}

/// Adds normal noise. See [`RandomNoise::try_random_add_normal`].
///
/// As Burn's own does, it acts on an autodiff device unless it is frozen or under `valid()`.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::{nn::GaussianNoiseConfig, prelude::*};
///
/// let layer = GaussianNoiseConfig::new(0.5).with_always_on(true).init().seeded(Key::new(0));
/// let x = Tensor::<1>::ones([64], &Device::flex());
/// assert_ne!(layer.forward(x.clone()).into_data(), layer.forward(x).into_data());
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct GaussianNoise {
    /// The noise's standard deviation.
    pub std: f64,
    /// Whether to act outside training too.
    pub always_on: bool,
    training: Param<Flag>,
    keys: Link,
}

impl GaussianNoise {
    /// Applies the layer with its model's next key. It panics if it acts before the model is seeded.
    #[track_caller]
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        if self.acts_on(&input.device()) {
            self.forward_with(input, self.keys.next("GaussianNoise", self.std))
        } else {
            input
        }
    }

    /// Applies the layer with a key from elsewhere, such as the batch.
    #[track_caller]
    pub fn forward_with<const D: usize>(
        &self,
        input: Tensor<D>,
        source: impl KeySource,
    ) -> Tensor<D> {
        if self.acts_on(&input.device()) {
            input.random_add_normal(self.std, source)
        } else {
            input
        }
    }

    fn acts_on(&self, device: &Device) -> bool {
        self.always_on || self.keys.is_training(&self.training, device)
    }
}

impl ModuleDisplay for GaussianNoise {
    fn custom_settings(&self) -> Option<DisplaySettings> {
        DisplaySettings::new().with_new_line_after_attribute(false).optional()
    }

    fn custom_content(&self, content: Content) -> Option<Content> {
        with_mode(content.add("std", &self.std), self.always_on, &self.training, &self.keys)
    }
}
