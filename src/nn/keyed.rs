//! Burn's own transformer modules, run with keyed dropout that keeps no mask.
//!
//! Their weights and checkpoints are untouched, and each dropout follows its layer's own probability
//! and training flag. A call runs our counterpart, which shares the weights.

use super::{
    AttentionMasks, Dropout, attention, counterpart::check_arithmetic, layers::DropoutKeys,
    transformer,
};
use crate::{
    Error, KeySource, Result,
    error::or_panic,
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    nn::{
        attention::{MhaOutput, MultiHeadAttention},
        transformer::{PositionWiseFeedForward, TransformerEncoder, TransformerEncoderLayer},
    },
    tensor::{Device, Tensor},
};
use burn_rng_kernels::engines::BLOCK_WORDS;

/// [`MultiHeadAttention`] with keyed dropout.
///
/// ```
/// use burn::{nn::attention::MultiHeadAttentionConfig, tensor::{Device, Tensor}};
/// use burn_rng::{nn::AttentionMasks, prelude::*};
///
/// let device = Device::flex();
/// let (query, memory) = (Tensor::ones([2, 3, 16], &device), Tensor::ones([2, 5, 16], &device));
/// let attention = MultiHeadAttentionConfig::new(16, 2).init(&device);
/// let output = attention.forward_keyed(query, memory.clone(), memory, &AttentionMasks::default(), Key::new(0));
/// assert_eq!(output.context.dims(), [2, 3, 16]);
/// ```
pub trait KeyedAttention {
    /// As its `forward`, for inputs of `[batch, length, d_model]`.
    fn forward_keyed(
        &self,
        query: Tensor<3>,
        key: Tensor<3>,
        value: Tensor<3>,
        masks: &AttentionMasks,
        source: impl KeySource,
    ) -> MhaOutput;
}

/// [`PositionWiseFeedForward`] with keyed dropout.
///
/// ```
/// use burn::{nn::transformer::PositionWiseFeedForwardConfig, tensor::{Device, Tensor}};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let layer = PositionWiseFeedForwardConfig::new(16, 32).init(&device);
/// assert_eq!(layer.forward_keyed(Tensor::<2>::ones([5, 16], &device), Key::new(0)).dims(), [5, 16]);
/// ```
pub trait KeyedFeedForward {
    /// As its `forward`.
    fn forward_keyed<const D: usize>(&self, input: Tensor<D>, source: impl KeySource) -> Tensor<D>;
}

/// [`TransformerEncoder`] and its layers with keyed dropout.
///
/// ```
/// use burn::{nn::transformer::TransformerEncoderConfig, tensor::{Device, Tensor}};
/// use burn_rng::{nn::AttentionMasks, prelude::*};
///
/// let device = Device::flex();
/// let encoder = TransformerEncoderConfig::new(16, 32, 2, 2).init(&device);
/// let output = encoder.forward_keyed(Tensor::ones([2, 5, 16], &device), &AttentionMasks::default(), Key::new(0));
/// assert_eq!(output.dims(), [2, 5, 16]);
/// ```
pub trait KeyedEncoder {
    /// As its `forward`. All the dropouts share one draw's worth of the source. A shard may cut only
    /// the batch, by [`shard_batch`](KeySource::shard_batch).
    fn forward_keyed(
        &self,
        input: Tensor<3>,
        masks: &AttentionMasks,
        source: impl KeySource,
    ) -> Tensor<3>;
}

impl KeyedAttention for MultiHeadAttention {
    fn forward_keyed(
        &self,
        query: Tensor<3>,
        key: Tensor<3>,
        value: Tensor<3>,
        masks: &AttentionMasks,
        source: impl KeySource,
    ) -> MhaOutput {
        let ours = attention::MultiHeadAttention::from(self.clone());
        ours.attend([query, key, value], masks, &mut Some(source))
    }
}

impl KeyedFeedForward for PositionWiseFeedForward {
    fn forward_keyed<const D: usize>(&self, input: Tensor<D>, source: impl KeySource) -> Tensor<D> {
        let ours = transformer::PositionWiseFeedForward::from(self.clone());
        ours.feed(input, |hidden| ours.dropout.forward_with(hidden, source))
    }
}

impl KeyedEncoder for TransformerEncoderLayer {
    fn forward_keyed(
        &self,
        input: Tensor<3>,
        masks: &AttentionMasks,
        source: impl KeySource,
    ) -> Tensor<3> {
        encode(std::slice::from_ref(self), input, masks, source)
    }
}

impl KeyedEncoder for TransformerEncoder {
    fn forward_keyed(
        &self,
        input: Tensor<3>,
        masks: &AttentionMasks,
        source: impl KeySource,
    ) -> Tensor<3> {
        encode(&self.layers, input, masks, source)
    }
}

fn encode(
    layers: &[TransformerEncoderLayer],
    x: Tensor<3>,
    masks: &AttentionMasks,
    source: impl KeySource,
) -> Tensor<3> {
    check_arithmetic(&x);
    let mut words = or_panic(ReservedWords::new(layers, &x, source));
    let ours = layers.iter().cloned().map(transformer::TransformerEncoderLayer::from);
    ours.fold(x, |x, layer| layer.encode(x, masks, &mut words))
}

/// The words of all of an encoder's dropouts, reserved at once and handed out in turn.
/// There are none if no dropout acts.
struct ReservedWords(Option<Origin>, Option<Window>);

impl ReservedWords {
    fn new(
        layers: &[TransformerEncoderLayer],
        x: &Tensor<3>,
        source: impl KeySource,
    ) -> Result<Self> {
        let mut dropouts = layers
            .iter()
            .flat_map(|layer| [&layer.dropout, &layer.mha.dropout, &layer.pwff.dropout]);
        // Weights on an autodiff device bring a plain input there too.
        let mut devices = layers.iter().map(|layer| layer.mha.query.weight.lazy_device());
        let tracked = x.device().is_autodiff() || devices.any(|device| device.is_autodiff());
        if !tracked || !dropouts.any(|dropout| dropout.training.is_enabled()) {
            return Ok(Self(None, None));
        }
        let Placement { window, row_keys, .. } = source.placement()?;
        if row_keys.is_some() {
            let one =
                "one that moves on within an encoder, or a key: row keys would repeat each mask";
            return Err(Error::invalid("source", "row keys", one));
        }
        let [mut batch, len, d_model] = x.dims().map(|len| len as u128);
        match &window {
            Some(Window::Box { whole, .. }) => {
                let unsharded =
                    "absent, since an encoder's dropouts have several shapes: use `shard_batch`";
                return Err(Error::invalid("whole", whole, unsharded));
            }
            Some(rows) => batch = rows.events(&x.dims()[..1], 0)?.1.into(),
            None => {}
        }
        let words = |layer: &TransformerEncoderLayer| {
            let d_ff =
                layer.pwff.linear_inner.weight.lazy_shape().num_elements() as u128 / d_model.max(1);
            let widths = [layer.mha.n_heads as u128 * len, d_model, d_ff, d_model];
            widths
                .iter()
                .map(|width| (batch * len * width).next_multiple_of(BLOCK_WORDS as u128))
                .sum::<u128>()
        };
        let need = Need { words: layers.iter().map(words).sum(), group: BLOCK_WORDS as u64 };
        Ok(Self(Some(source.reserve(need, &x.device())?), window))
    }
}

impl DropoutKeys for ReservedWords {
    fn source(&mut self, _dropout: &Dropout) -> impl KeySource {
        self
    }
}

impl KeySource for &mut ReservedWords {}

impl Source for &mut ReservedWords {
    fn placement(&self) -> Result<Placement> {
        Ok(Placement { window: self.1.clone(), ..Placement::default() })
    }

    fn reserve(self, need: Need, _device: &Device) -> Result<Origin> {
        let next = self.0.as_mut().expect("a dropout that acts has words");
        let origin = next.clone();
        next.key = next.key.after(need.words)?;
        Ok(origin)
    }
}
