//! What a distribution says of its gradient. `ops::gradients` works it out.

use super::Planner;
use burn::backend::DispatchTensor;
use std::sync::Arc;

/// A distribution's tracked parameters, and how its values depend on them.
pub struct Gradient {
    pub(crate) rule: Rule,
    pub(crate) parameters: Vec<DispatchTensor>,
}

pub(crate) enum Rule {
    /// For each parameter, what draws the values' slopes in it from their words.
    Slopes(Vec<Arc<dyn Planner + Send + Sync>>),
    Dirichlet,
}
