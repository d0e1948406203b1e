//! From a tensor call to a job for a backend: every check, then the reservation of words.

mod gradient;
mod job;
mod plan;
mod target;
pub(crate) mod wire;

pub use {
    gradient::Gradient,
    plan::{Distribution, Plan, Planner},
    target::Target,
};
pub(crate) use {
    gradient::{Rule, Slope},
    job::{Job, Operands},
    target::{check_host_memory, storage},
};
