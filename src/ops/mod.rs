//! The `random_*` methods of tensors, and their gradients.

pub(crate) mod gradients;
mod log_probs;
pub(crate) mod noise;
mod tensor;

pub use noise::RandomNoise;
pub use tensor::{RandomFloat, RandomInt, RandomTensor};
