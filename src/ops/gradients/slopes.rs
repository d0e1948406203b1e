//! How each drawn value moves with each parameter.

use super::{Rows, Tracked};
use crate::{
    backends,
    distributions::{custom::Custom, inside_unit},
    draw::{Job, Plan, Planner, Rule},
};
use burn::{
    backend::{Dispatch, ops::FloatTensorOps},
    tensor::{Bool, Tensor},
};
use burn_rng_kernels::{__private::formulas::*, formula::Formula};

/// For each entry, the sum of the others in its row. For the `largest` a difference would cancel.
pub(super) fn others(x: Rows, largest: Tensor<2, Bool>) -> Rows {
    let small = x.clone().mask_fill(largest.clone(), 0.0).sum_dim(1).expand(x.shape());
    (x.clone().sum_dim(1) - x).mask_where(largest, small)
}

/// What the slopes of one draw are made from, all outside autodiff.
pub(super) struct Slopes<'a> {
    pub draw: &'a Tracked,
    pub job: &'a Job,
    pub value: Rows,
    pub plain: &'a [Rows],
}

/// A gamma value or a share, and its shape.
#[derive(Clone)]
struct Part {
    ln: Rows,
    shape: Rows,
}

impl Part {
    /// A value that has saturated at `edge` stands for all below it, whose logarithms are lower by one over the
    /// shape on average. That keeps the gradient of `ln x` unbiased.
    fn new(value: Rows, shape: Rows, edge: f64) -> Self {
        let saturated = value.clone().lower_equal_elem(edge);
        // The slope of such a value is the edge over the shape's square, and must stay small.
        let held = shape.clone().clamp_min((2048.0 * edge).sqrt().max(1e-15));
        let depth = held.clone().recip().mask_fill(saturated.clone().bool_not(), 0.0);
        Self { ln: value.clamp_min(edge).log() - depth, shape: shape.mask_where(saturated, held) }
    }
}

impl Slopes<'_> {
    pub(super) fn in_parameter(&self, number: usize) -> Rows {
        let value = self.value.clone();
        let parameter = |number: usize| self.plain[number].clone();
        let [least, below_one] = inside_unit(self.draw.wide.dtype);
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
                let Part { ln, shape } = Part::new(value.clone(), parameter(0), least);
                value * self.keyless::<GammaSlope>([shape, ln - parameter(1).log()])
            }
            (Rule::Gamma, _) => value / parameter(1),
            (Rule::Beta, _) => {
                let rest = -value.clone() + 1.0;
                let factor = value.clone() * rest.clone();
                let x = Part::new(value, parameter(0), least);
                let y = Part::new(rest, parameter(1), 1.0 - below_one);
                match number {
                    0 => factor * self.logit_slope(x, y),
                    _ => -factor * self.logit_slope(y, x),
                }
            }
            // A component is a beta value against the rest. This is its slope over the rest's share.
            (Rule::Dirichlet, _) => {
                let heaviest = parameter(0).greater(parameter(0).sum_dim(1) / 2.0);
                let rest = others(value.clone(), value.clone().greater_elem(0.5));
                let rest = Part::new(rest, others(parameter(0), heaviest), least);
                value.clone() * self.logit_slope(Part::new(value, parameter(0), least), rest)
            }
        }
    }

    fn logit_slope(&self, share: Part, rest: Part) -> Rows {
        self.keyless::<BetaSlope>([share.shape, rest.shape, share.ln - rest.ln])
    }

    fn truncated(&self, number: usize) -> Rows {
        let [mean, std, low, high] = std::array::from_fn(|number| self.plain[number].clone());
        // In a far tail the value rounds to its bound, so the same words give its distance from there.
        let origin = mean.clone().max_pair(low.clone()).min_pair(high.clone());
        let [mean, low, high] = [mean, low, high].map(|x| x - origin.clone());
        let moved = [mean.clone(), std.clone(), low.clone(), high.clone()];
        let x = self.on_same_words(self.reading::<TruncatedNormalEach>(moved));
        let which = x.full_like(number as f32);
        let distances = [x.clone() - mean, x.clone() - low, high - x];
        let distances = distances.map(|distance| (distance / std.clone()).clamp(-1e18, 1e18));
        self.keyless::<TruncatedSlope>(distances.into_iter().chain([which]))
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
