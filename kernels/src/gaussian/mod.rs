//! Rows that are a linear map of standard normals. Those come from the stream, or from an input.

mod bridge;
mod cholesky;
mod factor;
mod mapped;
mod normals;

pub use bridge::Bridge;
pub use cholesky::{Indefinite, cholesky};
pub use factor::Factor;
pub use mapped::{Batch, LinearMap, Mapped};
pub(crate) use {mapped::*, normals::*};
