//! Burn's own transformer modules, run with keyed dropout that keeps no mask.
//!
//! Their weights and checkpoints are untouched, and each dropout follows its layer's own probability
//! and training flag.

use super::{context::dropped_context, layers::is_training};
use crate::{
    Error, KeySource, RandomNoise, Result,
    device::Backend,
    error::or_panic,
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    nn::{
        Dropout, Linear,
        attention::{MhaOutput, MultiHeadAttention},
        transformer::{PositionWiseFeedForward, TransformerEncoder, TransformerEncoderLayer},
    },
    tensor::{
        Bool, DType, Device, Tensor,
        activation::{quiet_softmax, softmax},
    },
};
use burn_rng_kernels::engines::BLOCK_WORDS;

/// Where attention may not look. True hides a position.
#[derive(Clone, Debug, Default)]
pub struct AttentionMasks {
    /// `[batch, keys]`.
    pub pad: Option<Tensor<2, Bool>>,
    /// `[batch, queries, keys]`.
    pub attn: Option<Tensor<3, Bool>>,
}

impl AttentionMasks {
    /// Gives them to one of Burn's inputs, through its two builders.
    pub(super) fn onto<I>(
        self,
        input: I,
        mask_pad: fn(I, Tensor<2, Bool>) -> I,
        mask_attn: fn(I, Tensor<3, Bool>) -> I,
    ) -> I {
        self.attn.into_iter().fold(self.pad.into_iter().fold(input, mask_pad), mask_attn)
    }
}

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

#[track_caller]
fn check_arithmetic<const D: usize>(x: &Tensor<D>) {
    let device = x.device();
    // A device that cannot draw may still run a layer whose dropout is off.
    if let Ok(backend) = Backend::of(&device) {
        or_panic(backend.check_arithmetic(&device, x.dtype()));
    }
}

#[track_caller]
pub(super) fn check_softmax(x: &Tensor<3>) {
    check_arithmetic(x);
    if let Ok(backend) = Backend::of(&x.device()) {
        or_panic(backend.check_exp_and_log(x.dtype()));
    }
}

#[track_caller]
fn drop_out<const D: usize>(layer: &Dropout, x: Tensor<D>, source: impl KeySource) -> Tensor<D> {
    if is_training(&layer.training, &x.device()) { x.random_dropout(layer.prob, source) } else { x }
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
        check_softmax(&query);
        let (query, key) = (heads(self, query, &self.query), heads(self, key, &self.key));
        let scores = query.matmul(key.transpose()).div_scalar((self.d_k as f32).sqrt());
        let (scores, value) = (masked(self, scores, masks), heads(self, value, &self.value));
        let weights =
            if self.quiet_softmax { quiet_softmax(scores, 3) } else { softmax(scores, 3) };
        let weights = drop_out(&self.dropout, weights, source);
        MhaOutput { context: join_heads(self, weights.clone().matmul(value)), weights }
    }
}

fn heads(mha: &MultiHeadAttention, x: Tensor<3>, projection: &Linear) -> Tensor<4> {
    let [batch, len, _] = x.dims();
    projection.forward(x).reshape([batch, len, mha.n_heads, mha.d_k]).swap_dims(1, 2)
}

fn join_heads(mha: &MultiHeadAttention, heads: Tensor<4>) -> Tensor<3> {
    mha.output.forward(heads.swap_dims(1, 2).flatten(2, 3))
}

fn masked(mha: &MultiHeadAttention, scores: Tensor<4>, masks: &AttentionMasks) -> Tensor<4> {
    let pad = masks.pad.clone().map(|pad| pad.unsqueeze_dims::<4>(&[1, 2]));
    let attn = masks.attn.clone().map(|attn| attn.unsqueeze_dim::<4>(1));
    pad.into_iter().chain(attn).fold(scores, |scores, mask| scores.mask_fill(mask, mha.min_float))
}

/// Attention's context. Where dropout acts, the two divisions move from the scores to the far smaller
/// queries and context, which pays for the dropout. That could overflow in f16.
pub(super) fn attend(
    mha: &MultiHeadAttention,
    x: Tensor<3>,
    memory: Tensor<3>,
    masks: &AttentionMasks,
    source: impl KeySource,
) -> Tensor<3> {
    let drops = mha.dropout.prob > 0.0 && is_training(&mha.dropout.training, &x.device());
    if !drops || mha.quiet_softmax || x.dtype() == DType::F16 {
        return mha.forward_keyed(x, memory.clone(), memory, masks, source).context;
    }
    check_softmax(&x);
    let query = heads(mha, x, &mha.query).div_scalar((mha.d_k as f32).sqrt());
    let scores = masked(mha, query.matmul(heads(mha, memory.clone(), &mha.key).transpose()), masks);
    let value = heads(mha, memory, &mha.value);
    join_heads(mha, or_panic(dropped_context(scores, value, mha.dropout.prob, source)))
}

impl KeyedFeedForward for PositionWiseFeedForward {
    fn forward_keyed<const D: usize>(&self, input: Tensor<D>, source: impl KeySource) -> Tensor<D> {
        check_arithmetic(&input);
        let hidden = self.activation.forward(self.linear_inner.forward(input));
        self.linear_outer.forward(drop_out(&self.dropout, hidden, source))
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
    mut x: Tensor<3>,
    masks: &AttentionMasks,
    source: impl KeySource,
) -> Tensor<3> {
    check_arithmetic(&x);
    let mut words = or_panic(Allotment::new(layers, &x, source));
    for layer in layers {
        // Burn's layer gives `norm_2` to attention when norms come first, and `norm_1` otherwise.
        let input = if layer.norm_first { layer.norm_2.forward(x.clone()) } else { x.clone() };
        let attended = attend(&layer.mha, input.clone(), input, masks, &mut words);
        x = x + drop_out(&layer.dropout, attended, &mut words);

        let normed = layer.norm_1.forward(x.clone());
        let fed = drop_out(
            &layer.dropout,
            layer.pwff.forward_keyed(normed.clone(), &mut words),
            &mut words,
        );
        x = if layer.norm_first { x + fed } else { layer.norm_2.forward(normed + fed) };
    }
    x
}

/// The words of all of an encoder's dropouts, reserved at once and handed out in turn.
/// There are none if no dropout acts.
struct Allotment(Option<Origin>, Option<Window>);

impl Allotment {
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

impl KeySource for &mut Allotment {}

impl Source for &mut Allotment {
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
