//! Gradients of draws in their tensor parameters.
//!
//! A kernel draws the values outside autodiff, so they are the same with and without it. The backward pass draws
//! their slopes from the same words. Where it has no node of its own, each tracked parameter instead adds a term that
//! is 0, and whose derivative is the slope.

mod classes;
mod dirichlet;
mod elements;

pub(crate) use classes::{NEVER, TrackedLogProbs, ln_totals_left};
pub(crate) use elements::{connect_elements, flat};

use crate::{
    Result,
    backends::{self, adopt},
    draw::{Gradient, Job, Plan, Planner, Rule, Slope, Target},
};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::FloatTensorOps},
    tensor::Tensor,
};

/// A draw whose parameters are tracked.
pub(crate) struct Tracked {
    gradient: Gradient,
    /// The draw's target, in the precision that it is computed in.
    wide: Target,
}

type Rows = Tensor<2>;

/// About as many tensors of a draw's size as its slopes hold at once.
const COPIES: u64 = 12;

/// A term to subtract, which keeps a zero's sign. It is 0, and its derivative in `x` is -1 where `x` is finite.
pub(crate) fn nudge<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let finite = x.clone().mask_fill(x.is_finite().bool_not(), 0.0);
    finite.clone().detach() - finite
}

/// A tensor of any rank, as the rows along its last axis.
pub(crate) fn rows(tensor: DispatchTensor) -> Rows {
    let shape = tensor.shape();
    let (&len, leading) = shape.split_last().unwrap_or((&1, &[]));
    Tensor::from_dispatch(Dispatch::float_reshape(tensor, [leading.iter().product(), len].into()))
}

/// So a half-precision parameter's gradient is summed in full precision.
fn widened(parameter: &DispatchTensor, wide: &Target) -> DispatchTensor {
    match parameter.dtype() == wide.dtype {
        true => parameter.clone(),
        false => Dispatch::float_cast(parameter.clone(), wide.dtype.into()),
    }
}

fn expanded(parameter: &DispatchTensor, wide: &Target) -> DispatchTensor {
    let cast = widened(parameter, wide);
    if cast.shape() == wide.shape { cast } else { Dispatch::float_expand(cast, wide.shape.clone()) }
}

fn on_same_words(job: &Job, plan: &Plan, wide: &Target) -> DispatchTensor {
    backends::run(job.with(plan, wide.clone()), plan.inputs.clone(), None)
}

impl Tracked {
    /// `None` if no parameter is tracked.
    pub(crate) fn of(distribution: &impl Planner, target: &Target) -> Result<Option<Self>> {
        let Some(gradient) = distribution.gradient(target)? else { return Ok(None) };
        check_parameters(&gradient.parameters, target)?;
        target.backend.check_arithmetic(&target.device, target.dtype)?;
        let wide = target.widened()?;
        wide.check_copies(COPIES)?;
        Ok(Some(Self { gradient, wide }))
    }

    /// Runs `job`, with gradients to the parameters.
    pub(crate) fn run(self, job: Job, inputs: Vec<DispatchTensor>) -> DispatchTensor {
        let Self { gradient: Gradient { rule, parameters }, wide } = self;
        let drawn = backends::run(job.clone(), inputs, None);
        if wide.bytes() == 0 {
            return elements::connect_empty(drawn, &parameters);
        }
        let change = match rule {
            Rule::Slopes(slopes) => {
                let target = wide.clone();
                return connect_elements(drawn, &parameters, &target, move |factor, shapes| {
                    let scaled = |(slope, shape)| {
                        elements::product(
                            [drawn_slope(slope, &job, &wide), factor.clone()],
                            shape,
                            &wide,
                        )
                    };
                    slopes.iter().zip(shapes).map(scaled).collect()
                });
            }
            Rule::Dirichlet(plan) => {
                let exact = drawn.dtype() == wide.dtype;
                let shares = if exact { drawn.clone() } else { on_same_words(&job, &plan, &wide) };
                dirichlet::change(rows(shares), rows(expanded(&parameters[0], &wide)), &wide)
            }
            Rule::Change(plan, change) => change(rows(on_same_words(&job, &plan, &wide))),
        };
        let dtype = drawn.dtype();
        let connected = adopt(rows(drawn), &change.device()) - change.cast(dtype);
        Dispatch::float_reshape(connected.into_dispatch(), wide.shape)
    }
}

fn drawn_slope(slope: &Slope, job: &Job, wide: &Target) -> DispatchTensor {
    let terms = slope.iter().map(|&(weight, ref plan)| {
        let term = on_same_words(job, plan, wide);
        if weight == 1.0 { term } else { Dispatch::float_mul_scalar(term, weight.into()) }
    });
    terms.reduce(Dispatch::float_add).expect("a slope has a term")
}

/// Refuses parameters that Burn's arithmetic cannot join to this target.
pub(crate) fn check_parameters(parameters: &[DispatchTensor], target: &Target) -> Result<()> {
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
