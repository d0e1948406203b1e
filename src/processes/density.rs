//! The log-density of a whole path or field, as that of a multivariate normal.

use super::{MultivariateNormal, learned::Learned};
use crate::{
    ClosedForms, Error, Result,
    backends::adopt,
    distributions::parameter::TensorParameter,
    error::require,
    ops::{
        closed_forms::{Asked, Site},
        gradients::nudge,
    },
};
use burn::tensor::{Tensor, TensorData};
use burn_rng_kernels::__private::gaussian::triangle_of;

/// The most values in an event. Their factor takes the cube of that in time.
const MOST_VALUES: usize = 1 << 12;

/// The means of an event's values, and the rows of their covariance.
pub(super) type Moments = (Vec<f64>, Vec<f64>);

/// Those of `len` values with mean 0.
pub(super) fn centred(len: usize, covariance: impl Fn(usize, usize) -> f64) -> Moments {
    (vec![0.0; len], (0..len * len).map(|at| covariance(at / len, at % len)).collect())
}

/// Those of `x[i] = kept x[i - 1] + step[i]`, from those of the steps.
pub(super) fn summed((mut means, mut covariance): Moments, kept: f64) -> Moments {
    let len = means.len();
    for row in covariance.chunks_mut(len).chain([&mut means[..]]) {
        (1..len).for_each(|at| row[at] += kept * row[at - 1]);
    }
    (len..len * len).for_each(|at| covariance[at] += kept * covariance[at - len]);
    (means, covariance)
}

/// The one form that a process has. Its events span the last `axes` axes, and `moments` takes the values of its
/// `parameters` and an event's shape.
pub(super) fn log_density<T, const D: usize, const N: usize>(
    asked: Asked<'_, T>,
    site: &Site,
    (axes, parameters): (usize, [&Learned; N]),
    moments: impl Fn([f64; N], &[usize]) -> Result<Moments>,
) -> Result<Option<Tensor<D>>> {
    let Asked::LogProb(values) = asked else { return Ok(None) };
    let (site, shape) = (&site.widened()?, values.shape());
    let (leading, grid) = shape.split_at(D.saturating_sub(axes));
    let len = grid.iter().product::<usize>();
    let fits = grid.len() == axes && (1..=MOST_VALUES).contains(&len);
    require(
        "values",
        shape.as_slice(),
        fits,
        format_args!("of 1 to {MOST_VALUES} on the last {axes} axes, for a density"),
    )?;

    // The means are a last row.
    let numbers_at = |at| -> Result<Vec<f64>> {
        let (means, covariance) = moments(at, grid)?;
        let singular =
            || Error::invalid("covariance", "singular", "of full rank, to have a density");
        Ok([triangle_of(|a, b| covariance[a * len + b], len).ok_or_else(singular)?, means].concat())
    };
    let uploaded = |numbers: Vec<f64>| {
        let options = (&site.device.clone().without_autodiff(), site.dtype);
        Tensor::<2>::from_data(TensorData::new(numbers, [len + 1, len]), options)
    };
    let at = parameters.map(|parameter| parameter.value);
    let numbers = numbers_at(at)?;
    let mut both = adopt(uploaded(numbers.clone()), &site.device);
    for (number, parameter) in parameters.into_iter().enumerate() {
        let Some(tracked) = &parameter.tracked else { continue };
        let (mut moved, step) =
            (at, if at[number] == 0.0 { 1e-7 } else { 1e-6 * at[number].abs() });
        moved[number] += step;
        let slopes =
            numbers_at(moved)?.into_iter().zip(&numbers).map(|(to, from)| (to - from) / step);
        let tracked =
            TensorParameter::new(parameter.name, Tensor::<1>::from_dispatch(tracked.clone()));
        let tracked = site.ranked::<2>(&tracked)?;
        both = both - adopt(uploaded(slopes.collect()), &tracked.device()) * nudge(tracked);
    }
    let law =
        MultivariateNormal::from_cholesky(both.clone().narrow(0, len, 1), both.narrow(0, 0, len))?;
    let rows = site.ranked::<D>(&values)?.reshape([leading.iter().product(), len]);
    let events: [usize; D] = std::array::from_fn(|axis| leading.get(axis).copied().unwrap_or(1));
    Ok(Some(law.log_prob(rows)?.reshape(events)))
}
