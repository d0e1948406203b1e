//! The arithmetic of multi-head attention, for Burn's layer and for ours.

use super::context::dropped_context;
use crate::{KeySource, device::Backend, error::or_panic};
use burn::{
    nn::{Linear, attention::MhaOutput},
    tensor::{
        Bool, DType, Tensor,
        activation::{quiet_softmax, softmax},
        assert_shape,
    },
};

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

#[track_caller]
pub(super) fn check_arithmetic<const D: usize>(x: &Tensor<D>) {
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

/// All of an attention layer but its dropout.
pub(super) struct Heads<'a> {
    /// Of the queries, the keys, the values and the output.
    pub projections: [&'a Linear; 4],
    pub count: usize,
    pub size: usize,
    pub min_float: f64,
    pub quiet_softmax: bool,
}

/// The two layers have the same fields, and no type in common.
macro_rules! heads_of {
    ($layer:expr) => {
        $crate::nn::heads::Heads {
            projections: [&$layer.query, &$layer.key, &$layer.value, &$layer.output],
            count: $layer.n_heads,
            size: $layer.d_k,
            min_float: $layer.min_float,
            quiet_softmax: $layer.quiet_softmax,
        }
    };
}

pub(super) use heads_of;

impl Heads<'_> {
    /// Attends from the query, the key and the value.
    #[track_caller]
    pub(super) fn attend(
        &self,
        inputs: [Tensor<3>; 3],
        masks: &AttentionMasks,
        drop_out: impl FnOnce(Tensor<4>) -> Tensor<4>,
    ) -> MhaOutput {
        self.check(inputs.each_ref());
        let ([query, key, value], [to_query, to_key, to_value, _]) = (inputs, self.projections);
        let (query, key) = (self.split(query, to_query), self.split(key, to_key));
        let scores = query.matmul(key.transpose()).div_scalar((self.size as f32).sqrt());
        let (scores, value) = (self.masked(scores, masks), self.split(value, to_value));
        let weights = drop_out(if self.quiet_softmax {
            quiet_softmax(scores, 3)
        } else {
            softmax(scores, 3)
        });
        MhaOutput { context: self.join(weights.clone().matmul(value)), weights }
    }

    /// Whether [`dropped_context`](Self::dropped_context) serves. It could overflow in f16.
    pub(super) fn can_divide_late(&self, query: &Tensor<3>) -> bool {
        !self.quiet_softmax && query.dtype() != DType::F16
    }

    /// The context under dropout of `p`. The two divisions move from the scores to the far smaller queries and
    /// context, which pays for the dropout.
    #[track_caller]
    pub(super) fn dropped_context(
        &self,
        query: Tensor<3>,
        memory: Tensor<3>,
        masks: &AttentionMasks,
        p: f64,
        source: impl KeySource,
    ) -> Tensor<3> {
        self.check([&query, &memory, &memory]);
        let [to_query, to_key, to_value, _] = self.projections;
        let query = self.split(query, to_query).div_scalar((self.size as f32).sqrt());
        let scores =
            self.masked(query.matmul(self.split(memory.clone(), to_key).transpose()), masks);
        self.join(or_panic(dropped_context(scores, self.split(memory, to_value), p, source)))
    }

    /// The products would silently broadcast a batch of 1.
    #[track_caller]
    fn check(&self, [query, key, value]: [&Tensor<3>; 3]) {
        check_softmax(query);
        let ([batch, _, features], [_, keys, _]) = (query.dims(), key.dims());
        assert_shape!(key, [batch, _, features]);
        assert_shape!(value, [batch, keys, features]);
    }

    fn split(&self, x: Tensor<3>, projection: &Linear) -> Tensor<4> {
        let [batch, len, _] = x.dims();
        projection.forward(x).reshape([batch, len, self.count, self.size]).swap_dims(1, 2)
    }

    fn join(&self, heads: Tensor<4>) -> Tensor<3> {
        let [.., output] = self.projections;
        output.forward(heads.swap_dims(1, 2).flatten(2, 3))
    }

    fn masked(&self, scores: Tensor<4>, masks: &AttentionMasks) -> Tensor<4> {
        let pad = masks.pad.clone().map(|pad| pad.unsqueeze_dims::<4>(&[1, 2]));
        let attn = masks.attn.clone().map(|attn| attn.unsqueeze_dim::<4>(1));
        pad.into_iter()
            .chain(attn)
            .fold(scores, |scores, mask| scores.mask_fill(mask, self.min_float))
    }
}
