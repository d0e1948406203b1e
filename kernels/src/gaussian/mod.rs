//! Rows that are a linear map of standard normals. Those come from the stream, or from an input.

mod bridge;
mod cholesky;
mod empty;
mod factor;
mod factor_tiles;
mod mapped;
mod normals;
mod paths;
mod triangle;

pub use bridge::Bridge;
pub use cholesky::{Indefinite, cholesky, cholesky_with_slack, triangle_of, unpivoted_cholesky};
pub use empty::Empty;
pub use factor::Factor;
pub use mapped::{Batch, LinearMap, Mapped};
pub use paths::*;
pub use triangle::Triangle;
pub(crate) use {mapped::*, normals::*};
