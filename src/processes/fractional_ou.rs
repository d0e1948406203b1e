//! The fractional Ornstein-Uhlenbeck process.

use super::{
    Gaussian,
    paths::{self, Embeddings, REACH},
};
use crate::{
    Result,
    distributions::dtype::{check_reach, within_float},
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{finite, non_negative, positive},
};
use burn::tensor::Float;
use burn_rng_kernels::__private::gaussian::{Reversion, Sum};

/// The fractional Ornstein-Uhlenbeck process `dX = rate (mean - X) dt + volatility dB`, where `B` is
/// fractional Brownian motion. Each row along the last axis is a path, without its start `X(0)`.
///
/// It is exact at any step and rate. At a rate of 0 it follows the same key's [`Fbm`](super::Fbm). Like that, the
/// value keeps its eigenvalues.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let log_volatility = FractionalOu::new(0.1, 2.0, 0.3)?.with_mean(-1.6)?.with_horizon(1.0)?;
/// let paths = Tensor::<2>::random_with([16, 252], &log_volatility, Key::new(0), &Device::flex());
/// assert!((paths.mean().into_scalar::<f32>() + 1.6).abs() < 0.1);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FractionalOu {
    hurst: f64,
    rate: f64,
    volatility: f64,
    mean: f64,
    start: Option<f64>,
    horizon: Option<f64>,
    embeddings: Embeddings,
}

impl FractionalOu {
    /// Paths with unit steps and mean 0.
    ///
    /// # Errors
    ///
    /// If `hurst` is not strictly between 0 and 1, or `rate` or `volatility` is not finite and at least 0.
    pub fn new(hurst: f64, rate: f64, volatility: f64) -> Result<Self> {
        Ok(Self {
            hurst: paths::hurst(hurst)?,
            rate: non_negative("rate", rate)?,
            volatility: non_negative("volatility", volatility)?,
            mean: 0.0,
            start: None,
            horizon: None,
            embeddings: Embeddings::default(),
        })
    }

    /// The level that paths return to.
    ///
    /// # Errors
    ///
    /// If `mean` is not finite.
    pub fn with_mean(self, mean: f64) -> Result<Self> {
        Ok(Self { mean: finite("mean", mean)?, ..self })
    }

    /// `X(0)`, which is the mean unless it is given.
    ///
    /// # Errors
    ///
    /// If `start` is not finite.
    pub fn with_start(self, start: f64) -> Result<Self> {
        Ok(Self { start: Some(finite("start", start)?), ..self })
    }

    /// Spreads a path's steps over `[0, horizon]`.
    ///
    /// # Errors
    ///
    /// If `horizon` is not finite and above 0.
    pub fn with_horizon(self, horizon: f64) -> Result<Self> {
        Ok(Self { horizon: Some(positive("horizon", horizon)?), ..self })
    }

    fn start(&self) -> f64 {
        self.start.unwrap_or(self.mean)
    }
}

impl Distribution<Float> for FractionalOu {}

impl Planner for FractionalOu {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (step, horizon) = paths::step_and_horizon(self.horizon, paths::steps(target)?);
        // About what a unit volatility adds in this time.
        let deviation = |time: f64| time.min(1.0 / self.rate.abs()).powf(self.hurst);
        let reach = REACH * deviation(horizon);
        for level in [("mean", self.mean), ("start", self.start())] {
            check_reach(
                level,
                ("volatility", self.volatility),
                reach.max(f64::MIN_POSITIVE),
                target.dtype,
            )?;
        }
        let excess = within_float("start - mean", self.start() - self.mean, target.dtype)?;
        let rate = finite("rate * step", self.rate * step)?;
        let sum = Sum::Reverting(Reversion { rate, excess, mean: self.mean });
        let scale = self.volatility * deviation(step);
        paths::plan_fractional(&self.embeddings, self.hurst, scale, sum, target)
    }
}

impl Gaussian for FractionalOu {
    const FROM_NORMALS: &[&str] = &["fractional_ou_from_normals"];
}

/// The scalars are the exponent, the rate, the volatility, the mean, the start, and then any horizon.
impl Encode for FractionalOu {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let scalars = [self.hurst, self.rate, self.volatility, self.mean, self.start()];
        WireForm::new(Self::NAMES[0], scalars.into_iter().chain(self.horizon))
    }
}

impl Decode for FractionalOu {
    const NAMES: &[&str] = &["fractional_ou"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let [hurst, rate, volatility, mean, start] = received.scalars()?;
        let process = Self::new(hurst, rate, volatility)?.with_mean(mean)?.with_start(start)?;
        received.scalars[5..].iter().copied().try_fold(process, Self::with_horizon)
    }
}
