//! Distributions whose events are rows or matrices with coupled values.

mod categorical;
mod dirichlet;
mod folded_ids;
mod multinomial;
mod orthogonal;
mod permutation;

pub use categorical::Categorical;
pub use dirichlet::Dirichlet;
pub use multinomial::Multinomial;
pub use orthogonal::Orthogonal;
pub use permutation::Permutation;
pub(crate) use {
    categorical::{Drafts, TrackedClasses, WithLogProbs},
    folded_ids::FoldedIds,
};
