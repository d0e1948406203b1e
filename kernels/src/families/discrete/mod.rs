//! Distributions of integers. Their formulas are computed in `f32`, whatever stores the values.

pub mod alias;
pub mod bell;
pub mod chance;

pub mod bernoulli;
pub mod binomial;
pub mod bits;
pub mod geometric;
pub mod integer;
pub mod negative_binomial;
pub mod poisson;
pub mod rademacher;
