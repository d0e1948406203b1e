//! Distributions whose events are rows or matrices with coupled values.

mod categorical;
mod dirichlet;
mod folded_ids;
mod multinomial;
mod orthogonal;
mod permutation;
mod weighted_permutation;

pub use categorical::Categorical;
pub use dirichlet::Dirichlet;
pub use multinomial::Multinomial;
pub use orthogonal::Orthogonal;
pub use permutation::{Permutation, ShortPermutation};
pub use weighted_permutation::WeightedPermutation;
pub(crate) use {
    categorical::{Scored, TrackedClasses},
    folded_ids::FoldedIds,
};
