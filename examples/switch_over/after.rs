use burn_rng::nn::{
    Dropout, DropoutConfig, Seeded,
    transformer::{TransformerEncoder, TransformerEncoderConfig, TransformerEncoderInput},
};
use burn_rng::prelude::*;

include!("model.rs");

pub fn model(width: usize, device: &Device) -> Seeded<Denoiser> {
    Denoiser::new(width, device).seeded(Key::new(0))
}
