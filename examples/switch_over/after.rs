use burn_rng::nn::{
    Dropout, DropoutConfig,
    transformer::{TransformerEncoder, TransformerEncoderConfig, TransformerEncoderInput},
};
use burn_rng::prelude::*;

include!("model.rs");

pub fn model(width: usize, device: &Device) -> Denoiser {
    Denoiser::new(width, device).seed_random(Key::new(0))
}
