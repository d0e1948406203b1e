//! The one layer of `burn::nn::activation` that draws.

use super::{counterpart::config, link::Link};
use crate::RandomFloat;
use burn::{
    module::{DisplaySettings, Flag, Module, ModuleDisplay, Param},
    nn::activation as theirs,
    tensor::{Tensor, activation::leaky_relu},
};

config! {
    RReluConfig in activation for RRelu;
    new();
    with_lower(lower: f64),
    with_upper(upper: f64),
}

impl RReluConfig {
    /// Makes the layer, which has no keys until its model is seeded.
    pub fn init(&self) -> RRelu {
        theirs::RReluConfig::from(self.clone()).init().into()
    }
}

/// [Burn's `RRelu`](theirs::RRelu), with keyed slopes.
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct RRelu {
    /// The least slope.
    pub lower: f64,
    /// The bound of the slopes.
    pub upper: f64,
    /// Off under `valid()`, and once frozen.
    pub training: Param<Flag>,
    keys: Link,
}

/// It has no keys until its model is seeded.
impl From<theirs::RRelu> for RRelu {
    fn from(theirs::RRelu { lower, upper, training }: theirs::RRelu) -> Self {
        Self { lower, upper, training, keys: Link::of_layer(1) }
    }
}

impl From<RRelu> for theirs::RRelu {
    fn from(RRelu { lower, upper, training, .. }: RRelu) -> Self {
        Self { lower, upper, training }
    }
}

impl ModuleDisplay for RRelu {
    fn format(&self, settings: DisplaySettings) -> String {
        self.keys.history.read();
        theirs::RRelu::from(self.clone()).format(settings)
    }
}

impl RRelu {
    /// In training, scales each negative element by its own slope from `[lower, upper)`. Otherwise the
    /// slope is their middle. It panics if it draws before the model is seeded.
    #[track_caller]
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        let (lower, upper, device) = (self.lower, self.upper, input.device());
        if !self.keys.is_training(&self.training, &device) || lower == upper {
            return leaky_relu(input, (lower + upper) / 2.0);
        }
        let (keys, options) = (self.keys.next("RRelu", upper - lower), (&device, input.dtype()));
        let slopes = Tensor::random_uniform(input.shape(), lower, upper, keys, options);
        input.clone().mask_where(input.clone().lower_scalar(0.0), input * slopes)
    }
}
