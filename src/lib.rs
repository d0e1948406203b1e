#![doc = include_str!("manual/links.md")]
#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

// Each module imports only from those before it.
mod error;
mod scoped;

mod device;

mod keys;

mod draw;

pub mod distributions;
mod fusion;

mod backends;

mod gradients;

mod tensor;

mod from_normals;
mod log_probs;
mod noise;
mod row_keys;

pub mod custom;

#[cfg(feature = "dataset")]
pub mod data;
pub mod graph;
pub mod nn;
#[cfg(feature = "remote")]
pub mod remote;
pub mod torch;

pub use burn_rng_kernels::Engine;
pub use draw::Distribution;
pub use error::{Error, Result};
pub use from_normals::FromNormals;
pub use fusion::enable_fusion;
pub use keys::{Generator, Key, KeySource, Label, Shard};
pub use noise::RandomNoise;
pub use row_keys::RowKeys;
pub use tensor::{RandomFloat, RandomInt, RandomTensor};

/// For this crate's tests and benchmarks. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::keys::Forced;
    pub use burn_rng_kernels::__private::{Blueprint, hold_to_avx2};
}

/// Keys, distributions and the traits that put `random_*` methods on tensors.
pub mod prelude {
    pub use crate::{
        Engine, FromNormals, Generator, Key, KeySource, RandomFloat, RandomInt, RandomNoise,
        RandomTensor, RowKeys,
        distributions::all::*,
        nn::{KeyedAttention, KeyedEncoder, KeyedFeedForward, RandomModule},
    };
}

#[cfg(doc)]
pub mod manual;
