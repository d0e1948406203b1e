//! The multivariate normal distribution.

use super::{
    Gaussian,
    paths::{self, REACH},
};
use crate::{
    Error, Result,
    distributions::dtype::check_reach,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{DType, Float, TensorData};
use burn_rng_kernels::__private::gaussian::{
    Factor, Indefinite, LinearMap, cholesky, cholesky_with_slack,
};
use std::sync::Arc;

/// The rows of a matrix, and the columns of a factor.
const MAX_SIDE: usize = 1 << 13;
/// How far `f32`'s rounding may move a correlation, for each root of the dimension.
const ROUNDING: f64 = 256.0 * f32::EPSILON as f64;

/// The multivariate normal distribution: each row along the last axis is `mean + L z`, for standard normals `z`.
///
/// Its parameters are host data: arrays, or a tensor's `into_data()`. They get no gradient. A matrix has at most
/// 8,192 rows and columns. The value keeps its factor on the devices that it has drawn on.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let returns = MultivariateNormal::new([0.05, 0.02], [[0.04, 0.01], [0.01, 0.01]])?;
/// let x = Tensor::<2>::random_with([100_000, 2], &returns, Key::new(0), &Device::flex());
/// let product = x.prod_dim(1).mean().into_scalar::<f32>();
/// assert!((product - 0.05 * 0.02 - 0.01).abs() < 5e-4);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MultivariateNormal {
    factor: Arc<Factor>,
    /// The greatest of the means' sizes, and of the deviations.
    farthest: f64,
    widest: f64,
}

impl MultivariateNormal {
    /// From a `covariance` that is symmetric and positive semi-definite but for rounding. That includes what a
    /// difference of larger matrices leaves, as in a Gaussian process's posterior. It may be singular. If it is not,
    /// `L` is its Cholesky factor.
    ///
    /// # Errors
    ///
    /// If the mean is no vector of 1 to 8,192 entries, the matrix has another size, an entry is not finite, or the
    /// matrix is no covariance.
    pub fn new(mean: impl Into<TensorData>, covariance: impl Into<TensorData>) -> Result<Self> {
        let (mean, covariance) = (mean_of(mean.into())?, covariance.into());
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

    /// From any `factor` with a row for each entry of the mean, whose covariance is `factor · factorᵀ`. Each vector
    /// takes a normal for each of its columns.
    ///
    /// # Errors
    ///
    /// If the mean is no vector of 1 to 8,192 entries, the factor lacks as many rows or 1 to 8,192 columns, or an entry
    /// is not finite.
    pub fn from_factor(mean: impl Into<TensorData>, factor: impl Into<TensorData>) -> Result<Self> {
        let (mean, factor) = (mean_of(mean.into())?, factor.into());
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
        Self { factor: Arc::new(Factor::new(mean, columns, entry)), farthest, widest }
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

impl Distribution<Float> for MultivariateNormal {}

impl Planner for MultivariateNormal {
    fn plan(&self, target: &Target) -> Result<Plan> {
        self.normals(target.row_len()?)?;
        check_reach(
            ("mean", self.farthest),
            ("standard deviation", self.widest),
            REACH,
            target.dtype,
        )?;
        paths::check_table(self.factor.numbers(), target)?;
        Ok(paths::plan_map(self.factor.clone(), target))
    }
}

impl Gaussian for MultivariateNormal {
    const FROM_NORMALS: &[&str] = &["multivariate_normal_from_normals"];

    fn normals(&self, len: usize) -> Result<usize> {
        let own = self.factor.row_len();
        require(
            "shape",
            len,
            len == own,
            format_args!("as long as the mean, {own}, on the last axis"),
        )?;
        Ok(self.factor.normals())
    }
}

/// The scalars are the mean, and then the factor's columns.
impl Encode for MultivariateNormal {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], self.factor.numbers().iter().copied())
    }
}

impl Decode for MultivariateNormal {
    const NAMES: &[&str] = &["multivariate_normal"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let (sent, len) = (received.scalars, received.target.row_len()?);
        let whole = !sent.is_empty() && sent.len().is_multiple_of(len);
        require("scalars", sent.len(), whole, format_args!("a multiple of the last axis, {len}"))?;
        let (mean, columns) = sent.split_at(len);
        let rows = (0..len).flat_map(|row| columns.iter().skip(row).step_by(len).copied());
        Self::from_factor(mean, TensorData::new(rows.collect(), [len, columns.len() / len]))
    }
}
