//! `burn::nn::transformer`, with keyed dropout that keeps no mask.
//!
//! Configs, `forward` signatures and records are Burn's, so a model switches by its `use` lines and one
//! call of [`seeded`](super::RandomModule::seeded).
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use burn_rng::{nn::transformer::{TransformerEncoderConfig, TransformerEncoderInput}, prelude::*};
//!
//! let device = Device::flex().autodiff();
//! let encoder = TransformerEncoderConfig::new(16, 32, 2, 2).init(&device).seeded(Key::new(0));
//! let output = encoder.forward(TransformerEncoderInput::new(Tensor::ones([2, 5, 16], &device)));
//! assert_eq!(output.dims(), [2, 5, 16]);
//! ```

mod decoder;
mod encoder;
mod feed_forward;
mod stack;

pub use burn::nn::transformer::{
    TransformerDecoderAutoregressiveCache, TransformerDecoderLayerAutoregressiveCache,
    TransformerEncoderAutoregressiveCache, TransformerEncoderLayerAutoregressiveCache,
};
pub use decoder::{
    TransformerDecoder, TransformerDecoderConfig, TransformerDecoderInput, TransformerDecoderLayer,
};
pub use encoder::{
    TransformerEncoder, TransformerEncoderConfig, TransformerEncoderInput, TransformerEncoderLayer,
};
pub use feed_forward::{PositionWiseFeedForward, PositionWiseFeedForwardConfig};
