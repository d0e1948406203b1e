//! The fractional Ornstein-Uhlenbeck process.

use super::{
    Gaussian,
    density::{centred, log_density, summed},
    given::plain,
    learned::{self, Learned, PlanOf, Varied},
    paths::{self, Embeddings, REACH},
};
use crate::{
    Result,
    distributions::Argument,
    distributions::dtype::{check_reach, within_float},
    draw::{
        Distribution, Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{finite, non_negative, positive},
    ops::closed_forms::{Asked, Forms, Site},
};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::__private::gaussian::{Reversion, Sum, fractional_lags};

/// The fractional Ornstein-Uhlenbeck process `dX = rate (mean - X) dt + volatility dB`, where `B` is
/// fractional Brownian motion. Each row along the last axis is a path, without its start `X(0)`.
///
/// It is exact at any step and rate. At a rate of 0 it follows the same key's [`Fbm`](super::Fbm). Like that, the
/// value keeps its eigenvalues. Every parameter but the horizon may be a
/// [tensor of one element](crate::manual::gradients#through-paths-and-fields), which gets a gradient.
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
    hurst: Learned,
    rate: Learned,
    volatility: Learned,
    mean: Learned,
    start: Option<Learned>,
    horizon: Option<f64>,
    embeddings: Embeddings,
}

impl FractionalOu {
    /// Paths with unit steps and mean 0.
    ///
    /// # Errors
    ///
    /// If `hurst` is not strictly between 0 and 1, or `rate` or `volatility` is not finite and at least 0.
    pub fn new(
        hurst: impl Into<Argument>,
        rate: impl Into<Argument>,
        volatility: impl Into<Argument>,
    ) -> Result<Self> {
        Ok(Self {
            hurst: Learned::read("hurst", hurst, paths::hurst)?,
            rate: Learned::read("rate", rate, non_negative)?,
            volatility: Learned::read("volatility", volatility, non_negative)?,
            mean: Learned::read("mean", 0.0, finite)?,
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
    pub fn with_mean(self, mean: impl Into<Argument>) -> Result<Self> {
        Ok(Self { mean: Learned::read("mean", mean, finite)?, ..self })
    }

    /// `X(0)`, which is the mean unless it is given.
    ///
    /// # Errors
    ///
    /// If `start` is not finite.
    pub fn with_start(self, start: impl Into<Argument>) -> Result<Self> {
        Ok(Self { start: Some(Learned::read("start", start, finite)?), ..self })
    }

    /// Spreads a path's steps over `[0, horizon]`.
    ///
    /// # Errors
    ///
    /// If `horizon` is not finite and above 0.
    pub fn with_horizon(self, horizon: f64) -> Result<Self> {
        Ok(Self { horizon: Some(positive("horizon", horizon)?), ..self })
    }

    /// The exponent, the rate, the volatility, the mean and the start.
    fn numbers(&self) -> [f64; 5] {
        let start = self.start.as_ref().unwrap_or(&self.mean);
        [&self.hurst, &self.rate, &self.volatility, &self.mean, start].map(|learned| learned.value)
    }

    fn of([hurst, rate, volatility, mean, start]: [f64; 5], horizon: Option<f64>) -> Result<Self> {
        let process = Self::new(hurst, rate, volatility)?.with_mean(mean)?.with_start(start)?;
        horizon.into_iter().try_fold(process, Self::with_horizon)
    }
}

/// About what a unit volatility adds in this time.
fn deviation(hurst: f64, rate: f64, time: f64) -> f64 {
    time.min(1.0 / rate.abs()).powf(hurst)
}

impl Distribution<Float> for FractionalOu {}

impl Planner for FractionalOu {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.gradient_by(target, &plain)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (step, horizon) = paths::step_and_horizon(self.horizon, paths::steps(target)?);
        let [hurst, rate, volatility, mean, start] = self.numbers();
        let reach = REACH * deviation(hurst, rate, horizon);
        for level in [("mean", mean), ("start", start)] {
            check_reach(
                level,
                ("volatility", volatility),
                reach.max(f64::MIN_POSITIVE),
                target.dtype,
            )?;
        }
        let excess = within_float("start - mean", start - mean, target.dtype)?;
        let scale = volatility * deviation(hurst, rate, step);
        let rate = finite("rate * step", rate * step)?;
        let sum = Sum::Reverting(Reversion { rate, excess, mean });
        paths::plan_fractional(&self.embeddings, hurst, scale, sum, target)
    }
}

impl Forms for FractionalOu {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let start = self.start.as_ref().unwrap_or(&self.mean);
        let parameters = [&self.hurst, &self.rate, &self.volatility, &self.mean, start];
        log_density(asked, site, (1, parameters), |[hurst, rate, volatility, mean, start], grid| {
            let (step, _) = paths::step_and_horizon(self.horizon, grid[0]);
            let variance = (volatility * deviation(hurst, rate, step)).powi(2);
            let (lags, kept) = (fractional_lags(hurst, rate * step, grid[0]), (-rate * step).exp());
            let (mut means, covariance) = centred(grid[0], |a, b| variance * lags[a.abs_diff(b)]);
            means.fill(-mean * (-rate * step).exp_m1());
            means[0] += kept * start;
            Ok(summed((means, covariance), kept))
        })
    }
}

impl Gaussian for FractionalOu {
    const FROM_NORMALS: &[&str] = &["fractional_ou_from_normals"];

    /// Each difference leaves out the terms that would cancel in it.
    fn gradient_by(&self, target: &Target, plan_of: PlanOf<'_, Self>) -> Result<Option<Gradient>> {
        let [hurst, rate, volatility, mean, start] = self.numbers();
        let (_, horizon) = paths::step_and_horizon(self.horizon, target.row_len()?.max(1));
        let (of, follows) =
            (|numbers| Self::of(numbers, self.horizon), f64::from(self.start.is_none()));
        let embedded = |numbers| {
            of(numbers).map(|process| Self { embeddings: self.embeddings.clone(), ..process })
        };
        let parameters: [Varied<'_, Self>; 5] = [
            (&self.hurst, Some(hurst.min(1.0 - hurst)), &|hurst| {
                of([hurst, rate, volatility, 0.0, 0.0])
            }),
            (&self.rate, Some(rate.max(1.0 / horizon)), &|rate| {
                of([hurst, rate, volatility, 0.0, start - mean])
            }),
            (&self.volatility, None, &|volatility| embedded([hurst, rate, volatility, 0.0, 0.0])),
            (&self.mean, None, &|mean| embedded([hurst, rate, 0.0, mean, mean * follows])),
            (self.start.as_ref().unwrap_or(&self.mean), None, &|start| {
                embedded([hurst, rate, 0.0, 0.0, start])
            }),
        ];
        learned::gradient(&parameters[..4 + usize::from(self.start.is_some())], target, plan_of)
    }
}

/// The scalars are the exponent, the rate, the volatility, the mean, the start, and then any horizon.
impl Encode for FractionalOu {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], self.numbers().into_iter().chain(self.horizon))
    }
}

impl Decode for FractionalOu {
    const NAMES: &[&str] = &["fractional_ou"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Self::of(received.scalars()?, received.scalars.get(5).copied())
    }
}
