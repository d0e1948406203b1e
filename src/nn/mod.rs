//! Randomness inside models: seeding, dropout and noise layers, a stream of keys, and initialisation.
//!
//! Each of Burn's layers that draws while it runs has a counterpart here, at the same path. Build a model from
//! those, and call [`seeded`](RandomModule::seeded) on it.
//!
//! ```
//! use burn::{module::Module, nn::{Linear, LinearConfig}, tensor::{Device, Tensor}};
//! use burn_rng::{nn::{Dropout, DropoutConfig}, prelude::*};
//!
//! #[derive(Module, Debug)]
//! struct Model {
//!     linear: Linear,
//!     dropout: Dropout,
//! }
//!
//! let device = Device::flex().autodiff();
//! let run = || {
//!     let model = Model { linear: LinearConfig::new(4, 4).init(&device), dropout: DropoutConfig::new(0.1).init() };
//!     let model = model.seeded(Key::new(42));
//!     model.dropout.forward(model.linear.forward(Tensor::<2>::ones([2, 4], &device))).into_data()
//! };
//! assert_eq!(run(), run());
//! ```

pub mod activation;
pub mod attention;
mod burns_generator;
mod counterpart;
mod delegate;
mod entry;
mod fused;
mod history;
mod init;
mod key_stream;
mod keyed;
mod layers;
mod link;
mod module;
mod position;
mod relink;
mod seeded;
pub mod transformer;

pub use burns_generator::uses_burns_generator;
pub use fused::{AttentionMasks, FusedDropout, Norm, SoftmaxOptions};
pub use init::{Fans, Init, Initializer};
pub(crate) use init::{Parameter, survey};
pub use key_stream::KeyStream;
pub use keyed::{KeyedAttention, KeyedEncoder, KeyedFeedForward};
pub use layers::{Dropout, DropoutConfig, GaussianNoise, GaussianNoiseConfig};
pub use module::{MicroBatches, RandomModule};
pub use seeded::Seeded;
