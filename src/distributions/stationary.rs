//! Stationary Gaussian processes from an autocovariance.

use super::paths::{self, Embeddings};
use crate::{
    Error, Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
};
use burn::tensor::Float;
use burn_rng_kernels::__private::paths::{Embedding, NegativeEigenvalue, half_size};
use std::{fmt, sync::Arc};

/// Far above 1, where a negative eigenvalue says more, yet too low for the embedding's sums to overflow.
const MAX_CORRELATION: f64 = 1e100;

/// Any stationary Gaussian process with mean 0: each row along the last axis is an exact path.
///
/// A draw of `steps` steps reads the autocovariance up to the first power of two at or above
/// `steps - 1`. If those lags have no valid circulant embedding, the draw returns
/// [`Error::NegativeEigenvalue`]: nothing is clamped beyond rounding. Like [`Fgn`](super::Fgn), the
/// value keeps its eigenvalues.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let ornstein_uhlenbeck = Stationary::new(|lag| (-0.1 * lag as f64).exp())?;
/// let paths = Tensor::<2>::random_with([8, 500], &ornstein_uhlenbeck, Key::new(0), &Device::flex());
/// assert_eq!(paths.dims(), [8, 500]);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone)]
pub struct Stationary {
    autocovariance: Arc<dyn Fn(usize) -> f64 + Send + Sync>,
    variance: f64,
    embeddings: Embeddings,
}

impl Stationary {
    /// `autocovariance(lag)` must be finite, and above 0 at lag 0.
    pub fn new(autocovariance: impl Fn(usize) -> f64 + Send + Sync + 'static) -> Result<Self> {
        let variance = crate::error::positive("autocovariance(0)", autocovariance(0))?;
        Ok(Self {
            autocovariance: Arc::new(autocovariance),
            variance,
            embeddings: Embeddings::default(),
        })
    }

    /// Embeds the correlation, so that the amplitudes fit f32 whatever the variance.
    fn embed(&self, half: usize) -> Result<Embedding> {
        let correlation = |lag| match (self.autocovariance)(lag) {
            value if (value / self.variance).abs() <= MAX_CORRELATION => Ok(value / self.variance),
            value => {
                let bounded = format_args!("finite at lag {lag}, and no larger than at lag 0");
                Err(Error::invalid("autocovariance", value, bounded))
            }
        };
        let mut lags = Vec::with_capacity(half + 1);
        for lag in 0..=half {
            lags.push(correlation(lag)?);
        }
        Embedding::new(lags).map_err(|NegativeEigenvalue { least, greatest }| {
            Error::NegativeEigenvalue {
                size: 2 * half,
                least: least * self.variance,
                greatest: greatest * self.variance,
            }
        })
    }
}

impl Distribution<Float> for Stationary {}

impl Planner for Stationary {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let scale = self.variance.sqrt();
        paths::check_reach("autocovariance(0)", self.variance, scale, target)?;
        self.embeddings.plan(scale, false, target, |half| self.embed(half))
    }
}

impl fmt::Debug for Stationary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stationary").field("variance", &self.variance).finish_non_exhaustive()
    }
}

/// The scalars are the autocovariance at every lag of the embedding.
impl Encode for Stationary {
    fn wire_form(&self, target: &Target) -> WireForm {
        let lags = 0..=half_size(target.row_len().expect("the plan has checked the rank"));
        WireForm::new(Self::NAMES[0], lags.map(&*self.autocovariance))
    }
}

impl Decode for Stationary {
    const NAMES: &[&str] = &["stationary"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let lags = received.scalars.to_vec();
        Self::new(move |lag| lags.get(lag).copied().unwrap_or(f64::NAN))
    }
}
