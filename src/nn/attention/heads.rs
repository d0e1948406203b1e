//! The steps that every attention layer takes.

use crate::{device::Backend, error::or_panic, nn::counterpart::check_arithmetic};
use burn::tensor::{Bool, Tensor, activation};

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
    pub(in crate::nn) fn onto<I>(
        self,
        input: I,
        mask_pad: fn(I, Tensor<2, Bool>) -> I,
        mask_attn: fn(I, Tensor<3, Bool>) -> I,
    ) -> I {
        self.attn.into_iter().fold(self.pad.into_iter().fold(input, mask_pad), mask_attn)
    }

    pub(super) fn hide(&self, scores: Tensor<4>, hidden_score: f64) -> Tensor<4> {
        let pad = self.pad.clone().map(|pad| pad.unsqueeze_dims::<4>(&[1, 2]));
        let attn = self.attn.clone().map(|attn| attn.unsqueeze_dim::<4>(1));
        pad.into_iter()
            .chain(attn)
            .fold(scores, |scores, mask| scores.mask_fill(mask, hidden_score))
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

pub(super) fn softmax(scores: Tensor<4>, quiet: bool) -> Tensor<4> {
    if quiet { activation::quiet_softmax(scores, 3) } else { activation::softmax(scores, 3) }
}
