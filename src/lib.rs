#![doc = include_str!("manual/links.md")]
#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
// Some helpers serve only an optional part. The full build still finds dead code.
#![cfg_attr(
    not(all(feature = "nn", feature = "remote", feature = "sobol", feature = "torch")),
    allow(dead_code, unused_imports)
)]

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
#[cfg(feature = "processes")]
mod processes;

#[cfg(feature = "dataset")]
pub mod data;
#[cfg(feature = "nn")]
pub mod nn;

#[cfg(feature = "torch")]
pub mod torch;

#[cfg(feature = "remote")]
pub mod remote;

pub use backends::enable_fusion;
pub use burn_rng_kernels::Engine;
pub use device_keys::{RowKeys, graph};
pub use draw::Distribution;
pub use error::{Error, Result};
pub use keys::{Generator, Key, KeySource, Label, Shard};
pub use ops::{ClosedForms, RandomFloat, RandomInt, RandomNoise, RandomTensor};
#[cfg(feature = "processes")]
pub use processes::FromNormals;

/// For this crate's tests and benchmarks. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::keys::Forced;
    pub use burn_rng_kernels::__private::{Blueprint, hold_to_avx2};
}

/// Keys, distributions and the traits that put `random_*` methods on tensors.
pub mod prelude {
    #[cfg(feature = "processes")]
    pub use crate::FromNormals;
    #[cfg(feature = "nn")]
    pub use crate::nn::{
        FusedDropout, KeyedAttention, KeyedEncoder, KeyedFeedForward, RandomModule,
    };
    pub use crate::{
        ClosedForms, Engine, Generator, Key, KeySource, RandomFloat, RandomInt, RandomNoise,
        RandomTensor, RowKeys, distributions::all::*,
    };
}

#[cfg(doc)]
pub mod manual;
