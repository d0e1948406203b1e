//! Where a draw's words come from.

mod derive;
mod generator;
mod host_rng;
mod key;
mod shard;
mod source;
mod stored;

pub use derive::Label;
pub use generator::Generator;
pub use key::Key;
pub use shard::Shard;
pub use source::{Forced, KeySource, Need, Origin, Placement, Source};
pub(crate) use {shard::Window, stored::engine_numbered};
