//! `burn::nn::attention`, with keyed dropout that keeps no mask.
//!
//! Configs, `forward` signatures and records are Burn's, so a model switches by its `use` lines and one
//! call of [`seeded`](super::RandomModule::seeded).
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use burn_rng::{nn::attention::{MhaInput, MultiHeadAttentionConfig}, prelude::*};
//!
//! let device = Device::flex().autodiff();
//! let attention = MultiHeadAttentionConfig::new(16, 2).init(&device).seeded(Key::new(0));
//! let output = attention.forward(MhaInput::self_attn(Tensor::ones([2, 5, 16], &device)));
//! assert_eq!(output.context.dims(), [2, 5, 16]);
//! ```

mod cross;
pub(super) mod heads;
mod multi_head;

pub use burn::nn::attention::{
    GeneratePaddingMask, MhaCache, MhaOutput, SeqLengthOption, generate_autoregressive_mask,
    generate_padding_mask,
};
pub use cross::{CrossAttention, CrossAttentionCache, CrossAttentionConfig};
pub use multi_head::{MhaInput, MultiHeadAttention, MultiHeadAttentionConfig};
