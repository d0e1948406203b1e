//! Counts of classes.

use crate::{
    Result,
    distributions::{Categorical, discrete::counts::counts},
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{DType, Tensor, kind::Numeric};
use burn_rng_kernels::__private::rows::RowOutput;

/// How often each class comes up in `n` trials: each row along the last axis sums to `n`.
///
/// The entries broadcast to the draw's shape, and the result is `I32`, `I64`, `F32` or `F64`. Time does not
/// grow with `n`. A row is -1 or NaN throughout where [`Categorical`] would give -1.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let die = Multinomial::from_weights(600, Tensor::<1>::ones([6], &device))?;
/// let counts = Tensor::<2, Int>::random_with([4, 6], &die, Key::new(0), &device);
/// assert!(counts.sum_dim(1).into_data().iter::<i64>().all(|total| total == 600));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Multinomial {
    pub(crate) n: f64,
    pub(crate) classes: Categorical,
}

impl Multinomial {
    /// Chances in proportion to `weights`.
    ///
    /// # Errors
    ///
    /// If `n` is above 2^24.
    pub fn from_weights<const D: usize>(n: u64, weights: Tensor<D>) -> Result<Self> {
        Self::of(n, Categorical::from_weights(weights))
    }

    /// Chances in proportion to `exp(logits)`.
    ///
    /// # Errors
    ///
    /// If `n` is above 2^24.
    pub fn from_logits<const D: usize>(n: u64, logits: Tensor<D>) -> Result<Self> {
        Self::of(n, Categorical::from_logits(logits))
    }

    fn of(n: u64, classes: Categorical) -> Result<Self> {
        Ok(Self { n: require("n", n, n <= 1 << 24, "at most 2^24")? as f64, classes })
    }
}

impl<K: Numeric> Distribution<K> for Multinomial {}

impl Planner for Multinomial {
    fn parameter_dtype(&self) -> Option<DType> {
        Some(self.classes.entries.dtype())
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (classes, shape) = (self.classes.count(), target.shape.as_slice());
        require(
            "shape",
            shape,
            target.row_len()? == classes,
            format_args!("of rows of {classes}, one count a class"),
        )?;
        let output = RowOutput::Counts {
            trials: self.n as f32,
            invalid: counts(target.dtype)?.invalid as f32,
        };
        self.classes.plan_rows(output, classes, target)
    }
}

impl Encode for Multinomial {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], [self.n, self.classes.logits.into()])
    }
}

impl Decode for Multinomial {
    const NAMES: &[&str] = &["multinomial"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let ([n, logits], [entries]) = (received.scalars()?, received.tensors()?);
        (if logits == 0.0 { Self::from_weights } else { Self::from_logits })(n as u64, entries)
    }
}
