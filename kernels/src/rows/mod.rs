//! Draws whose events are rows with coupled values: permutations, Dirichlet vectors, classes and matrices.
//!
//! A row takes four words from the stream as its key, and derives all that it needs from them.

mod bijection;
mod categorical;
mod class_tree;
mod counts;
mod device_tree;
mod dirichlet;
mod dots;
mod drafts;
mod entries;
mod filter;
mod filtered_tree;
mod host_picks;
mod host_tree;
mod keys;
mod orthogonal;
mod race;
mod shuffle;
#[cfg(feature = "sobol")]
mod sobol;
mod strata;
mod team_tree;

pub use bijection::Bijection;
pub use categorical::{Categorical, RowOutput};
pub use dirichlet::Dirichlet;
pub use dots::Dots;
pub use drafts::Drafts;
pub use entries::{Entries, Setting};
pub use filter::MAX_FILTERED_CLASSES;
pub use orthogonal::Orthogonal;
pub use shuffle::Shuffle;
#[cfg(feature = "sobol")]
pub use sobol::{Coordinates, MAX_DIMENSIONS, Sobol};
pub use strata::{MAX_STRATA, Strata};
