//! Classes together with their log-probabilities.

use crate::{
    KeySource, Result,
    backends::{self, adopt},
    distributions::{Categorical, Scored, check_classes},
    draw::{Job, Plan, Target},
};
use burn::tensor::{DType, Int, IntDType, Tensor, TensorCreationOptions, kind::Kind};

impl Categorical {
    /// The classes that [`random_with`](crate::RandomTensor::random_with) gives, and in `F32` the natural
    /// logarithm of the chance that each had: after the temperature and the filters, and without replacement
    /// after the earlier draws. It is NaN where the class is -1, and no gradient flows through it.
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
        let mut doubled = target.shape.clone();
        doubled[D - 1] = draws.saturating_mul(2);
        let both = Target::new(doubled, DType::F32, device.clone())?;
        let plan = Plan::of(&Scored(self.clone()), &both)?;
        // A shard is given in the caller's shape.
        let job = Job::new(&plan, target, source)?.with(&plan, both);
        let both = Tensor::<D>::from_dispatch(backends::run(job, plan.inputs, None));
        let half = |start| {
            if draws == 0 { both.clone() } else { both.clone().narrow(D - 1, start, draws) }
        };
        Ok((adopt(half(0).cast(IntDType::from(dtype)), &device), adopt(half(draws), &device)))
    }
}
