//! The one layer of `burn::nn::activation` that draws.

use super::{
    counterpart::{config, wrapper},
    layers::is_training,
};
use crate::RandomFloat;
use burn::tensor::{Tensor, activation::leaky_relu};

config! {
    RReluConfig(burn::nn::activation::RReluConfig) for RRelu;
    new();
    with_lower(f64),
    with_upper(f64),
}

impl RReluConfig {
    /// Makes the layer, which has no keys until its model is seeded.
    pub fn init(&self) -> RRelu {
        self.0.init().into()
    }
}

wrapper! {
    /// [Burn's `RRelu`](burn::nn::activation::RRelu), with keyed slopes.
    RRelu(burn::nn::activation::RRelu)
}

impl RRelu {
    /// In training, scales each negative element by its own slope from `[lower, upper)`. Otherwise the
    /// slope is their middle. It panics if it draws before the model is seeded.
    #[track_caller]
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        let (lower, upper, device) = (self.lower, self.upper, input.device());
        if lower == upper || !is_training(&self.training, &device) {
            return leaky_relu(input, (lower + upper) / 2.0);
        }
        let (keys, options) = (self.keys.next("RRelu", upper - lower), (&device, input.dtype()));
        let slopes = Tensor::random_uniform(input.shape(), lower, upper, keys, options);
        input.clone().mask_where(input.clone().lower_scalar(0.0), input * slopes)
    }
}
