//! Covariance as a function of distance.

use super::{
    density::{centred, log_density},
    learned::{self, Learned, PlanOf},
};
use crate::{
    Error, Result,
    distributions::Argument,
    draw::{Gradient, Target},
    error::{positive, require},
    ops::closed_forms::{Asked, Site},
};
use burn::tensor::Tensor;
use burn_rng_kernels::__private::gaussian::{FieldEmbedding, Mixture};
use std::{f64::consts::LN_2, sync::Arc};

/// `e^-x` counts for nothing beside 1 beyond this.
const NEGLIGIBLE: f64 = 42.0;
/// Within this many lengths, Matérn's correlation falls as a power of the distance.
const CLOSE: f64 = 1e-100;

/// A covariance as a function of the distance `d` between two points, for [`Stationary`](super::Stationary)
/// paths and [`GaussianField`](super::GaussianField)s.
///
/// The named ones have variance 1, and are scikit-learn's kernels of the same `length`. That may be a
/// [tensor of one element](crate::manual::gradients#through-paths-and-fields), which gets a gradient.
///
/// ```
/// use burn_rng::prelude::*;
///
/// let covariance = Covariance::matern(1.5, 10.0)?.with_variance(4.0)?;
/// let x = 3f64.sqrt();
/// assert!((covariance.at(10.0) - 4.0 * (1.0 + x) * (-x).exp()).abs() < 1e-14);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Covariance {{ variance: {variance:?}, named: {named:?} }}")]
pub struct Covariance {
    correlation: Arc<dyn Fn(f64) -> f64 + Send + Sync>,
    /// What the correlation measures distance in: a power of two near a named one's length. Dividing by it is exact,
    /// and leaves no distance that matters too large or too small to compute with.
    unit: f64,
    variance: f64,
    /// A named one's family, length and smoothness.
    named: Option<(Family, Learned, f64)>,
}

/// The numbers are sent to servers.
#[derive(Clone, Copy, Debug)]
enum Family {
    Exponential = 0,
    Matern = 1,
    SquaredExponential = 2,
}

impl Covariance {
    /// `exp(-d / length)`: rough, like Brownian motion.
    ///
    /// # Errors
    ///
    /// If `length` is not finite and above 0.
    pub fn exponential(length: impl Into<Argument>) -> Result<Self> {
        Self::named(Family::Exponential, length, 0.0, |x| (-x).exp())
    }

    /// `exp(-d² / 2 length²)`: smooth to every order.
    ///
    /// # Errors
    ///
    /// If `length` is not finite and above 0.
    pub fn squared_exponential(length: impl Into<Argument>) -> Result<Self> {
        Self::named(Family::SquaredExponential, length, 0.0, |x| (-0.5 * x * x).exp())
    }

    /// Matérn's covariance of `smoothness` ν. It is the exponential at 1/2, and nears the squared exponential as ν
    /// grows.
    ///
    /// # Errors
    ///
    /// If `smoothness` is outside `[0.01, 1000]`, or `length` is not finite and above 0.
    pub fn matern(smoothness: f64, length: impl Into<Argument>) -> Result<Self> {
        require(
            "smoothness",
            smoothness,
            (0.01..=1000.0).contains(&smoothness),
            "in [0.01, 1000]",
        )?;
        Self::named(Family::Matern, length, smoothness, matern(smoothness))
    }

    /// Any function that is finite at every distance. A remote device cannot draw its fields.
    ///
    /// # Errors
    ///
    /// If `covariance(0)` is not finite and above 0.
    pub fn from_fn(covariance: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Result<Self> {
        let variance = positive("covariance(0)", covariance(0.0))?;
        let correlation = Arc::new(move |d| covariance(d) / variance);
        Ok(Self { correlation, unit: 1.0, variance, named: None })
    }

    /// The same correlation with this variance.
    ///
    /// # Errors
    ///
    /// If `variance` is not finite and above 0.
    pub fn with_variance(self, variance: f64) -> Result<Self> {
        Ok(Self { variance: positive("variance", variance)?, ..self })
    }

    /// The covariance of two points that are `distance` apart.
    pub fn at(&self, distance: f64) -> f64 {
        self.variance * self.correlation(self.in_units(distance.abs()))
    }

    /// It is finite, so that no steps of this length are no distance.
    pub(super) fn in_units(&self, distance: f64) -> f64 {
        (distance / self.unit).clamp(0.0, f64::MAX)
    }

    /// At a distance [in units](Self::in_units).
    pub(super) fn correlation(&self, distance: f64) -> f64 {
        (self.correlation)(distance)
    }

    pub(super) fn variance(&self) -> f64 {
        self.variance
    }

    fn named(
        family: Family,
        length: impl Into<Argument>,
        smoothness: f64,
        of_lengths: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Result<Self> {
        let learned = Learned::read("length", length, positive)?;
        let (length, named) = (learned.value, Some((family, learned, smoothness)));
        let unit =
            f64::from_bits(length.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE);
        let length = length / unit;
        Ok(Self {
            correlation: Arc::new(move |d| of_lengths(d / length)),
            unit,
            variance: 1.0,
            named,
        })
    }

    /// A named one's correlation on a grid of this spacing, as a mean of squared exponentials.
    pub(super) fn mixture(&self, spacing: &[f64]) -> Option<Mixture> {
        let (family, Learned { value: length, .. }, smoothness) = *self.named.as_ref()?;
        let scales = match family {
            Family::Exponential => gamma_scales(0.5),
            Family::Matern => gamma_scales(smoothness),
            Family::SquaredExponential => vec![(0.0, 1.0)],
        };
        let terms: Vec<_> = scales.iter().map(|&(ln_s, weight)| (-ln_s - LN_2, weight)).collect();
        Some(Mixture::new(&terms, &spacing.iter().map(|step| step / length).collect::<Vec<_>>()))
    }

    /// A named one's wire form.
    pub(super) fn scalars(&self) -> Option<[f64; 4]> {
        self.named.as_ref().map(|&(family, Learned { value: length, .. }, smoothness)| {
            [f64::from(family as u8), length, smoothness, self.variance]
        })
    }

    fn with_length(&self, length: f64) -> Result<Self> {
        let named = |[family, _, smoothness, variance]: [f64; 4]| {
            Self::from_scalars([family, length, smoothness, variance])
        };
        self.scalars().map_or_else(|| Ok(self.clone()), named)
    }

    /// The gradient in its length, of what `process` makes of it.
    pub(super) fn gradient<T>(
        &self,
        process: impl Fn(&Self) -> Result<T>,
        target: &Target,
        plan_of: PlanOf<'_, T>,
    ) -> Result<Option<Gradient>> {
        let Some((_, length, _)) = &self.named else { return Ok(None) };
        let at = |length| process(&self.with_length(length)?);
        learned::gradient(&[(length, Some(length.value), &at)], target, plan_of)
    }

    /// That of values on a grid of this spacing.
    pub(super) fn log_density<T, const D: usize>(
        &self,
        spacing: &[f64],
        asked: Asked<'_, T>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let unused = Learned::read("length", 1.0, positive)?;
        let length = self.named.as_ref().map_or(&unused, |(_, length, _)| length);
        log_density(asked, site, (spacing.len(), [length]), |[length], grid| {
            let (own, last) =
                (self.with_length(length)?, Vec::from_iter(grid.iter().map(|side| side - 1)));
            let spacing: Vec<_> = spacing.iter().map(|&step| own.in_units(step)).collect();
            let lags = FieldEmbedding::lags(&last, &spacing, |distance| own.correlation(distance));
            Ok(centred(lags.len(), |a, b| own.variance * lags[lag_between(a, b, grid)]))
        })
    }

    pub(super) fn from_scalars([family, length, smoothness, variance]: [f64; 4]) -> Result<Self> {
        let covariance = match family {
            0.0 => Self::exponential(length),
            1.0 => Self::matern(smoothness, length),
            2.0 => Self::squared_exponential(length),
            _ => Err(Error::invalid("family", family, "0, 1 or 2")),
        };
        covariance?.with_variance(variance)
    }
}

/// Where the lag between two points of a grid lies, among lags whose first axis is innermost.
pub(super) fn lag_between(mut a: usize, mut b: usize, grid: &[usize]) -> usize {
    grid.iter().rev().fold(0, |at, side| {
        let lag = (a % side).abs_diff(b % side);
        (a, b) = (a / side, b / side);
        at * side + lag
    })
}

/// The trapezoidal rule in `ln s` for a gamma-distributed `s` of mean 1: each `ln s`, falling, with its weight.
fn gamma_scales(shape: f64) -> Vec<(f64, f64)> {
    let step = 0.25 / (1.0 + shape / 4.0).sqrt();
    let fall = |node: i32| shape * ((f64::from(node) * step).exp_m1() - f64::from(node) * step);
    let counts = |node: &i32| fall(*node) < NEGLIGIBLE;
    let widest = (0..).take_while(counts).count() as i32 - 1;
    let nodes = (0..).map(|back| widest - back).take_while(counts);
    nodes.map(|node| (f64::from(node) * step, (-fall(node)).exp())).collect()
}

/// The mean of `exp(-x² / 2s)` over the [`gamma_scales`]. That is exact to rounding, and a sum of squared
/// exponentials, so its own error leaves it positive definite.
fn matern(smoothness: f64) -> impl Fn(f64) -> f64 {
    let scales = gamma_scales(smoothness);
    let terms: Vec<_> =
        scales.iter().map(|&(ln_s, weight)| (0.5 * (-ln_s).exp(), weight)).collect();
    let total: f64 = terms.iter().map(|(_, weight)| weight).sum();
    let mean = move |x: f64| {
        let exponents = terms.iter().map(|&(rate, weight)| (rate * x * x, weight));
        let counted = exponents.take_while(|&(exponent, _)| exponent < NEGLIGIBLE);
        counted.map(|(exponent, weight)| weight * (-exponent).exp()).sum::<f64>() / total
    };
    // Closer than that, a rough one has terms that count although their rates overflow.
    let fallen = 1.0 - mean(CLOSE);
    move |x| if x < CLOSE { 1.0 - fallen * (x / CLOSE).powf(2.0 * smoothness) } else { mean(x) }
}
