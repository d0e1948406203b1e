//! What a distribution says of its gradient. `ops::gradients` works it out.

use super::Plan;
use burn::{backend::DispatchTensor, tensor::Tensor};

/// A distribution's tracked parameters, and how its values depend on them.
pub struct Gradient {
    pub(crate) rule: Rule,
    pub(crate) parameters: Vec<DispatchTensor>,
}

/// The values' slopes in a parameter, as a weighted sum of draws.
pub(crate) type Slope = Vec<(f64, Plan)>;

/// Its plans are for the [widened](super::Target::widened) target, and run on the draw's own words.
pub(crate) enum Rule {
    /// One for each parameter, which broadcasts to the draw's shape.
    Slopes(Vec<Slope>),
    /// With the plan of the draw itself.
    Dirichlet(Plan),
    /// From the plan's rows to a term to subtract, which is 0 and carries the gradient.
    Change(Plan, Box<dyn Fn(Tensor<2>) -> Tensor<2>>),
}

impl Gradient {
    /// `None` if there is no parameter.
    pub(crate) fn of_slopes(terms: Vec<(DispatchTensor, Slope)>) -> Option<Self> {
        let (parameters, slopes): (Vec<_>, _) = terms.into_iter().unzip();
        (!parameters.is_empty()).then(|| Self { rule: Rule::Slopes(slopes), parameters })
    }
}
