//! The transformer decoder.

use super::{
    PositionWiseFeedForward,
    stack::{Residual, stack},
};
use crate::nn::{
    AttentionMasks, Dropout,
    attention::{MultiHeadAttention, heads::mask_builders},
    counterpart::{assert_inference, same_fields},
    layers::OwnKeys,
};
use burn::{
    module::Module,
    nn::{LayerNorm, transformer as theirs},
    tensor::{Device, Tensor},
};

stack!(
    TransformerDecoder,
    TransformerDecoderConfig,
    TransformerDecoderLayer,
    TransformerDecoderInput,
    TransformerDecoderAutoregressiveCache
);

/// The input of [`TransformerDecoder::forward`].
#[derive(Clone, Debug)]
pub struct TransformerDecoderInput {
    target: Tensor<3>,
    target_masks: AttentionMasks,
    memory: Tensor<3>,
    memory_masks: AttentionMasks,
}

impl TransformerDecoderInput {
    /// Each is `[batch, its length, d_model]`, with no mask.
    pub fn new(target: Tensor<3>, memory: Tensor<3>) -> Self {
        Self { target, target_masks: Default::default(), memory, memory_masks: Default::default() }
    }

    mask_builders!(memory_masks: memory_mask_pad, memory_mask_attn);
    mask_builders!(target_masks: target_mask_pad, target_mask_attn);
}

impl From<TransformerDecoderInput> for theirs::TransformerDecoderInput {
    fn from(ours: TransformerDecoderInput) -> Self {
        let input = Self::new(ours.target, ours.memory);
        let input = ours.target_masks.onto(input, Self::target_mask_pad, Self::target_mask_attn);
        ours.memory_masks.onto(input, Self::memory_mask_pad, Self::memory_mask_attn)
    }
}

impl TransformerDecoder {
    /// Runs the layers. It panics if a dropout acts before the model is seeded.
    pub fn forward(&self, input: TransformerDecoderInput) -> Tensor<3> {
        self.layers.iter().fold(input, |input, layer| layer.forward(input)).target
    }
}

/// [Burn's `TransformerDecoderLayer`](theirs::TransformerDecoderLayer), with keyed dropout.
#[derive(Module, Debug)]
pub struct TransformerDecoderLayer {
    /// Attention to the memory.
    pub cross_attn: MultiHeadAttention,
    /// Self-attention.
    pub self_attn: MultiHeadAttention,
    /// The feed-forward network.
    pub pwff: PositionWiseFeedForward,
    /// Between the two attentions.
    pub norm_1: LayerNorm,
    /// Before the feed-forward network.
    pub norm_2: LayerNorm,
    /// First if [`norm_first`](Self::norm_first), and otherwise last.
    pub norm_3: LayerNorm,
    /// On each branch, before it joins the residual.
    pub dropout: Dropout,
    /// Whether norms come before their branches.
    pub norm_first: bool,
}

same_fields!(TransformerDecoderLayer in transformer: cross_attn, self_attn, pwff, norm_1, norm_2, norm_3, dropout, norm_first);

impl TransformerDecoderLayer {
    /// Gives the next layer's input. It panics if a dropout acts before the model is seeded.
    pub fn forward(&self, input: TransformerDecoderInput) -> TransformerDecoderInput {
        let Self { cross_attn, self_attn, pwff, norm_1, norm_2, norm_3, dropout, .. } = self;
        let mut residual = Residual { norm_first: self.norm_first, dropout, keys: &mut OwnKeys };
        let x = residual.add(input.target, [norm_3, norm_1], |x, keys| {
            self_attn.context(x.clone(), x, &input.target_masks, keys)
        });
        let x = residual.add(x, [norm_1, norm_2], |x, keys| {
            cross_attn.context(x, input.memory.clone(), &input.memory_masks, keys)
        });
        let target = residual.add(x, [norm_2, norm_3], |x, _| pwff.forward(x));
        TransformerDecoderInput { target, ..input }
    }

    /// Runs the layer with a cache, for inference. It panics if a dropout would act.
    #[track_caller]
    pub fn forward_autoregressive_inference(
        &self,
        input: TransformerDecoderInput,
        cache: &mut theirs::TransformerDecoderLayerAutoregressiveCache,
    ) -> TransformerDecoderInput {
        self.assert_infers(&input.target);
        let layer = theirs::TransformerDecoderLayer::from(self.clone());
        let output = layer.forward_autoregressive_inference(input.clone().into(), cache);
        // Its fields are private, but a decoder of no layers gives its target.
        let no_layers =
            theirs::TransformerDecoderConfig::new(0, 0, 0, 0).init(&input.target.device());
        TransformerDecoderInput { target: no_layers.forward(output), ..input }
    }

    #[track_caller]
    fn assert_infers(&self, x: &Tensor<3>) {
        let dropouts =
            [&self.dropout, &self.self_attn.dropout, &self.cross_attn.dropout, &self.pwff.dropout];
        assert_inference(&dropouts, [x.device(), self.self_attn.query.weight.lazy_device()]);
    }
}
