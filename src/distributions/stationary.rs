//! Stationary Gaussian processes from an autocovariance.

use super::{
    Distribution, Plan, Recipe,
    paths::{self, Embeddings},
};
use crate::{Error, Result, request::Target};
use burn::tensor::Float;
use burn_rng_kernels::fft::{Embedding, NegativeEigenvalue, Spectrum};
use std::{fmt, sync::Arc};

/// Any stationary Gaussian process with mean 0: each row along the last axis is an exact path.
///
/// A draw of `steps` steps reads the autocovariance up to the first power of two at or above
/// `steps - 1`. If those lags have no valid circulant embedding, the draw returns
/// [`Error::NegativeEigenvalue`]: nothing is clamped beyond rounding. Like [`Fgn`](super::Fgn), the
/// value keeps its plans.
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
            value if value.is_finite() => Ok(value / self.variance),
            value => {
                Err(Error::invalid("autocovariance", value, format_args!("finite at lag {lag}")))
            }
        };
        let lags: Vec<_> = (0..=half).map(correlation).collect::<Result<_>>()?;
        Embedding::new(&lags).map_err(|NegativeEigenvalue { least, greatest }| {
            Error::NegativeEigenvalue {
                size: 2 * half,
                least: least * self.variance,
                greatest: greatest * self.variance,
            }
        })
    }
}

impl Distribution<Float> for Stationary {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (steps, scale) = (paths::steps(target)?, self.variance.sqrt());
        paths::check_reach("autocovariance(0)", self.variance, scale, target)?;
        let embedding = self.embeddings.get(steps, |half| self.embed(half))?;
        Ok(paths::plan(Spectrum::Shared { embedding, scale }, steps, false, target))
    }

    fn recipe(&self, target: &Target) -> Recipe {
        let lags = 0..=burn_rng_kernels::fft::half_size(target.row_len());
        Recipe::new("stationary", lags.map(&*self.autocovariance))
    }
}

impl fmt::Debug for Stationary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stationary").field("variance", &self.variance).finish_non_exhaustive()
    }
}
