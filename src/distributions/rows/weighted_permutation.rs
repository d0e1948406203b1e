//! Classes in a weighted random order.

use crate::{
    Result,
    distributions::{dtype::check_classes, parameter::TensorParameter, with_real},
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{Int, Tensor};
use burn_rng_kernels::__private::rows;
use std::marker::PhantomData;

/// Beyond this many classes, a word of noise for each would be too coarse to tell the first.
const MAX_CLASSES: usize = 1 << 26;

/// Many classes without replacement: the start of a random order in which heavier classes tend to come first.
///
/// For entries of shape `[..., classes]`, with at most 2^26 classes, a draw of shape `[..., k]` gives `k`
/// different classes a row, in `I32` or `I64`. A row gives -1 once only classes of weight 0 or logit -∞ are
/// left, and throughout if it holds a NaN or a negative or infinite weight.
///
/// The chances are those of [`Categorical::without_replacement`](super::Categorical::without_replacement),
/// and the values differ. This sorts every class of a row in parallel, so its time hardly depends on `k`.
/// Prefer it from about a dozen draws a row on a GPU, and from one draw for every 90 classes on a CPU.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let priorities = WeightedPermutation::from_weights(Tensor::<1>::from_floats([3.0, 0.0, 1.0, 2.0], &device));
/// let batch = Tensor::<1, Int>::random_with([3], &priorities, Key::new(0), &device);
/// assert!(batch.sort(0).into_data().iter::<i64>().eq([0, 2, 3]));
/// ```
#[derive(Clone, Debug)]
pub struct WeightedPermutation {
    entries: TensorParameter,
    logits: bool,
}

impl WeightedPermutation {
    /// Chances in proportion to `exp(logits)`. Logits beyond ±2^24 are compared as f32 values.
    pub fn from_logits<const D: usize>(logits: Tensor<D>) -> Self {
        Self { entries: TensorParameter::constant("logits", logits), logits: true }
    }

    /// Chances in proportion to `weights`, which need not sum to 1.
    pub fn from_weights<const D: usize>(weights: Tensor<D>) -> Self {
        Self { entries: TensorParameter::constant("weights", weights), logits: false }
    }
}

impl Distribution<Int> for WeightedPermutation {}

impl Planner for WeightedPermutation {
    fn plan(&self, target: &Target) -> Result<Plan> {
        check_classes(target.dtype)?;
        let (classes, draws) =
            (self.entries.shape().last().copied().unwrap_or(0), target.row_len()?);
        require("classes", classes, (1..=MAX_CLASSES).contains(&classes), "from 1 to 2^26")?;
        let most = format_args!("of at most {classes} draws a row");
        require("shape", target.shape.as_slice(), draws <= classes, most)?;
        let shape = [&target.shape[..target.shape.len() - 1], &[classes]].concat();
        let entries = self.entries.broadcast(&shape, self.entries.dtype(), target)?;
        let plan = with_real!(self.entries.dtype(), P => {
            Plan::rows(rows::Race::<P> { classes, draws, logits: self.logits, precision: PhantomData })
        });
        Ok(plan.reading(vec![entries]))
    }
}

impl Encode for WeightedPermutation {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], [self.logits.into()])
    }
}

impl Decode for WeightedPermutation {
    const NAMES: &[&str] = &["weighted_permutation"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let ([logits], [entries]) = (received.scalars()?, received.tensors()?);
        Ok(if logits == 0.0 { Self::from_weights(entries) } else { Self::from_logits(entries) })
    }
}
