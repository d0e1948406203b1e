//! The transformer decoder.

use super::{
    PositionWiseFeedForward,
    stack::{residual, stack},
};
use crate::nn::{
    AttentionMasks, Dropout,
    attention::MultiHeadAttention,
    counterpart::{assert_inference, same_fields},
};
use burn::{
    module::Module,
    nn::{LayerNorm, transformer as theirs},
    tensor::{Bool, Device, Tensor},
};

stack!(
    TransformerDecoder,
    TransformerDecoderConfig,
    TransformerDecoderLayer,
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

    /// Hides the memory's positions that are true in `[batch, memory length]`.
    #[must_use]
    pub fn memory_mask_pad(mut self, mask_pad: Tensor<2, Bool>) -> Self {
        self.memory_masks.pad = Some(mask_pad);
        self
    }

    /// Hides the pairs that are true in `[batch, target length, memory length]`.
    #[must_use]
    pub fn memory_mask_attn(mut self, mask_attn: Tensor<3, Bool>) -> Self {
        self.memory_masks.attn = Some(mask_attn);
        self
    }

    /// Hides the target's positions that are true in `[batch, target length]`.
    #[must_use]
    pub fn target_mask_pad(mut self, mask_pad: Tensor<2, Bool>) -> Self {
        self.target_masks.pad = Some(mask_pad);
        self
    }

    /// Hides the pairs that are true in `[batch, target length, target length]`.
    #[must_use]
    pub fn target_mask_attn(mut self, mask_attn: Tensor<3, Bool>) -> Self {
        self.target_masks.attn = Some(mask_attn);
        self
    }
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

    /// Runs the layers with a cache, for inference. It panics if a dropout would act.
    #[track_caller]
    pub fn forward_autoregressive_inference(
        &self,
        input: TransformerDecoderInput,
        cache: &mut theirs::TransformerDecoderAutoregressiveCache,
    ) -> Tensor<3> {
        for layer in &self.layers {
            layer.assert_infers(&input.target);
        }
        self.theirs().forward_autoregressive_inference(input.into(), cache)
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
        let Self { cross_attn, self_attn, pwff, norm_1, norm_2, norm_3, dropout, norm_first } =
            self;
        let x = residual(input.target, (*norm_first, norm_3, norm_1), dropout, |x| {
            self_attn.context(x.clone(), x, &input.target_masks)
        });
        let x = residual(x, (*norm_first, norm_1, norm_2), dropout, |x| {
            cross_attn.context(x, input.memory.clone(), &input.memory_masks)
        });
        let target = residual(x, (*norm_first, norm_2, norm_3), dropout, |x| pwff.forward(x));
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
        assert_inference(dropouts, [x.device(), self.self_attn.query.weight.lazy_device()]);
    }
}
