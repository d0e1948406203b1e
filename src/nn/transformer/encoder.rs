//! The transformer encoder.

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
    TransformerEncoder,
    TransformerEncoderConfig,
    TransformerEncoderLayer,
    TransformerEncoderAutoregressiveCache
);

/// The input of [`TransformerEncoder::forward`].
#[derive(Clone, Debug)]
pub struct TransformerEncoderInput {
    tensor: Tensor<3>,
    masks: AttentionMasks,
}

impl TransformerEncoderInput {
    /// `[batch, length, d_model]`, with no mask.
    pub fn new(tensor: Tensor<3>) -> Self {
        Self { tensor, masks: AttentionMasks::default() }
    }

    /// Hides the positions that are true in `[batch, length]`.
    #[must_use]
    pub fn mask_pad(mut self, mask_pad: Tensor<2, Bool>) -> Self {
        self.masks.pad = Some(mask_pad);
        self
    }

    /// Hides the pairs that are true in `[batch, length, length]`.
    #[must_use]
    pub fn mask_attn(mut self, mask_attn: Tensor<3, Bool>) -> Self {
        self.masks.attn = Some(mask_attn);
        self
    }
}

impl From<TransformerEncoderInput> for theirs::TransformerEncoderInput {
    fn from(input: TransformerEncoderInput) -> Self {
        input.masks.onto(Self::new(input.tensor), Self::mask_pad, Self::mask_attn)
    }
}

impl TransformerEncoder {
    /// Runs the layers. It panics if a dropout acts before the model is seeded.
    pub fn forward(&self, input: TransformerEncoderInput) -> Tensor<3> {
        let AttentionMasks { pad, attn } = input.masks;
        self.layers
            .iter()
            .fold(input.tensor, |x, layer| layer.forward(x, pad.clone(), attn.clone()))
    }

    /// Runs the layers with a cache, for inference. It panics if a dropout would act.
    #[track_caller]
    pub fn forward_autoregressive_inference(
        &self,
        input: TransformerEncoderInput,
        cache: &mut theirs::TransformerEncoderAutoregressiveCache,
    ) -> Tensor<3> {
        for layer in &self.layers {
            layer.assert_infers(&input.tensor);
        }
        self.theirs().forward_autoregressive_inference(input.into(), cache)
    }
}

/// [Burn's `TransformerEncoderLayer`](theirs::TransformerEncoderLayer), with keyed dropout.
#[derive(Module, Debug)]
pub struct TransformerEncoderLayer {
    /// Self-attention.
    pub mha: MultiHeadAttention,
    /// The feed-forward network.
    pub pwff: PositionWiseFeedForward,
    /// Between attention and the feed-forward network.
    pub norm_1: LayerNorm,
    /// First if [`norm_first`](Self::norm_first), and otherwise last.
    pub norm_2: LayerNorm,
    /// On each branch, before it joins the residual.
    pub dropout: Dropout,
    /// Whether norms come before their branches.
    pub norm_first: bool,
}

same_fields!(TransformerEncoderLayer in transformer: mha, pwff, norm_1, norm_2, dropout, norm_first);

impl TransformerEncoderLayer {
    /// Runs the layer. It panics if a dropout acts before the model is seeded.
    pub fn forward(
        &self,
        input: Tensor<3>,
        mask_pad: Option<Tensor<2, Bool>>,
        mask_attn: Option<Tensor<3, Bool>>,
    ) -> Tensor<3> {
        let Self { mha, pwff, norm_1, norm_2, dropout, norm_first } = self;
        let masks = &AttentionMasks { pad: mask_pad, attn: mask_attn };
        let x = residual(input, (*norm_first, norm_2, norm_1), dropout, |x| {
            mha.context(x.clone(), x, masks)
        });
        residual(x, (*norm_first, norm_1, norm_2), dropout, |x| pwff.forward(x))
    }

    /// Runs the layer with a cache, for inference. It panics if a dropout would act.
    #[track_caller]
    pub fn forward_autoregressive_inference(
        &self,
        input: Tensor<3>,
        mask_pad: Option<Tensor<2, Bool>>,
        mask_attn: Option<Tensor<3, Bool>>,
        cache: &mut theirs::TransformerEncoderLayerAutoregressiveCache,
    ) -> Tensor<3> {
        self.assert_infers(&input);
        let layer = theirs::TransformerEncoderLayer::from(self.clone());
        layer.forward_autoregressive_inference(input, mask_pad, mask_attn, cache)
    }

    #[track_caller]
    fn assert_infers(&self, x: &Tensor<3>) {
        let dropouts = [&self.dropout, &self.mha.dropout, &self.pwff.dropout];
        assert_inference(dropouts, [x.device(), self.mha.query.weight.lazy_device()]);
    }
}
