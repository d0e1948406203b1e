//! A multivariate normal whose parameters are host data.

use super::MAX_SIDE;
use crate::{
    Error, Result,
    distributions::dtype::check_reach,
    draw::{Plan, Target, wire::Received},
    error::require,
    processes::paths::{self, REACH},
};
use burn::tensor::{DType, TensorData};
use burn_rng_kernels::__private::gaussian::{
    Factor, Indefinite, LinearMap, cholesky, cholesky_with_slack, triangle_of,
};
use std::sync::{Arc, OnceLock};

/// How far `f32`'s rounding may move a correlation, for each root of the dimension.
const ROUNDING: f64 = 256.0 * f32::EPSILON as f64;

#[derive(Clone, derive_more::Debug)]
#[debug("{factor:?}")]
pub(super) struct Host {
    pub factor: Arc<Factor>,
    /// The greatest of the means' sizes, and of the deviations.
    farthest: f64,
    widest: f64,
    triangle: Arc<OnceLock<Option<Vec<f64>>>>,
}

impl Host {
    pub(super) fn new(mean: TensorData, covariance: TensorData) -> Result<Self> {
        let mean = mean_of(mean)?;
        let (len, shape) = (mean.len(), covariance.shape().as_slice());
        require(
            "covariance",
            shape,
            shape == [len, len],
            format_args!("of shape [{len}, {len}], like the mean"),
        )?;
        let epsilon =
            if covariance.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let matrix = entries("covariance", &covariance)?;
        let variances: Vec<_> = (0..len).map(|row| matrix[row * len + row].max(0.0)).collect();
        let slack = slack(&matrix, &variances);
        check_entries(&matrix, &variances, &slack)?;

        // Where a scale is 0, any entry but 0 becomes infinite, and there is no factor.
        let scaled = |scales: &[f64], row: usize, column: usize| {
            let entry = matrix[row * len + column].midpoint(matrix[column * len + row]);
            if entry == 0.0 { 0.0 } else { entry / (scales[row] * scales[column]) }
        };
        let deviations: Vec<_> = variances.iter().map(|variance| variance.sqrt()).collect();
        let (factor, scales) =
            cholesky(|row, column| scaled(&deviations, row, column), len, epsilon)
                .map(|factor| (factor, &deviations))
                .or_else(|_| {
                    cholesky_with_slack(|row, column| scaled(&slack, row, column), len)
                        .map(|factor| (factor, &slack))
                })
                .map_err(|Indefinite { row, column, left }| {
                    let left = left * slack[row] * slack[column];
                    let found =
                        format_args!("not: its factor leaves {left:e} of entry [{row}, {column}]");
                    Error::invalid("covariance", found, "positive semi-definite")
                })?;
        Ok(Self::of_rows(mean, len, |row, column| factor[row * len + column] * scales[row]))
    }

    pub(super) fn from_factor(mean: TensorData, factor: TensorData) -> Result<Self> {
        let mean = mean_of(mean)?;
        let columns = match *factor.shape().as_slice() {
            [rows, columns @ 1..=MAX_SIDE] if rows == mean.len() => columns,
            ref shape => {
                let fits = format_args!(
                    "of {} rows, like the mean, and 1 to {MAX_SIDE} columns",
                    mean.len()
                );
                return Err(Error::invalid("factor", shape, fits));
            }
        };
        let factor = entries("factor", &factor)?;
        Ok(Self::of_rows(mean, columns, |row, column| factor[row * columns + column]))
    }

    fn of_rows(mean: Vec<f64>, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let farthest = mean.iter().fold(0.0, |farthest: f64, mean| farthest.max(mean.abs()));
        let deviation = |row| {
            let entries = || (0..columns).map(|column| entry(row, column));
            let variance: f64 = entries().map(|x| x * x).sum();
            if variance.is_finite() { variance.sqrt() } else { entries().fold(0.0, f64::hypot) }
        };
        let widest = (0..mean.len()).map(deviation).fold(0.0, f64::max);
        Self {
            factor: Arc::new(Factor::new(mean, columns, entry)),
            farthest,
            widest,
            triangle: Arc::default(),
        }
    }

    pub(super) fn mean(&self) -> &[f64] {
        &self.factor.numbers()[..self.factor.row_len()]
    }

    fn covariance(&self, a: usize, b: usize) -> f64 {
        self.factor
            .numbers()
            .chunks(self.factor.row_len())
            .skip(1)
            .map(|column| column[a] * column[b])
            .sum()
    }

    pub(super) fn variances(&self) -> Vec<f64> {
        (0..self.factor.row_len()).map(|row| self.covariance(row, row)).collect()
    }

    /// The rows of the covariance's Cholesky factor, unless it is singular.
    pub(super) fn triangle(&self) -> Option<&[f64]> {
        let factor = || triangle_of(|a, b| self.covariance(a, b), self.factor.row_len());
        self.triangle.get_or_init(factor).as_deref()
    }

    pub(super) fn plan(&self, target: &Target) -> Result<Plan> {
        check_reach(
            ("mean", self.farthest),
            ("standard deviation", self.widest),
            REACH,
            target.dtype,
        )?;
        paths::check_table(self.factor.numbers(), target)?;
        Ok(paths::plan_map(self.factor.clone(), target))
    }

    pub(super) fn decode(received: &Received<'_>) -> Result<Self> {
        let (sent, len) = (received.scalars, received.target.row_len()?);
        let whole = !sent.is_empty() && sent.len().is_multiple_of(len);
        require("scalars", sent.len(), whole, format_args!("a multiple of the last axis, {len}"))?;
        let (mean, columns) = sent.split_at(len);
        let rows = (0..len).flat_map(|row| columns.iter().skip(row).step_by(len).copied());
        Self::from_factor(mean.into(), TensorData::new(rows.collect(), [len, columns.len() / len]))
    }
}

fn mean_of(mean: TensorData) -> Result<Vec<f64>> {
    let shape = mean.shape().as_slice();
    require(
        "mean",
        shape,
        matches!(shape, [1..=MAX_SIDE]),
        format_args!("a vector of 1 to {MAX_SIDE} entries"),
    )?;
    entries("mean", &mean)
}

fn entries(name: &'static str, data: &TensorData) -> Result<Vec<f64>> {
    let checked = |(at, x): (usize, f64)| {
        require(name, x, x.is_finite(), format_args!("finite in element {at}"))
    };
    data.iter::<f64>().enumerate().map(checked).collect()
}

/// Rounding may have moved an entry by the product of its row's and its column's slack.
///
/// Beside an entry's own rounding, there is that of larger matrices whose difference this may be. Their size is not
/// known, so it is NumPy's tolerance, but no more than 1% of the greatest variance unless all of that may be noise.
fn slack(matrix: &[f64], variances: &[f64]) -> Vec<f64> {
    let single = matrix.iter().all(|&x| f64::from(x as f32) == x);
    let (absolute, relative) = if single { (1e-5, 1e-6) } else { (1e-8, 1e-10) };
    let greatest = variances.iter().copied().fold(0.0, f64::max);
    let inherited = (greatest / 100.0).clamp(1e-14, absolute).max(greatest * relative);
    let own = ROUNDING * (variances.len() as f64).sqrt();
    variances.iter().map(|variance| (own * variance + inherited).sqrt()).collect()
}

/// Refuses what a single pair of entries shows to be no covariance.
fn check_entries(matrix: &[f64], variances: &[f64], slack: &[f64]) -> Result<()> {
    let len = variances.len();
    let widest: Vec<_> =
        variances.iter().zip(slack).map(|(v, &slack)| v.sqrt().hypot(slack)).collect();
    for row in 0..len {
        let variance = matrix[row * len + row];
        let signed = format_args!("positive semi-definite, and so at least 0 at [{row}, {row}]");
        require("covariance", variance, variance >= -slack[row].powi(2), signed)?;
    }
    for (row, column) in (0..len).flat_map(|row| (0..row).map(move |column| (row, column))) {
        let (lower, upper) = (matrix[row * len + column], matrix[column * len + row]);
        let mirrored =
            format_args!("symmetric, with {upper:?} at [{row}, {column}] as at [{column}, {row}]");
        require(
            "covariance",
            lower,
            (lower - upper).abs() <= slack[row] * slack[column],
            mirrored,
        )?;
        let most = variances[row].sqrt() * variances[column].sqrt();
        let bounded =
            format_args!("positive semi-definite, and so within ±{most:?} at [{row}, {column}]");
        require("covariance", lower, lower.abs() <= widest[row] * widest[column], bounded)?;
    }
    Ok(())
}
