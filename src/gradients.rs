//! Gradients of draws in their tensor parameters.
//!
//! A kernel draws the values outside autodiff, so they are the same with and without it. Each tracked
//! parameter then adds a term that is 0, and whose derivative is the value's slope in that parameter.

use crate::{
    Result,
    backends::{self, adopt},
    device::is_tracked,
    distributions::{custom::Custom, float_max},
    draw::{Gradient, Job, Plan, Planner, Rule, Target},
};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::FloatTensorOps},
    tensor::{Bool, DType, Shape, Tensor},
};
use burn_rng_kernels::{__private::formulas::*, formula::Formula};

/// A draw whose parameters are tracked. Whatever its rank, its tensors are handled as rows.
pub(crate) struct Tracked {
    gradient: Gradient,
    /// The draw's target, in the precision that it is computed in.
    wide: Target,
    /// The draw itself, in that precision.
    plan: Plan,
}

type Rows = Tensor<2>;

/// A term to subtract, which keeps a zero's sign. It is 0, and its derivative in `x` is -1 where `x` is finite.
pub(crate) fn nudge<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let finite = x.clone().mask_fill(x.is_finite().bool_not(), 0.0);
    finite.clone().detach() - finite
}

impl Tracked {
    /// `None` if no parameter is tracked.
    pub(crate) fn of(distribution: &impl Planner, target: &Target) -> Result<Option<Self>> {
        let Some(gradient) = distribution.gradient() else { return Ok(None) };
        #[cfg(feature = "autodiff")]
        check_strategies(&gradient, target)?;
        for parameter in &gradient.parameters {
            target.backend.check_arithmetic(&target.device, parameter.dtype())?;
        }
        target.backend.check_arithmetic(&target.device, target.dtype)?;
        if matches!(gradient.rule, Rule::Gamma | Rule::Beta | Rule::Dirichlet) {
            target.backend.check_exp_and_log(target.dtype)?;
        }
        let dtype = if target.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        let wide =
            Target::new(target.shape.clone(), dtype, target.device.clone().without_autodiff())?;
        Ok(Some(Self { gradient, plan: Plan::of(distribution, &wide)?, wide }))
    }

    /// `drawn`, which `job` made, with gradients to the parameters.
    pub(crate) fn connect(&self, job: &Job, drawn: DispatchTensor) -> DispatchTensor {
        let (dtype, drawn) = (drawn.dtype(), self.rows(drawn));
        let value = match dtype == self.wide.dtype {
            true => drawn.clone(),
            false => self.rows(backends::run(
                job.with(&self.plan, self.wide.clone()),
                self.plan.inputs.clone(),
                None,
            )),
        };
        let given: Vec<_> = self.gradient.parameters.iter().map(|all| self.expanded(all)).collect();
        let plain: Vec<_> = given.iter().map(|all| all.clone().without_autodiff()).collect();
        let (slopes, most) =
            (Slopes { draw: self, job, value, plain: &plain }, float_max(self.wide.dtype));
        let tracked = given.iter().enumerate().filter(|(_, parameter)| is_tracked(parameter));
        let device = tracked.clone().next().expect("a gradient has a tracked parameter").1.device();
        let terms = tracked.map(|(number, parameter)| {
            // A slope that is no finite number would spoil the value.
            let slope = slopes.in_parameter(number);
            let slope = slope.clone().mask_fill(slope.is_nan(), 0.0).clamp(-most, most);
            nudge(parameter.clone()) * adopt(slope, &device)
        });
        let mut change = terms.reduce(|a, b| a + b).expect("a gradient has a tracked parameter");
        if self.gradient.rule == Rule::Dirichlet {
            let shares = slopes.value.clone().mask_fill(slopes.value.is_nan(), 0.0);
            let (largest, shares) =
                (adopt(shares.clone().greater_elem(0.5), &device), adopt(shares, &device));
            change = change.clone() * others(shares.clone(), largest.clone())
                - shares * others(change, largest);
        }
        let connected = adopt(drawn, &device) - change.cast(dtype);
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

/// Burn panics where two checkpointing strategies meet.
#[cfg(feature = "autodiff")]
fn check_strategies(gradient: &Gradient, target: &Target) -> Result<()> {
    let own = |parameter: &DispatchTensor| {
        Rows::from_dispatch(parameter.clone()).gradient_checkpointing_strategy()
    };
    let all = gradient
        .parameters
        .iter()
        .map(own)
        .chain([target.device.gradient_checkpointing_strategy()]);
    let all: Vec<_> = all.flatten().collect();
    let same = all.iter().all(|strategy| *strategy == all[0]);
    crate::error::require("checkpointing", &all, same, "the same for the parameters and the device")
        .map(drop)
}

/// For each entry, the sum of the others in its row. For the `largest` a difference would cancel.
fn others(x: Rows, largest: Tensor<2, Bool>) -> Rows {
    let small = x.clone().mask_fill(largest.clone(), 0.0).sum_dim(1).expand(x.shape());
    (x.clone().sum_dim(1) - x).mask_where(largest, small)
}

/// What the slopes of one draw are made from, all outside autodiff.
struct Slopes<'a> {
    draw: &'a Tracked,
    job: &'a Job,
    value: Rows,
    plain: &'a [Rows],
}

impl Slopes<'_> {
    fn in_parameter(&self, number: usize) -> Rows {
        let value = self.value.clone();
        let parameter = |number: usize| self.plain[number].clone();
        match (self.draw.gradient.rule, number) {
            (Rule::Cauchy | Rule::Gumbel | Rule::Laplace | Rule::Normal, 0) => value.ones_like(),
            (Rule::Cauchy, _) => self.standard::<CauchyEach>(),
            (Rule::Gumbel, _) => self.standard::<GumbelEach>(),
            (Rule::Laplace, _) => self.standard::<LaplaceEach>(),
            (Rule::Normal, _) => self.standard::<NormalEach>(),
            (Rule::Uniform, 0) => -self.standard::<UniformEach>() + 1.0,
            (Rule::Uniform, _) => self.standard::<UniformEach>(),
            (Rule::LogNormal, 0) => value,
            (Rule::LogNormal, _) => value * self.standard::<NormalEach>(),
            (Rule::Exponential, _) => -value / parameter(0),
            (Rule::StudentT, _) => {
                value * self.on_same_words(self.reading::<StudentTSlope>([parameter(0)]))
            }
            (Rule::TruncatedNormal, _) => self.truncated(number),
            (Rule::Gamma, 0) => {
                let log = (value.clone().log() - parameter(1).log()).clamp(-1e4, 88.0);
                value * self.keyless::<GammaSlope>([parameter(0), log])
            }
            (Rule::Gamma, _) => value / parameter(1),
            (Rule::Beta, _) => {
                let (x, y) = (value.clone(), -value + 1.0);
                let factor = x.clone() * y.clone();
                match number {
                    0 => factor * self.logit_slope([parameter(0), parameter(1)], x, y),
                    _ => -factor * self.logit_slope([parameter(1), parameter(0)], y, x),
                }
            }
            // A component is a beta value against the rest. This is its slope over the rest's share.
            (Rule::Dirichlet, _) => {
                let heaviest = parameter(0).greater(parameter(0).sum_dim(1) / 2.0);
                let rest = others(value.clone(), value.clone().greater_elem(0.5));
                value.clone()
                    * self.logit_slope([parameter(0), others(parameter(0), heaviest)], value, rest)
            }
        }
    }

    fn logit_slope(&self, [alpha, beta]: [Rows; 2], share: Rows, rest: Rows) -> Rows {
        // A share of 0 has no slope, whatever this gives for it.
        let least =
            if share.dtype() == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
        let log = |x: Rows| x.clamp_min(least).log();
        self.keyless::<BetaSlope>([alpha, beta, log(share) - log(rest)])
    }

    fn truncated(&self, number: usize) -> Rows {
        let standardised = |x: &Rows| {
            ((x.clone() - self.plain[0].clone()) / self.plain[1].clone()).clamp(-1e18, 1e18)
        };
        let [low, high, x] = [&self.plain[2], &self.plain[3], &self.value].map(standardised);
        let in_low = || self.keyless::<TruncatedSlope>([low.clone(), high.clone(), x.clone()]);
        let in_high = || self.keyless::<TruncatedSlope>([-high.clone(), -low.clone(), -x.clone()]);
        match number {
            0 => -(in_low() + in_high()) + 1.0,
            1 => x.clone() - low.clone() * in_low() - high.clone() * in_high(),
            2 => in_low(),
            _ => in_high(),
        }
    }

    /// The values that the draw's words give with the parameters 0 and 1.
    fn standard<T: Formula>(&self) -> Rows {
        self.on_same_words(self.planned(&Custom::<T>::new([0.0, 1.0]).expect("both are in range")))
    }

    fn reading<T: Formula>(&self, inputs: impl IntoIterator<Item = Rows>) -> Plan {
        let shaped = |rows: Rows| {
            Dispatch::float_reshape(rows.into_dispatch(), self.draw.wide.shape.clone())
        };
        self.planned(&Custom::<T>::of_tensors(
            inputs.into_iter().map(shaped).map(Tensor::<1>::from_dispatch),
        ))
    }

    fn planned(&self, formula: &impl Planner) -> Plan {
        Plan::of(formula, &self.draw.wide).expect("its inputs have the target's shape and device")
    }

    fn on_same_words(&self, plan: Plan) -> Rows {
        self.draw.rows(backends::run(
            self.job.with(&plan, self.draw.wide.clone()),
            plan.inputs,
            None,
        ))
    }

    fn keyless<T: Formula>(&self, inputs: impl IntoIterator<Item = Rows>) -> Rows {
        let plan = self.reading::<T>(inputs);
        self.draw.rows(backends::run(
            Job::keyless(&plan, self.draw.wide.clone()),
            plan.inputs,
            None,
        ))
    }
}
