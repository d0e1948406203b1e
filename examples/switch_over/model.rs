// The model. Both sides include this text unchanged, under their own `use` lines.

use crate::training::CHANNELS;
use burn::{
    module::Module,
    nn::{Linear, LinearConfig},
    tensor::{Device, Tensor},
};

#[derive(Module, Debug)]
pub struct Denoiser {
    embed: Linear,
    dropout: Dropout,
    encoder: TransformerEncoder,
    output: Linear,
}

impl Denoiser {
    fn new(width: usize, device: &Device) -> Self {
        Self {
            embed: LinearConfig::new(CHANNELS, width).init(device),
            dropout: DropoutConfig::new(0.1).init(),
            encoder: TransformerEncoderConfig::new(width, 4 * width, 4, 2).init(device),
            output: LinearConfig::new(width, CHANNELS).init(device),
        }
    }

    pub fn predict_noise(&self, noisy: Tensor<3>) -> Tensor<3> {
        let embedded = self.dropout.forward(self.embed.forward(noisy));
        self.output.forward(self.encoder.forward(TransformerEncoderInput::new(embedded)))
    }
}
