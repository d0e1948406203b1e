//! Multi-head attention.

use crate::nn::{
    counterpart::{assert_inference, config, wrapper},
    keyed::{AttentionMasks, KeyedAttention, attend},
};
use burn::{
    nn::{
        Initializer,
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

wrapper! {
    /// [Burn's `MultiHeadAttention`](theirs::MultiHeadAttention), with keyed dropout. It derefs to Burn's
    /// for the fields.
    MultiHeadAttention(burn::nn::attention::MultiHeadAttention)
}

const NAME: &str = "MultiHeadAttention";

impl MultiHeadAttention {
    /// Attends. It panics if its dropout acts before the model is seeded.
    pub fn forward(&self, input: MhaInput) -> MhaOutput {
        let MhaInput { query, key, value, masks } = input;
        self.layer.forward_keyed(query, key, value, &masks, self.keys.lazy(NAME, self.dropout.prob))
    }

    /// Attends with a cache, for inference. It panics if its dropout would act.
    #[track_caller]
    pub fn forward_cache(&self, input: MhaInput, cache: &mut MhaCache) -> MhaOutput {
        assert_inference([&self.dropout], [input.query.device(), self.query.weight.lazy_device()]);
        self.layer.forward_cache(input.into(), cache)
    }

    /// The context alone, which is cheaper than with the weights.
    pub(in crate::nn) fn context(
        &self,
        query: Tensor<3>,
        memory: Tensor<3>,
        masks: &AttentionMasks,
    ) -> Tensor<3> {
        attend(&self.layer, query, memory, masks, self.keys.lazy(NAME, self.dropout.prob))
    }
}
