//! Multi-head attention.

use crate::nn::{
    AttentionMasks, Dropout,
    counterpart::{assert_inference, config, same_fields},
    heads::heads_of,
};
use burn::{
    module::{DisplaySettings, Module, ModuleDisplay},
    nn::{
        Gelu, Initializer, Linear,
        attention::{self as theirs, MhaCache, MhaOutput},
    },
    tensor::{Bool, Device, Tensor},
};

config! {
    MultiHeadAttentionConfig(burn::nn::attention::MultiHeadAttentionConfig) for MultiHeadAttention;
    new(d_model: usize, n_heads: usize);
    with_dropout(f64),
    with_min_float(f64),
    with_quiet_softmax(bool),
    with_initializer(Initializer),
    with_key_bias(bool),
    with_value_bias(bool),
    with_query_bias(bool),
    with_output_bias(bool),
}

impl MultiHeadAttentionConfig {
    /// Makes the layer, which has no keys until its model is seeded.
    pub fn init(&self, device: &Device) -> MultiHeadAttention {
        self.0.init(device).into()
    }
}

/// The input of [`MultiHeadAttention::forward`]. Tensors are `[batch, length, d_model]`.
#[derive(Clone, Debug)]
pub struct MhaInput {
    query: Tensor<3>,
    key: Tensor<3>,
    value: Tensor<3>,
    masks: AttentionMasks,
}

impl MhaInput {
    /// One tensor as query, key and value.
    pub fn self_attn(tensor: Tensor<3>) -> Self {
        Self::new(tensor.clone(), tensor.clone(), tensor)
    }

    /// The key and the value have the same length.
    pub fn new(query: Tensor<3>, key: Tensor<3>, value: Tensor<3>) -> Self {
        Self { query, key, value, masks: AttentionMasks::default() }
    }

    /// Hides the keys that are true in `[batch, keys]`.
    #[must_use]
    pub fn mask_pad(mut self, mask_pad: Tensor<2, Bool>) -> Self {
        self.masks.pad = Some(mask_pad);
        self
    }

    /// Hides the pairs that are true in `[batch, queries, keys]`.
    #[must_use]
    pub fn mask_attn(mut self, mask_attn: Tensor<3, Bool>) -> Self {
        self.masks.attn = Some(mask_attn);
        self
    }
}

impl From<MhaInput> for theirs::MhaInput {
    fn from(MhaInput { query, key, value, masks }: MhaInput) -> Self {
        masks.onto(Self::new(query, key, value), Self::mask_pad, Self::mask_attn)
    }
}

/// [Burn's `MultiHeadAttention`](theirs::MultiHeadAttention), with keyed dropout.
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct MultiHeadAttention {
    /// Projects the queries.
    pub query: Linear,
    /// Projects the keys.
    pub key: Linear,
    /// Projects the values.
    pub value: Linear,
    /// Projects the joined heads.
    pub output: Linear,
    /// On the attention weights.
    pub dropout: Dropout,
    /// Unused, as in Burn's.
    pub activation: Gelu,
    /// The size of a position's features.
    pub d_model: usize,
    /// The number of heads.
    pub n_heads: usize,
    /// The size of a head.
    pub d_k: usize,
    /// The score of a hidden position.
    pub min_float: f64,
    /// Whether attention may attend to nothing.
    pub quiet_softmax: bool,
}

same_fields!(
    MultiHeadAttention in attention: query, key, value, output, dropout with Dropout::within_layer, activation,
    d_model, n_heads, d_k, min_float, quiet_softmax
);

impl MultiHeadAttention {
    /// Attends. It panics if its dropout acts before the model is seeded.
    #[track_caller]
    pub fn forward(&self, input: MhaInput) -> MhaOutput {
        let MhaInput { query, key, value, masks } = input;
        heads_of!(self).attend([query, key, value], &masks, |weights| self.dropout.forward(weights))
    }

    /// Attends with a cache, for inference. It panics if its dropout would act.
    #[track_caller]
    pub fn forward_cache(&self, input: MhaInput, cache: &mut MhaCache) -> MhaOutput {
        assert_inference([&self.dropout], [input.query.device(), self.query.weight.lazy_device()]);
        theirs::MultiHeadAttention::from(self.clone()).forward_cache(input.into(), cache)
    }

    /// The context alone, which is cheaper than with the weights.
    pub(in crate::nn) fn context(
        &self,
        query: Tensor<3>,
        memory: Tensor<3>,
        masks: &AttentionMasks,
    ) -> Tensor<3> {
        let (heads, dropout) = (heads_of!(self), &self.dropout);
        let plain = dropout.prob > 0.0 && dropout.shared_axes.is_empty();
        if plain && dropout.acts_on(&query.device()) && heads.can_divide_late(&query) {
            return heads.dropped_context(query, memory, masks, dropout.prob, dropout.next_key());
        }
        heads
            .attend([query, memory.clone(), memory], masks, |weights| dropout.forward(weights))
            .context
    }
}

impl ModuleDisplay for MultiHeadAttention {
    fn format(&self, settings: DisplaySettings) -> String {
        theirs::MultiHeadAttention::from(self.clone()).format(settings)
    }
}
