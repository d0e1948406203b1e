//! Draws whose events are rows with coupled values: permutations, Dirichlet vectors, classes and matrices.
//!
//! A row takes four words from the stream as its key, and derives all that it needs from them.

mod categorical;
mod class_tree;
mod counts;
mod device_tree;
mod dirichlet;
mod filter;
mod host_tree;
mod keys;
mod orthogonal;
mod permutation;
mod race;
mod short_permutation;
#[cfg(feature = "sobol")]
mod sobol;

pub use categorical::{Categorical, Report};
pub use dirichlet::Dirichlet;
pub use filter::{Filter, MAX_FILTERED_CLASSES, Setting};
pub use orthogonal::Orthogonal;
pub use permutation::Permutation;
pub use race::Race;
pub use short_permutation::ShortPermutation;
#[cfg(feature = "sobol")]
pub use sobol::{Coordinates, MAX_DIMENSIONS, Sobol};
