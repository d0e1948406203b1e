//! Classes together with their log-probabilities.

use super::gradients::TrackedLogProbs;
use crate::{
    KeySource, Result,
    backends::{self, adopt},
    distributions::{Categorical, WithLogProbs, check_classes},
    draw::{Job, Plan, Target},
};
use burn::tensor::{DType, Int, IntDType, Tensor, TensorCreationOptions, kind::Kind};

impl Categorical {
    /// The classes that [`random_with`](crate::RandomTensor::random_with) gives, and in `F32` the natural
    /// logarithm of the chance that each had: after the temperature and the filters, and without replacement
    /// after the earlier draws. It is NaN where the class is -1. Its gradient flows to the entries and the
    /// temperatures, among the classes that the filters kept, as a policy gradient needs.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let device = Device::flex();
    /// let logits = Tensor::<2>::from_floats([[3.0, 0.0, 3.0, 1.0]], &device);
    /// let next = Categorical::from_logits(logits).with_top_k(2)?;
    /// let (token, log_prob) = next.draw_with_log_probs([1, 1], Key::new(0), &device)?;
    /// assert!([0, 2].contains(&token.into_scalar::<i64>()));
    /// assert!((log_prob.into_scalar::<f32>() - 0.5f32.ln()).abs() < 1e-6);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are over 2^24 classes, or as in [any draw](crate::RandomTensor::try_random_with).
    pub fn draw_with_log_probs<const D: usize>(
        &self,
        shape: [usize; D],
        source: impl KeySource,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<(Tensor<D, Int>, Tensor<D>)> {
        let TensorCreationOptions { device, dtype } = options.into();
        let target = Target::of_kind(Kind::Int, shape.into(), dtype, device.clone())?;
        let (draws, dtype) = (target.row_len()?, target.dtype);
        check_classes(dtype)?;
        let tracked = TrackedLogProbs::of(self, &target)?.filter(|_| target.bytes() > 0);
        let mut report = target.shape.clone();
        report[D - 1] = draws.saturating_mul(2) | usize::from(tracked.is_some());
        let report = Target::new(report, DType::F32, device.clone())?;
        let plan = Plan::of(&WithLogProbs(self.clone()), &report)?;
        // A shard is given in the caller's shape.
        let job = Job::new(&plan, target, source)?.with(&plan, report);
        let report = Tensor::<D>::from_dispatch(backends::run(job, plan.inputs, None));
        let part = |start, len| {
            if draws == 0 { report.clone() } else { report.clone().narrow(D - 1, start, len) }
        };
        let (classes, log_probs) = (part(0, draws), part(draws, draws));
        let log_probs = match tracked {
            Some(tracked) => tracked.connect([classes.clone(), log_probs, part(2 * draws, 1)]),
            None => adopt(log_probs, &device),
        };
        Ok((adopt(classes.cast(IntDType::from(dtype)), &device), log_probs))
    }
}
