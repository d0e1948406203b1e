//! What a distribution says of its gradient. The `gradients` module works it out.

use burn::backend::DispatchTensor;

/// A distribution's parameters as they were given, and how its values depend on them.
#[derive(Clone, Debug)]
pub struct Gradient {
    pub(crate) rule: Rule,
    pub(crate) parameters: Vec<DispatchTensor>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    Beta,
    Cauchy,
    Dirichlet,
    Exponential,
    Gamma,
    Gumbel,
    Laplace,
    LogNormal,
    Normal,
    StudentT,
    TruncatedNormal,
    Uniform,
}
