//! Dropout inside a norm or a softmax, forwards and backwards, in one pass each.
//!
//! These have no host twin: other devices compose Burn's ops.

mod norm;
mod row;
mod softmax;

pub use norm::Norm;
pub use row::{DroppedRows, Pass};
pub use softmax::Softmax;
