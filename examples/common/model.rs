// The model of the examples in docs/training.md.

use burn::{
    module::Module,
    nn::{Linear, LinearConfig},
    tensor::{Device, Tensor},
};
use burn_rng::{
    nn::{Dropout, DropoutConfig, KeyStream, Seeded},
    prelude::*,
};

#[derive(Module, Debug)]
pub struct Model {
    pub linear: Linear,
    dropout: Dropout,
    pub keys: KeyStream,
}

impl Model {
    pub fn new(key: Key, device: &Device) -> Seeded<Self> {
        let model = Self {
            linear: LinearConfig::new(4, 4).init(device),
            dropout: DropoutConfig::new(0.5).init(),
            keys: KeyStream::default(),
        };
        model.seeded(key)
    }

    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        self.dropout.forward(self.linear.forward(x.random_add_normal(0.1, &self.keys)))
    }
}

pub fn batch() -> Tensor<2> {
    Tensor::ones([8, 4], &Device::flex().autodiff())
}
