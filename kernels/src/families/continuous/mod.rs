//! Distributions of floats.

pub mod beta;
pub mod cauchy;
pub mod chi_squared;
pub mod exponential;
pub mod gamma;
pub mod gumbel;
pub mod laplace;
pub mod log_normal;
pub mod logistic;
pub mod normal;
pub mod pareto;
pub mod rayleigh;
pub mod student_t;
pub mod tanh_normal;
pub mod triangular;
pub mod truncated_normal;
pub mod uniform;
pub mod von_mises;
pub mod wald;
pub mod weibull;

pub(crate) mod gamma_slope;
mod quantile_slope;
