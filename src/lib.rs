#![doc = include_str!("manual/links.md")]
#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

// Each module imports only from those before it.
mod error;

mod device;

mod keys;

mod draw;

pub mod distributions;

pub mod custom;

mod backends;

mod ops;

mod device_keys;
mod processes;

#[cfg(feature = "dataset")]
pub mod data;
pub mod nn;

pub mod torch;

#[cfg(feature = "remote")]
pub mod remote;

pub use backends::enable_fusion;
pub use burn_rng_kernels::Engine;
pub use device_keys::{RowKeys, graph};
pub use draw::Distribution;
pub use error::{Error, Result};
pub use keys::{Generator, Key, KeySource, Label, Shard};
pub use ops::{RandomFloat, RandomInt, RandomNoise, RandomTensor};
pub use processes::FromNormals;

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
