//! The `random_*` methods of tensors, and their gradients.

pub(crate) mod closed_forms;
pub(crate) mod gradients;
mod log_probs;
pub(crate) mod noise;
mod serving;
mod tensor;

pub use closed_forms::ClosedForms;
pub use noise::RandomNoise;
pub(crate) use tensor::drawn;
pub use tensor::{RandomFloat, RandomInt, RandomTensor};
