//! From a tensor call to a job for a backend: every check, then the reservation of words.

mod job;
mod plan;
mod target;
pub(crate) mod wire;

pub(crate) use {
    job::{Job, Operands},
    target::storage,
};
pub use {
    plan::{Distribution, Plan, Planner},
    target::Target,
};
