//! Randomness inside models: a stream of keys, dropout and noise layers, and initialisation.
//!
//! Each of Burn's layers that draws while it runs has a counterpart here, at the same path.
//!
//! ```
//! use burn::{module::Module, nn::{Linear, LinearConfig}, tensor::{Device, Tensor}};
//! use burn_rng::{nn::{Dropout, DropoutConfig, Init, KeyStream}, prelude::*};
//!
//! #[derive(Module, Debug)]
//! struct Model {
//!     linear: Linear,
//!     dropout: Dropout,
//!     keys: KeyStream,
//! }
//!
//! let (device, key) = (Device::flex(), Key::new(42));
//! let model = Model {
//!     linear: LinearConfig::new(4, 4).init(&device),
//!     dropout: DropoutConfig::new(0.1).init(),
//!     keys: KeyStream::new(key, &device),
//! };
//! let model = model.reinitialize(&Init::new(key.fold_in("weights"))).seed_random(key.fold_in("noise"));
//!
//! let x = Tensor::<2>::random_normal([2, 4], 0.0, 1.0, &model.keys, &device);
//! assert_eq!(model.dropout.forward(model.linear.forward(x)).dims(), [2, 4]);
//! ```

pub mod activation;
pub mod attention;
mod context;
mod counterpart;
mod init;
mod key_stream;
mod keyed;
mod layer_keys;
mod layers;
mod module;
mod position;
mod relink;
pub mod transformer;

pub use init::{Fans, Init, Initializer};
pub(crate) use init::{Parameter, survey};
pub use key_stream::KeyStream;
pub use keyed::{AttentionMasks, KeyedAttention, KeyedEncoder, KeyedFeedForward};
pub use layers::{Dropout, DropoutConfig, GaussianNoise, GaussianNoiseConfig};
pub use module::{MicroBatches, RandomModule};
