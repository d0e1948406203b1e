//! The gradient of the log-probabilities of drawn classes.
//!
//! The kernel's values stay. Burn's ops work them out again from the entries that the kernel kept, for the gradient.

use super::{COPIES, Rows, check_parameters, nudge};
use crate::{
    Result,
    backends::adopt,
    device::is_tracked,
    distributions::{Categorical, TrackedClasses},
    draw::Target,
};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::FloatTensorOps},
    tensor::{DType, Device, IndexingUpdateOp, Int, Tensor},
};

/// The score of a class without a chance. It is finite, so that no difference is NaN.
pub(crate) const NEVER: f64 = -1e30;
/// Below this temperature a row is greedy. A weight this far below the greatest stands for 0.
const TINY: f64 = 1e-30;

/// A draw with log-probabilities, whose entries or temperatures are tracked.
pub(crate) struct TrackedLogProbs {
    classes: TrackedClasses,
    /// The precision of the scores.
    dtype: DType,
    /// That of the tracked tensors.
    device: Device,
}

impl TrackedLogProbs {
    pub(crate) fn of(categorical: &Categorical, target: &Target) -> Result<Option<Self>> {
        let Some(classes) = categorical.tracked(target) else { return Ok(None) };
        let given: Vec<_> =
            classes.temperatures.iter().chain([&classes.entries]).cloned().collect();
        check_parameters(&given, target)?;
        let (shape, dtype) = (classes.shape.clone().into(), classes.entries.dtype());
        let scores = Target::new(shape, dtype, target.device.clone())?.widened()?;
        scores.check_copies(COPIES)?;
        target.backend.check_exp_and_log(scores.dtype)?;
        let tracked = given.into_iter().map(Rows::from_dispatch).find(is_tracked);
        Ok(tracked.map(|tracked| Self { classes, dtype: scores.dtype, device: tracked.device() }))
    }

    /// The kernel's `log_probs` of the classes `drawn`, with gradients. `floors` has each row's least entry that
    /// counts.
    pub(crate) fn connect<const D: usize>(
        &self,
        [drawn, log_probs, floors]: [Tensor<D>; 3],
    ) -> Tensor<D> {
        let shape = log_probs.shape();
        let (distinct, draws) = (self.distinct_rows(), shape[D - 1]);
        let repeats = shape.num_elements() / (distinct * draws);
        // A row of entries gets the draws of all the rows that repeat it.
        let drawn = drawn.reshape([repeats, distinct, draws]).swap_dims(0, 1);
        let drawn = adopt(drawn.reshape([distinct, repeats * draws]), &self.device);
        let floors = floors.reshape([repeats * distinct, 1]).narrow(0, 0, distinct);
        let scores = self.scores(adopt(floors.cast(self.dtype), &self.device));

        let (none, classes) = (drawn.clone().lower_elem(0.0), drawn.clamp_min(0.0).int());
        let own = scores.clone().gather(1, classes.clone()).mask_fill(none.clone(), NEVER);
        let totals = match self.classes.replace {
            true => ln_sum(scores),
            false => {
                let found = none.clone().bool_not().int();
                let none_taken = Tensor::<2, Int>::zeros(scores.shape(), &self.device);
                let taken = none_taken.scatter(1, classes, found, IndexingUpdateOp::Add);
                ln_totals_left(own.clone(), scores.mask_fill(taken.greater_elem(0), NEVER))
            }
        };
        let change = nudge((own - totals).mask_fill(none, 0.0)).cast(DType::F32);
        let change = change.reshape([distinct, repeats, draws]).swap_dims(0, 1).reshape(shape);
        adopt(log_probs, &self.device) - change
    }

    fn distinct_rows(&self) -> usize {
        self.classes.shape.iter().rev().skip(1).product()
    }

    /// `tensor`, broadcast to the entries' rows and a last axis of `len`.
    fn rows(&self, tensor: DispatchTensor, len: usize) -> Rows {
        let leading = &self.classes.shape[..self.classes.shape.len() - 1];
        let tensor = Dispatch::float_cast(tensor, self.dtype.into());
        let tensor = Dispatch::float_expand(tensor, [leading, &[len]].concat().into());
        let rows = Rows::from_dispatch(Dispatch::float_reshape(
            tensor,
            [self.distinct_rows(), len].into(),
        ));
        if is_tracked(&rows) { rows } else { adopt(rows, &self.device) }
    }

    /// The logarithms of the chances, up to a constant for each row.
    fn scores(&self, floors: Rows) -> Rows {
        let TrackedClasses { entries, shape, logits, .. } = &self.classes;
        let entries = self.rows(entries.clone(), shape[shape.len() - 1]);
        let plain = adopt(entries.clone().without_autodiff(), &self.device);
        let peaks = plain.clone().max_dim(1);
        let relative =
            if *logits { entries - peaks } else { entries / peaks.clamp_min(f32::MIN_POSITIVE) };
        let kept = relative.clone().is_finite().bool_and(plain.greater_equal(floors));
        let relative = relative.mask_fill(kept.clone().bool_not(), 0.0);
        let scores = match logits {
            true => self.tempered(relative).clamp_min(NEVER),
            // A weight of 0 has a gradient too, which its logarithm would lose.
            false => (relative.clone().detach().clamp_min(TINY) - nudge(relative)).log(),
        };
        scores.mask_fill(kept.bool_not(), NEVER)
    }

    fn tempered(&self, logits: Rows) -> Rows {
        let TrackedClasses { shape, temperature, temperatures, .. } = &self.classes;
        let Some(each) = temperatures.clone() else { return logits / temperature.max(TINY) };
        let column = match each.rank() < shape.len() {
            true => {
                Dispatch::float_reshape(each.clone(), [&each.shape()[..], &[1]].concat().into())
            }
            false => each,
        };
        let column = self.rows(column, 1);
        logits / column.clone().mask_fill(column.greater_equal_elem(TINY).bool_not(), 1.0)
    }
}

/// `ln Σ exp` along each row.
fn ln_sum(scores: Rows) -> Rows {
    let peaks = scores.clone().detach().max_dim(1);
    (scores - peaks.clone()).exp().sum_dim(1).log() + peaks
}

/// For each column, `ln Σ exp` of it, all later ones and all of `rest`. No one shift would keep these sums in range.
pub(crate) fn ln_totals_left(scores: Rows, rest: Rows) -> Rows {
    let [rows, len] = scores.dims();
    let mut sums = Tensor::cat(vec![scores, ln_sum(rest)], 1);
    for step in (0..=len.ilog2()).map(|doublings| 1 << doublings) {
        let padding = Tensor::full([rows, step], NEVER, (&sums.device(), sums.dtype()));
        let later = Tensor::cat(vec![sums.clone().narrow(1, step, len + 1 - step), padding], 1);
        let peaks = sums.clone().max_pair(later.clone()).detach();
        sums = ((sums - peaks.clone()).exp() + (later - peaks.clone()).exp()).log() + peaks;
    }
    sums.narrow(1, 0, len)
}
