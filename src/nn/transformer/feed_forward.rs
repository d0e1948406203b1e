//! The position-wise feed-forward network.

use crate::nn::{
    counterpart::{config, wrapper},
    keyed::KeyedFeedForward,
};
use burn::{
    nn::{Initializer, activation::ActivationConfig},
    tensor::{Device, Tensor},
};

config! {
    PositionWiseFeedForwardConfig(burn::nn::transformer::PositionWiseFeedForwardConfig) for PositionWiseFeedForward;
    new(d_model: usize, d_ff: usize);
    with_dropout(f64),
    with_initializer(Initializer),
    with_activation(ActivationConfig),
}

impl PositionWiseFeedForwardConfig {
    /// Makes the layer, which has no keys until its model is seeded.
    pub fn init(&self, device: &Device) -> PositionWiseFeedForward {
        self.0.init(device).into()
    }
}

wrapper! {
    /// [Burn's `PositionWiseFeedForward`](burn::nn::transformer::PositionWiseFeedForward), with keyed
    /// dropout. It derefs to Burn's for the fields.
    PositionWiseFeedForward(burn::nn::transformer::PositionWiseFeedForward)
}

impl PositionWiseFeedForward {
    /// Maps `[..., d_model]` to the same shape. It panics if its dropout acts before the model is seeded.
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        self.layer
            .forward_keyed(input, self.keys.lazy("PositionWiseFeedForward", self.dropout.prob))
    }
}
