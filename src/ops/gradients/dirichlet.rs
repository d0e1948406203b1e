//! How Dirichlet shares move with their concentrations. Each keeps its quantile against the rest.

use super::{Rows, nudge};
use crate::{
    backends::{self, adopt},
    distributions::custom::Custom,
    draw::{Job, Plan, Target},
};
use burn::tensor::{Bool, Tensor};
use burn_rng_kernels::__private::families::continuous::beta::ShareSlope;

/// For each entry, the sum of the others in its row. For the `largest` a difference would cancel.
fn others(x: Rows, largest: Tensor<2, Bool>) -> Rows {
    let small = x.clone().mask_fill(largest.clone(), 0.0).sum_dim(1).expand(x.shape());
    (x.clone().sum_dim(1) - x).mask_where(largest, small)
}

/// The term to subtract from `shares`, which are outside autodiff.
pub(super) fn change(shares: Rows, concentration: Rows, wide: &Target) -> Rows {
    let (device, plain) = (concentration.device(), concentration.clone().without_autodiff());
    let largest = shares.clone().greater_elem(0.5);
    let heaviest = plain.clone().greater(plain.clone().sum_dim(1) / 2.0);
    let rest = [others(shares.clone(), largest.clone()), others(plain.clone(), heaviest)];
    let [rest, other_weights] = rest.map(|sum| sum.clamp_min(0.0));
    let formula = Custom::<ShareSlope>::per_element([shares.clone(), plain, rest, other_weights]);
    let target = Target { shape: shares.shape(), ..wide.clone() };
    let plan = Plan::of(&formula, &target).expect("its inputs have the target's shape and device");
    let slope = Rows::from_dispatch(backends::run(Job::keyless(&plan, target), plan.inputs, None));
    let [slope, shares] =
        [slope, shares].map(|x| adopt(x.clone().mask_fill(x.is_nan(), 0.0), &device));
    let (own, largest) = (nudge(concentration) * slope, adopt(largest, &device));
    own.clone() * others(shares.clone(), largest.clone()) - shares * others(own, largest)
}
