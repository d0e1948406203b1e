//! The steps that every attention layer takes.

use crate::{
    device::Backend,
    error::or_panic,
    nn::{
        AttentionMasks, Dropout, FusedDropout, SoftmaxOptions, counterpart::check_arithmetic,
        fused::Softmax, layers::DropoutKeys,
    },
};
use burn::tensor::{Bool, Tensor};

impl AttentionMasks {
    /// Gives them to one of Burn's inputs, through its two builders.
    pub(in crate::nn) fn onto<I>(
        self,
        input: I,
        mask_pad: fn(I, Tensor<2, Bool>) -> I,
        mask_attn: fn(I, Tensor<3, Bool>) -> I,
    ) -> I {
        self.attn.into_iter().fold(self.pad.into_iter().fold(input, mask_pad), mask_attn)
    }
}

/// An input's two builders for its field `$masks`.
macro_rules! mask_builders {
    ($masks:ident: $pad:ident, $attn:ident) => {
        /// Hides the keys that are true in `[batch, keys]`.
        #[must_use]
        pub fn $pad(mut self, mask: Tensor<2, burn::tensor::Bool>) -> Self {
            self.$masks.pad = Some(mask);
            self
        }

        /// Hides the pairs that are true in `[batch, queries, keys]`.
        #[must_use]
        pub fn $attn(mut self, mask: Tensor<3, burn::tensor::Bool>) -> Self {
            self.$masks.attn = Some(mask);
            self
        }
    };
}

pub(in crate::nn) use mask_builders;

#[track_caller]
pub(super) fn check_softmax(x: &Tensor<3>) {
    check_arithmetic(x);
    if let Ok(backend) = Backend::of(&x.device()) {
        or_panic(backend.check_exp_and_log(x.dtype()));
    }
}

/// From `[batch, length, count * size]` to `[batch, count, length, size]`.
pub(super) fn split(x: Tensor<3>, count: usize, size: usize) -> Tensor<4> {
    let [batch, len, _] = x.dims();
    x.reshape([batch, len, count, size]).swap_dims(1, 2)
}

pub(super) fn join(heads: Tensor<4>) -> Tensor<3> {
    heads.swap_dims(1, 2).flatten(2, 3)
}

/// The weights of these scores, after their dropout.
#[track_caller]
pub(super) fn weights(
    scores: Tensor<4>,
    options: &SoftmaxOptions,
    dropout: &Dropout,
    keys: &mut impl DropoutKeys,
) -> Tensor<4> {
    if dropout.fuses_on(&scores.device()) {
        return scores.random_softmax_dropout(dropout.prob, options, keys.source(dropout));
    }
    let softmax = or_panic(Softmax::new(options, 1.0, scores.dims(), &scores.device()));
    keys.drop_out(dropout, softmax.composed(scores))
}
