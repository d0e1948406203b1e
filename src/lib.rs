#![doc = include_str!("../README.md")]

pub mod distributions;

mod backends;
mod error;
mod keys;
mod request;
mod tensor;

pub use burn_rng_kernels::Engine;
pub use distributions::Distribution;
pub use error::{Error, Result};
pub use keys::{Generator, Key, KeySource, Label, Shard};
pub use tensor::{RandomFloat, RandomInt, RandomTensor};

/// Forces a launch blueprint, for this crate's tests and benchmarks.
#[doc(hidden)]
pub mod tuning {
    pub use crate::keys::Forced;
    pub use burn_rng_kernels::draw::Blueprint;
}

/// Keys, distributions and the traits that put `random_*` methods on tensors.
pub mod prelude {
    pub use crate::{
        Engine, Generator, Key, KeySource, RandomFloat, RandomInt, RandomTensor,
        distributions::{Bernoulli, Bits, Fbm, Fgn, Normal, Stationary, Uniform, UniformInt},
    };
}
