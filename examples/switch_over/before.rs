use burn::nn::{
    Dropout, DropoutConfig,
    transformer::{TransformerEncoder, TransformerEncoderConfig, TransformerEncoderInput},
};

include!("model.rs");

pub fn model(width: usize, device: &Device) -> Denoiser {
    Denoiser::new(width, device)
}
