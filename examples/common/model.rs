// The model of the examples in docs/training.md.

use burn::{
    module::Module,
    nn::{Linear, LinearConfig},
    tensor::{Device, Tensor},
};
use burn_rng::{
    nn::{Dropout, DropoutConfig, Init, KeyStream},
    prelude::*,
};

#[derive(Module, Debug)]
pub struct Model {
    pub linear: Linear,
    dropout: Dropout,
    pub keys: KeyStream,
}

impl Model {
    pub fn new(key: Key, device: &Device) -> Self {
        let model = Self {
            linear: LinearConfig::new(4, 4).init(device),
            dropout: DropoutConfig::new(0.5).init(),
            keys: KeyStream::new(key, device),
        };
        model.reinitialize(&Init::new(key.fold_in("weights"))).seed_random(key.fold_in("noise"))
    }

    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        self.dropout.forward(self.linear.forward(x.random_add_normal(0.1, &self.keys)))
    }
}

pub fn batch() -> Tensor<2> {
    Tensor::ones([8, 4], &Device::flex().autodiff())
}
