//! The closed forms of a multivariate normal.

use super::{
    MultivariateNormal, Parameters,
    cholesky::{Cholesky, whitened},
};
use crate::{
    Error, Result,
    distributions::{Argument, parameter::TensorParameter},
    error::require,
    ops::{
        closed_forms::{Asked, Forms, Site},
        gradients::rows,
    },
};
use burn::tensor::{Tensor, TensorData};
use burn_rng_kernels::__private::families::coupled;

impl MultivariateNormal {
    /// Its parameters on the site's device. Host data needs a covariance of full rank.
    fn cholesky(&self, site: &Site) -> Result<Cholesky> {
        let host = match &self.0 {
            Parameters::Tensors(tensors) => return Ok(tensors.clone()),
            Parameters::Host(host) => host,
        };
        let singular =
            || Error::invalid("covariance", "singular", "of full rank, to have a density");
        let (triangle, len) = (host.triangle().ok_or_else(singular)?, host.mean().len());
        Cholesky::new(uploaded(host.mean(), &[len], site), uploaded(triangle, &[len, len], site))
    }
}

fn uploaded(numbers: &[f64], shape: &[usize], site: &Site) -> TensorParameter {
    let (data, device) =
        (TensorData::new(numbers.to_vec(), shape), site.device.clone().without_autodiff());
    match shape.len() {
        1 => TensorParameter::constant("mean", Tensor::<1>::from_data(data, (&device, site.dtype))),
        _ => {
            TensorParameter::constant("factor", Tensor::<2>::from_data(data, (&device, site.dtype)))
        }
    }
}

/// The shape of the rows that these distributions and values have together.
fn joint(rank: usize, laws: &[&Cholesky], values: Option<&TensorParameter>) -> Vec<usize> {
    let mut shape = Site::joint(rank, laws.iter().map(|law| &law.mean).chain(values));
    let batch = Site::joint(rank + 1, laws.iter().map(|law| &law.factor));
    shape.iter_mut().zip(batch).filter(|(len, _)| **len == 1).for_each(|(len, own)| *len = own);
    shape
}

fn diagonals(triangles: Tensor<3>) -> Tensor<2> {
    triangles.triu(0).sum_dim(2).squeeze_dim(2)
}

/// Rows that take turns among `count` matrices, with an axis for the turn.
fn by_turn(rows: Tensor<2>, count: usize) -> Tensor<3> {
    let [all, len] = rows.dims();
    rows.reshape([all / count, count, len])
}

impl Forms for MultivariateNormal {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let site = &site.widened()?;
        match (&self.0, &asked) {
            (_, Asked::Cdf(_) | Asked::Icdf(_)) => return Ok(None),
            (Parameters::Host(host), Asked::Mean | Asked::Variance) => {
                let numbers =
                    if let Asked::Mean = asked { host.mean().to_vec() } else { host.variances() };
                return site.ranked(&uploaded(&numbers, &[numbers.len()], site)).map(Some);
            }
            _ => {}
        }
        let own = self.cholesky(site)?;
        let other = if let Asked::Kl(other) = asked { other.cholesky(site)? } else { own.clone() };
        let values = if let Asked::LogProb(values) = &asked { Some(values) } else { None };
        let shape = joint(D, &[&own, &other], values);
        let vectors = |tensor| site.spread::<D>(tensor, &shape).map(|x| rows(x.into_dispatch()));
        let (means, triangles) = (vectors(&own.mean)?, own.triangles(&shape, site)?);
        let ([all, len], [count, ..]) = (means.dims(), triangles.dims());
        require(
            "values",
            &shape,
            len == own.len() && len == other.len(),
            format_args!("of rows of {}", own.len()),
        )?;
        let mut result: [usize; D] = std::array::from_fn(|axis| shape[axis]);
        if !matches!(asked, Asked::Mean | Asked::Variance) {
            result[D - 1] = 1;
        }
        if all == 0 {
            return Ok(Some(Tensor::zeros(result, (&site.device, site.dtype))));
        }
        let each_row = |x: Tensor<3>| x.clone().expand([all / count, count, x.dims()[2]]);
        let deviations = Argument::from(diagonals(triangles.clone()));
        let answer = match asked {
            Asked::Mean => means.unsqueeze(),
            Asked::Variance => each_row(triangles.square().sum_dim(2).reshape([1, count, len])),
            Asked::Entropy => -each_row(
                site.evaluate::<3>(coupled::normal_log_prob, &[1.0.into(), deviations])?.sum_dim(2),
            ),
            Asked::Kl(_) => {
                let others = other.triangles(&shape, site)?;
                // The one whose batch has fewer axes repeats.
                let most = count.max(others.dims()[0]);
                let [triangles, others] =
                    [triangles, others].map(|x| x.clone().repeat_dim(0, most / x.dims()[0]));
                // Through a kernel of ours, the columns' gradient comes back in row-major order. See `times`.
                let columns = site
                    .evaluate::<3>(coupled::same, &[triangles.clone().into()])?
                    .permute([2, 0, 1])
                    .reshape([len * most, len]);
                let squares =
                    by_turn(whitened(others.clone(), columns, site)?, most).square().sum_dim(0);
                let shifts =
                    by_turn(whitened(others.clone(), means - vectors(&other.mean)?, site)?, most);
                let [own, others] = [triangles, others].map(|x| diagonals(x).into());
                site.evaluate::<3>(
                    coupled::normal_kl,
                    &[squares.into(), shifts.into(), own, others],
                )?
                .sum_dim(2)
            }
            Asked::LogProb(ref values) | Asked::Cdf(ref values) | Asked::Icdf(ref values) => {
                let white = whitened(triangles, vectors(values)? - means, site)?;
                site.evaluate::<3>(
                    coupled::normal_log_prob,
                    &[by_turn(white, count).into(), deviations],
                )?
                .sum_dim(2)
            }
        };
        Ok(Some(answer.reshape(result)))
    }
}
