//! Stationary Gaussian processes from an autocovariance.

use super::{
    Covariance, Gaussian,
    density::{centred, log_density},
    given::plain,
    learned::PlanOf,
    paths::{self, MAX_CORRELATION},
};
use crate::{
    Error, Result,
    draw::{
        Distribution, Gradient, Plan, Planner, Target, check_host_memory,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{positive, require},
    ops::closed_forms::{Asked, Forms, Site},
};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::__private::{
    Cache,
    gaussian::{Autoregression, Embedding, Spectrum, Sum, half_size},
};
use std::sync::Arc;

/// The last lag that padding reaches.
const MOST_PADDED: usize = 1 << 22;
/// The most lags that an autoregression is fitted to, and the most products that its continuation may take.
const MOST_FITTED: usize = (1 << 14) + 1;
const MOST_PRODUCTS: usize = 1 << 31;

/// Any stationary Gaussian process with mean 0: each row along the last axis is an exact path.
///
/// A draw of `steps` steps reads the autocovariance up to the first power of two at or above `steps - 1`. While
/// those lags have no valid circulant embedding it doubles them, up to lag 2^22, and then returns
/// [`Error::NegativeEigenvalue`]: nothing is clamped beyond rounding. Like [`Fgn`](super::Fgn), the value keeps
/// its eigenvalues.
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
#[derive(Clone, derive_more::Debug)]
#[debug("Stationary {{ variance: {variance:?}, .. }}")]
pub struct Stationary {
    autocovariance: Arc<dyn Fn(usize) -> f64 + Send + Sync>,
    /// The lags that were given, if they were a table.
    table: Option<Arc<[f64]>>,
    /// What it was made from, if that was a [`Covariance`] and a step.
    source: Option<(Covariance, f64)>,
    variance: f64,
    embeddings: Arc<Cache<usize, Arc<Embedding>>>,
}

/// Gives lags `0..=last`.
type Lags<'a> = Box<dyn Fn(usize) -> Vec<f64> + 'a>;

impl Stationary {
    /// `autocovariance` must be finite at any lag that padding reaches: for a table, use
    /// [`from_lags`](Self::from_lags).
    ///
    /// # Errors
    ///
    /// If `autocovariance(0)` is not finite and above 0.
    pub fn new(autocovariance: impl Fn(usize) -> f64 + Send + Sync + 'static) -> Result<Self> {
        let variance = positive("autocovariance(0)", autocovariance(0))?;
        Ok(Self {
            autocovariance: Arc::new(autocovariance),
            table: None,
            source: None,
            variance,
            embeddings: Arc::default(),
        })
    }

    /// The process of a [`Covariance`], at points that are `step` apart.
    ///
    /// # Errors
    ///
    /// If `step` is not finite and above 0.
    pub fn from_covariance(covariance: &Covariance, step: f64) -> Result<Self> {
        let source = Some((covariance.clone(), step));
        let (covariance, step) = (covariance.clone(), covariance.in_units(positive("step", step)?));
        let lags = move |lag| covariance.variance() * covariance.correlation(lag as f64 * step);
        Ok(Self { source, ..Self::new(lags)? })
    }

    /// The process of a table of autocovariances, from lag 0 on. In a path that is longer than the table, values
    /// beyond its last lag are uncorrelated.
    ///
    /// A shorter path, of up to 16,385 steps, needs only that the lags it spans are positive definite and that the
    /// autoregression which has them dies out.
    ///
    /// # Errors
    ///
    /// If the table is empty, lag 0 is not above 0, or a lag is not finite or is larger in size than lag 0.
    pub fn from_lags(lags: impl Into<Vec<f64>>) -> Result<Self> {
        let table: Arc<[f64]> = lags.into().into();
        require("lags", &table, !table.is_empty(), "at least the variance, at lag 0")?;
        for (lag, &value) in table.iter().enumerate() {
            let bounded = format_args!("finite at lag {lag}, and no larger than at lag 0");
            require("lags", value, value.is_finite() && value.abs() <= table[0].abs(), bounded)?;
        }
        let lags = table.clone();
        Ok(Self {
            table: Some(table),
            ..Self::new(move |lag| lags.get(lag).copied().unwrap_or(0.0))?
        })
    }

    fn own_lags(&self) -> Lags<'_> {
        Box::new(|last| (0..last + 1).map(&*self.autocovariance).collect())
    }

    /// The embedding for this many steps, and the lags that it was made from.
    fn fit(&self, steps: usize) -> Result<(Embedding, Lags<'_>)> {
        let least = half_size(steps);
        let with = |lags, most| self.pad(lags, least, most);
        let Some(table) = &self.table else { return with(self.own_lags(), MOST_PADDED) };
        // Cutting off lags that have not died out is no valid covariance, but a short path never meets the cut.
        let continued = |refusal| {
            let spanned = table.get(..steps).filter(|_| (1..=MOST_FITTED).contains(&steps));
            let fitted = spanned.and_then(Autoregression::fit).ok_or(refusal)?;
            with(Box::new(move |last| fitted.lags(last)), MOST_PADDED.min(MOST_PRODUCTS / steps))
        };
        with(self.own_lags(), least)
            .or_else(continued)
            .or_else(|_| with(self.own_lags(), MOST_PADDED.min(4 * table.len())))
    }

    /// Doubles the half size until it serves. Where the lags end in a value that is not finite, so does that.
    fn pad<'a>(
        &self,
        lags: Lags<'a>,
        mut half: usize,
        most: usize,
    ) -> Result<(Embedding, Lags<'a>)> {
        let mut correlations = self.correlations(lags(half))?;
        loop {
            let refusal = match Embedding::new(correlations) {
                Ok(embedding) => return Ok((embedding, lags)),
                Err(found) => paths::refusal(found, 2 * half, self.variance),
            };
            half *= 2;
            if half > most {
                return Err(refusal);
            }
            correlations = self.correlations(lags(half)).map_err(|_| refusal)?;
        }
    }

    /// It is these that are embedded, so that the amplitudes fit f32 whatever the variance.
    fn correlations(&self, mut lags: Vec<f64>) -> Result<Vec<f64>> {
        for (lag, value) in lags.iter_mut().enumerate() {
            let correlation = *value / self.variance;
            if correlation.is_nan() || correlation.abs() > MAX_CORRELATION {
                let bounded = format_args!("finite at lag {lag}, and no larger than at lag 0");
                return Err(Error::invalid("autocovariance", value, bounded));
            }
            *value = correlation;
        }
        Ok(lags)
    }

    fn embedding(&self, steps: usize, shape: &[usize]) -> Result<Arc<Embedding>> {
        let half = half_size(steps);
        self.embeddings.try_get(if self.table.is_some() { steps } else { half }, || {
            check_host_memory(shape, Embedding::host_bytes(half))?;
            Ok(Arc::new(self.fit(steps)?.0))
        })
    }

    /// Nothing is embedded where nothing can be padded.
    fn padded_half(&self, steps: usize) -> Result<usize> {
        match half_size(steps) {
            half @ MOST_PADDED.. => Ok(half),
            _ => Ok(self.embedding(steps, &[steps])?.half_size()),
        }
    }
}

impl Distribution<Float> for Stationary {}

impl Planner for Stationary {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.gradient_by(target, &plain)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let scale = self.variance.sqrt();
        paths::check_reach("autocovariance(0)", self.variance, scale, target)?;
        let steps = paths::steps(target)?;
        if paths::is_empty(target) {
            // An empty shard counts the words of the others, and is not refused where they are.
            let process = self.clone();
            let normals = move || process.normals(steps).unwrap_or(2 * half_size(steps));
            return Ok(paths::plan_empty(normals, target));
        }
        let embedding = self.embedding(steps, &target.shape)?;
        Ok(paths::plan(Spectrum::Shared { embedding, scale }, steps, Sum::None, target))
    }
}

impl Forms for Stationary {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        if let Some((covariance, step)) = &self.source {
            return covariance.log_density(&[*step], asked, site);
        }
        log_density(asked, site, (1, []), |[], grid| {
            let lags = self.own_lags()(grid[0] - 1);
            Ok(centred(grid[0], |a, b| lags[a.abs_diff(b)]))
        })
    }
}

impl Gaussian for Stationary {
    const FROM_NORMALS: &[&str] = &["stationary_from_normals"];

    fn gradient_by(&self, target: &Target, plan_of: PlanOf<'_, Self>) -> Result<Option<Gradient>> {
        let Some((covariance, step)) = &self.source else { return Ok(None) };
        covariance.gradient(|near| Self::from_covariance(near, *step), target, plan_of)
    }

    fn normals(&self, steps: usize) -> Result<usize> {
        Ok(2 * self.padded_half(paths::check_steps(steps, paths::MAX_STEPS)?)?)
    }
}

/// The scalars are the autocovariance at every lag of the embedding, so a server pads it as far.
impl Encode for Stationary {
    fn wire_form(&self, target: &Target) -> WireForm {
        if paths::is_empty(target) {
            return WireForm::new(Self::NAMES[0], [self.variance]);
        }
        let steps = target.row_len().expect("the plan has checked the rank");
        let half = self.padded_half(steps).unwrap_or(half_size(steps));
        let continued = self.table.as_ref().and_then(|_| self.fit(steps).ok());
        WireForm::new(Self::NAMES[0], continued.map_or(self.own_lags(), |(_, lags)| lags)(half))
    }
}

impl Decode for Stationary {
    const NAMES: &[&str] = &["stationary"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let lags = received.scalars.to_vec();
        Self::new(move |lag| lags.get(lag).copied().unwrap_or(f64::NAN))
    }
}
