//! Gradients of draws in their tensor parameters.
//!
//! A kernel draws the values outside autodiff, so they are the same with and without it. Each tracked
//! parameter then adds a term that is 0, and whose derivative is the value's slope in that parameter.

mod classes;
mod dirichlet;

pub(crate) use classes::TrackedLogProbs;

use crate::{
    Result,
    backends::{self, adopt},
    draw::{Gradient, Job, Plan, Planner, Rule, Target},
};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::FloatTensorOps},
    tensor::{Shape, Tensor},
};

/// A draw whose parameters are tracked. Whatever its rank, its tensors are handled as rows.
pub(crate) struct Tracked {
    gradient: Gradient,
    /// The draw's target, in the precision that it is computed in.
    wide: Target,
    /// In that precision, the slopes in each parameter. For a Dirichlet draw, it is the draw itself.
    plans: Vec<Plan>,
}

type Rows = Tensor<2>;

/// About as many tensors of a draw's size as its slopes hold at once.
const COPIES: u64 = 12;

/// A term to subtract, which keeps a zero's sign. It is 0, and its derivative in `x` is -1 where `x` is finite.
pub(crate) fn nudge<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let finite = x.clone().mask_fill(x.is_finite().bool_not(), 0.0);
    finite.clone().detach() - finite
}

impl Tracked {
    /// `None` if no parameter is tracked.
    pub(crate) fn of(distribution: &impl Planner, target: &Target) -> Result<Option<Self>> {
        let Some(gradient) = distribution.gradient() else { return Ok(None) };
        check_parameters(&gradient.parameters, target)?;
        target.backend.check_arithmetic(&target.device, target.dtype)?;
        let wide = target.widened()?;
        wide.check_copies(COPIES)?;
        let plans = match &gradient.rule {
            Rule::Slopes(slopes) => slopes.iter().map(|slope| Plan::of(&**slope, &wide)).collect(),
            Rule::Dirichlet => Plan::of(distribution, &wide).map(|plan| vec![plan]),
        };
        Ok(Some(Self { gradient, plans: plans?, wide }))
    }

    /// `drawn`, which `job` made, with gradients to the parameters.
    pub(crate) fn connect(&self, job: &Job, drawn: DispatchTensor) -> DispatchTensor {
        if self.wide.bytes() == 0 {
            return self.connect_empty(drawn);
        }
        let (dtype, drawn) = (drawn.dtype(), self.rows(drawn));
        let on_same_words = |plan: &Plan| {
            self.rows(backends::run(job.with(plan, self.wide.clone()), plan.inputs.clone(), None))
        };
        let terms = self.gradient.parameters.iter().zip(&self.plans).map(|(parameter, plan)| {
            let parameter = self.expanded(parameter);
            match self.gradient.rule {
                Rule::Slopes(_) => {
                    adopt(on_same_words(plan), &parameter.device()) * nudge(parameter)
                }
                Rule::Dirichlet if dtype == self.wide.dtype => {
                    dirichlet::change(drawn.clone(), parameter, &self.wide)
                }
                Rule::Dirichlet => dirichlet::change(on_same_words(plan), parameter, &self.wide),
            }
        });
        let change = terms.reduce(|a, b| a + b).expect("a gradient has a tracked parameter");
        let connected = adopt(drawn, &change.device()) - change.cast(dtype);
        Dispatch::float_reshape(connected.into_dispatch(), self.wide.shape.clone())
    }

    /// Every gradient is 0. A sum along an empty axis could still fill memory with the others.
    fn connect_empty(&self, drawn: DispatchTensor) -> DispatchTensor {
        let flat = |tensor: &DispatchTensor| {
            let len = tensor.shape().num_elements();
            Tensor::<1>::from_dispatch(Dispatch::float_reshape(tensor.clone(), [len].into()))
        };
        let tracked = self.gradient.parameters.iter().map(flat);
        let connected = tracked.fold(flat(&drawn), |empty, parameter| {
            let device = parameter.device();
            adopt(empty, &device) + parameter.sum().cast(drawn.dtype())
        });
        Dispatch::float_reshape(connected.into_dispatch(), self.wide.shape.clone())
    }

    fn row_shape(&self) -> Shape {
        let (&len, leading) = self.wide.shape.split_last().unwrap_or((&1, &[]));
        [leading.iter().product(), len].into()
    }

    fn rows(&self, tensor: DispatchTensor) -> Rows {
        Tensor::from_dispatch(Dispatch::float_reshape(tensor, self.row_shape()))
    }

    fn expanded(&self, parameter: &DispatchTensor) -> Rows {
        // Cast first, so that a half-precision parameter's gradient is summed in full precision.
        let wide = Dispatch::float_cast(parameter.clone(), self.wide.dtype.into());
        self.rows(Dispatch::float_expand(wide, self.wide.shape.clone()))
    }
}

/// Refuses parameters that Burn's arithmetic cannot join to this target.
fn check_parameters(parameters: &[DispatchTensor], target: &Target) -> Result<()> {
    // Burn panics where two checkpointing strategies meet.
    #[cfg(feature = "autodiff")]
    {
        let own = |parameter: &DispatchTensor| {
            Rows::from_dispatch(parameter.clone()).gradient_checkpointing_strategy()
        };
        let all =
            parameters.iter().map(own).chain([target.device.gradient_checkpointing_strategy()]);
        let all: Vec<_> = all.flatten().collect();
        let same = all.iter().all(|strategy| *strategy == all[0]);
        crate::error::require(
            "checkpointing",
            &all,
            same,
            "the same for the parameters and the device",
        )?;
    }
    let check = |parameter: &DispatchTensor| {
        target.backend.check_arithmetic(&target.device, parameter.dtype())
    };
    parameters.iter().try_for_each(check)
}
