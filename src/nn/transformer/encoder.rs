//! The transformer encoder.

use super::{
    PositionWiseFeedForward,
    stack::{Residual, stack},
};
use crate::nn::{
    AttentionMasks, Dropout,
    attention::{MultiHeadAttention, heads::mask_builders},
    counterpart::{assert_inference, same_fields},
    layers::{DropoutKeys, OwnKeys},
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
    TransformerEncoderInput,
    TransformerEncoderAutoregressiveCache
);

/// The input of [`TransformerEncoder::forward`].
#[derive(Clone, Debug)]
pub struct TransformerEncoderInput {
    target: Tensor<3>,
    masks: AttentionMasks,
}

impl TransformerEncoderInput {
    /// `[batch, length, d_model]`, with no mask.
    pub fn new(tensor: Tensor<3>) -> Self {
        Self { target: tensor, masks: AttentionMasks::default() }
    }

    mask_builders!(masks: mask_pad, mask_attn);
}

impl From<TransformerEncoderInput> for theirs::TransformerEncoderInput {
    fn from(input: TransformerEncoderInput) -> Self {
        input.masks.onto(Self::new(input.target), Self::mask_pad, Self::mask_attn)
    }
}

impl TransformerEncoder {
    /// Runs the layers. It panics if a dropout acts before the model is seeded.
    pub fn forward(&self, input: TransformerEncoderInput) -> Tensor<3> {
        self.layers
            .iter()
            .fold(input.target, |x, layer| layer.encode(x, &input.masks, &mut OwnKeys))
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
        self.encode(input, &AttentionMasks { pad: mask_pad, attn: mask_attn }, &mut OwnKeys)
    }

    pub(in crate::nn) fn encode(
        &self,
        x: Tensor<3>,
        masks: &AttentionMasks,
        keys: &mut impl DropoutKeys,
    ) -> Tensor<3> {
        let Self { mha, pwff, norm_1, norm_2, dropout, .. } = self;
        let mut residual = Residual { norm_first: self.norm_first, dropout, keys };
        let x = residual.add(x, [norm_2, norm_1], |x, keys| mha.context(x.clone(), x, masks, keys));
        residual.add(x, [norm_1, norm_2], |x, keys| {
            pwff.feed(x, |hidden| keys.drop_out(&pwff.dropout, hidden))
        })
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
        assert_inference(&dropouts, [x.device(), self.mha.query.weight.lazy_device()]);
    }
}
