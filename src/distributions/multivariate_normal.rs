//! The multivariate normal distribution.

use super::{
    Gaussian,
    dtype::check_reach,
    paths::{self, REACH},
};
use crate::{
    Error, Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{DType, Float, TensorData};
use burn_rng_kernels::__private::gaussian::{Factor, Indefinite, LinearMap, cholesky};
use std::sync::Arc;

/// The rows of a matrix, and the columns of a factor.
const MAX_SIDE: usize = 1 << 13;
/// How far a correlation may be from its mirror, in units of its dtype's ε.
const ASYMMETRY: f64 = 256.0;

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
    /// From a `covariance` that is symmetric and positive semi-definite, to within the rounding of `f64` if it has
    /// that dtype, and else of `f32`. It may be singular. If it is not, `L` is its Cholesky factor.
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
        let mut matrix = entries("covariance", &covariance)?;
        let deviations = to_correlations(&mut matrix, len, epsilon)?;
        let factor =
            cholesky(&matrix, len, epsilon).map_err(|Indefinite { row, column, left }| {
                let left = left * deviations[row] * deviations[column];
                let found =
                    format_args!("not: its factor leaves {left:e} of entry [{row}, {column}]");
                Error::invalid("covariance", found, "positive semi-definite")
            })?;
        Ok(Self::of_rows(mean, len, |row, column| factor[row * len + column] * deviations[row]))
    }

    /// From any `factor` with a row for each entry of the mean, whose covariance is `factor · factorᵀ`. Each vector
    /// takes a normal for each of its columns.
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

    fn of_rows(mut numbers: Vec<f64>, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let len = numbers.len();
        let farthest = numbers.iter().fold(0.0, |farthest: f64, mean| farthest.max(mean.abs()));
        let deviation =
            |row| (0..columns).map(|column| entry(row, column).powi(2)).sum::<f64>().sqrt();
        let widest = (0..len).map(deviation).fold(0.0, f64::max);
        numbers.extend((0..columns * len).map(|at| entry(at % len, at / len)));
        Self { factor: Arc::new(Factor::new(numbers, len)), farthest, widest }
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

/// Makes a covariance its symmetric correlation, and gives the deviations. What is constant has a row of zeros.
fn to_correlations(matrix: &mut [f64], len: usize, epsilon: f64) -> Result<Vec<f64>> {
    let deviation = |row: usize| {
        let variance = matrix[row * len + row];
        let signed = format_args!("positive semi-definite, and so at least 0 at [{row}, {row}]");
        require("covariance", variance, variance >= 0.0, signed).map(f64::sqrt)
    };
    let deviations: Vec<_> = (0..len).map(deviation).collect::<Result<_>>()?;
    for (row, column) in (0..len).flat_map(|row| (0..=row).map(move |column| (row, column))) {
        let (lower, upper) = (matrix[row * len + column], matrix[column * len + row]);
        let most = deviations[row] * deviations[column];
        let rounding = ASYMMETRY * epsilon * most;
        let mirrored =
            format_args!("symmetric, with {upper:?} at [{row}, {column}] as at [{column}, {row}]");
        require("covariance", lower, (lower - upper).abs() <= rounding, mirrored)?;
        let bounded =
            format_args!("positive semi-definite, and so within ±{most:?} at [{row}, {column}]");
        require("covariance", lower, lower.abs() <= most + rounding, bounded)?;
        let correlation = if most == 0.0 { 0.0 } else { lower.midpoint(upper) / most };
        (matrix[row * len + column], matrix[column * len + row]) = (correlation, correlation);
    }
    Ok(deviations)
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
        let bytes = size_of_val(self.factor.numbers()) as u64;
        target.check_memory(if target.dtype == DType::F64 { bytes } else { bytes / 2 }, bytes)?;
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
