//! `dropout(softmax(scores)) · value`, in as few passes over the scores as Burn's ops allow.
//!
//! The softmax's division moves from the weights to the far smaller context.

use crate::{
    KeySource, RandomNoise, Result,
    backends::{Op, joiner},
    error::probability,
    ops::noise::{dropout, target_of},
};
use burn::tensor::Tensor;
use std::sync::Arc;

pub(super) fn dropped_context(
    scores: Tensor<4>,
    value: Tensor<4>,
    p: f64,
    source: impl KeySource,
) -> Result<Tensor<4>> {
    let Some(join) = joiner(&scores.device()).and(joiner(&value.device())) else {
        let weights = unscaled_softmax(scores);
        let totals = weights.clone().sum_dim(3);
        return Ok(weights.try_random_dropout(p, source)?.matmul(value) / totals);
    };
    probability("p", p)?;
    let dropout = dropout(p, &[], target_of(&scores)?, source)?;
    let drop_out = move |x: Tensor<4>| Tensor::<4>::from_dispatch(dropout(x.into_dispatch()));

    let values = value.clone().without_autodiff();
    let weights = unscaled_softmax(scores.clone().without_autodiff());
    let dropped = drop_out(weights.clone());
    let totals = weights.clone().sum_dim(3);
    let context = dropped.clone().matmul(values.clone()) / totals.clone();

    let output = context.clone();
    let to_scores = from_sums(totals.clone(), move |gradient| {
        // The softmax's sum over a row of weights equals this one over a row of the context.
        let mean = (gradient.clone() * context.clone()).sum_dim(3);
        (drop_out(gradient.matmul(values.clone().transpose())) - mean) * weights.clone()
    });
    let to_value = from_sums(totals, move |gradient| dropped.clone().transpose().matmul(gradient));
    Ok(join([scores, value], output, [to_scores, to_value]))
}

fn unscaled_softmax(scores: Tensor<4>) -> Tensor<4> {
    (scores.clone() - scores.detach().max_dim(3)).exp()
}

/// A backward pass that starts from the gradient of the context before its division.
fn from_sums(
    totals: Tensor<4>,
    pass: impl Fn(Tensor<4>) -> Tensor<4> + Send + Sync + 'static,
) -> Op {
    Arc::new(move |gradient| pass(Tensor::from_dispatch(gradient) / totals.clone()).into_dispatch())
}
