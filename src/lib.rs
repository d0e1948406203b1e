#![doc = include_str!("../README.md")]

#[cfg(feature = "dataset")]
pub mod data;
pub mod distributions;
pub mod graph;
pub mod nn;
#[cfg(feature = "remote")]
pub mod remote;

mod backends;
mod error;
mod keys;
mod noise;
mod request;
mod scoped;
mod tensor;

pub use burn_rng_kernels::Engine;
pub use distributions::Distribution;
pub use error::{Error, Result};
pub use keys::{Generator, Key, KeySource, Label, Shard};
pub use noise::RandomNoise;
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
        Engine, Generator, Key, KeySource, RandomFloat, RandomInt, RandomNoise, RandomTensor,
        distributions::{
            Bernoulli, Beta, Binomial, Bits, Categorical, Cauchy, Dirichlet, Exponential, Fbm, Fgn,
            Gamma, Geometric, Gumbel, Laplace, LogNormal, Normal, Permutation, Poisson, Stationary,
            StudentT, TruncatedNormal, Uniform, UniformInt,
        },
        nn::{KeyedAttention, KeyedEncoder, KeyedFeedForward, RandomModule},
    };
}
