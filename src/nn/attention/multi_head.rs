//! Multi-head attention.

use super::heads::{check_softmax, join, mask_builders, split, weights};
use crate::nn::{
    AttentionMasks, Dropout, FusedDropout, SoftmaxOptions,
    counterpart::{assert_inference, config, same_fields},
    layers::{DropoutKeys, OwnKeys},
};
use burn::{
    module::{DisplaySettings, Module, ModuleDisplay},
    nn::{
        Gelu, Initializer, Linear,
        attention::{self as theirs, MhaCache, MhaOutput},
    },
    tensor::{Device, Tensor, assert_shape},
};

config! {
    MultiHeadAttentionConfig in attention for MultiHeadAttention;
    new(d_model, n_heads);
    with_dropout(dropout: f64),
    with_min_float(min_float: f64),
    with_quiet_softmax(quiet_softmax: bool),
    with_initializer(initializer: Initializer),
    with_key_bias(key_bias: bool),
    with_value_bias(value_bias: bool),
    with_query_bias(query_bias: bool),
    with_output_bias(output_bias: bool),
}

impl MultiHeadAttentionConfig {
    /// Makes the layer, which has no keys until its model is seeded.
    pub fn init(&self, device: &Device) -> MultiHeadAttention {
        theirs::MultiHeadAttentionConfig::from(self.clone()).init(device).into()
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

    mask_builders!(masks: mask_pad, mask_attn);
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
        self.attend([query, key, value], &masks, &mut OwnKeys)
    }

    /// Attends with a cache, for inference. It panics if its dropout would act.
    #[track_caller]
    pub fn forward_cache(&self, input: MhaInput, cache: &mut MhaCache) -> MhaOutput {
        assert_inference(&[&self.dropout], [input.query.device(), self.query.weight.lazy_device()]);
        theirs::MultiHeadAttention::from(self.clone()).forward_cache(input.into(), cache)
    }

    /// Attends from the query, the key and the value.
    #[track_caller]
    pub(in crate::nn) fn attend(
        &self,
        inputs: [Tensor<3>; 3],
        masks: &AttentionMasks,
        keys: &mut impl DropoutKeys,
    ) -> MhaOutput {
        self.weigh(self.heads(inputs), masks, keys)
    }

    /// The context alone, which needs no weights kept.
    pub(in crate::nn) fn context(
        &self,
        query: Tensor<3>,
        memory: Tensor<3>,
        masks: &AttentionMasks,
        keys: &mut impl DropoutKeys,
    ) -> Tensor<3> {
        let (dropout, [query, key, value]) =
            (&self.dropout, self.heads([query, memory.clone(), memory]));
        if !dropout.fuses_on(&query.device()) {
            return self.weigh([query, key, value], masks, keys).context;
        }
        let context = query.random_attention(
            key,
            value,
            dropout.prob,
            &self.options(masks),
            keys.source(dropout),
        );
        self.output.forward(join(context))
    }

    #[track_caller]
    fn heads(&self, [query, key, value]: [Tensor<3>; 3]) -> [Tensor<4>; 3] {
        check_inputs(&query, &key, &value);
        [(&self.query, query), (&self.key, key), (&self.value, value)]
            .map(|(projection, x)| split(projection.forward(x), self.n_heads, self.d_k))
    }

    #[track_caller]
    fn weigh(
        &self,
        [query, key, value]: [Tensor<4>; 3],
        masks: &AttentionMasks,
        keys: &mut impl DropoutKeys,
    ) -> MhaOutput {
        let scores = query.matmul(key.transpose()).div_scalar((self.d_k as f32).sqrt());
        let weights = weights(scores, &self.options(masks), &self.dropout, keys);
        MhaOutput { context: self.output.forward(join(weights.clone().matmul(value))), weights }
    }

    fn options(&self, masks: &AttentionMasks) -> SoftmaxOptions {
        SoftmaxOptions {
            masks: masks.clone(),
            min_float: self.min_float,
            quiet: self.quiet_softmax,
            scale: None,
        }
    }
}

/// The products would silently broadcast a batch of 1.
#[track_caller]
fn check_inputs(query: &Tensor<3>, key: &Tensor<3>, value: &Tensor<3>) {
    check_softmax(query);
    let ([batch, _, features], [_, keys, _]) = (query.dims(), key.dims());
    assert_shape!(key, [batch, _, features]);
    assert_shape!(value, [batch, keys, features]);
}

impl ModuleDisplay for MultiHeadAttention {
    fn format(&self, settings: DisplaySettings) -> String {
        theirs::MultiHeadAttention::from(self.clone()).format(settings)
    }
}
