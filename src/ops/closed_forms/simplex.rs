//! The closed forms of rows with a fixed sum.

use super::{Asked, Forms, Site};
use crate::{
    Result,
    distributions::{Argument, Dirichlet, Multinomial, dtype::round_up},
    error::require,
};
use burn::tensor::Tensor;
use burn_rng_kernels::__private::families::{coupled, discrete::chance::MEAN_TERMS};

impl Dirichlet {
    /// The concentrations in rows of `len`, and their sums.
    fn arguments<const D: usize>(&self, len: usize, site: &Site) -> Result<[Argument; 2]> {
        let mut shape = Site::joint(D, [&self.0]);
        shape[D - 1] = len;
        let given = site.spread::<D>(&self.0, &shape)?;
        let each = site.evaluate::<D>(coupled::concentration, &[given.into()])?;
        Ok([each.clone().into(), each.sum_dim(D - 1).into()])
    }
}

impl Forms for Dirichlet {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let beside = match &asked {
            Asked::LogProb(values) => values,
            Asked::Kl(other) => &other.0,
            _ => &self.0,
        };
        let (len, site) = (Site::joint(D, [&self.0, beside])[D - 1], &site.widened()?);
        let own = self.arguments::<D>(len, site)?;
        Ok(Some(match asked {
            Asked::LogProb(ref given) => {
                let x = site.spread::<D>(given, &Site::joint(D, [given, &self.0]))?;
                let [shapes, total] = own;
                let terms = site.evaluate::<D>(
                    coupled::dirichlet_log_prob,
                    &[x.clone().into(), shapes, total.clone()],
                )?;
                let dtype = if given.dtype().is_float() { given.dtype() } else { site.dtype };
                let rounding = 4.0 * (round_up(1f64.next_up(), dtype) - 1.0);
                let sums = [terms, x].map(|each| Argument::from(each.sum_dim(D - 1)));
                site.evaluate(
                    coupled::dirichlet_log_prob_of_row,
                    &[&sums[..], &[total, rounding.into()]].concat(),
                )?
            }
            Asked::Mean => site.evaluate(coupled::dirichlet_mean, &own)?,
            Asked::Variance => site.evaluate(coupled::dirichlet_variance, &own)?,
            Asked::Entropy => site.evaluate::<D>(coupled::dirichlet_entropy, &own)?.sum_dim(D - 1),
            Asked::Kl(other) => {
                let both = [own, other.arguments::<D>(len, site)?].concat();
                site.evaluate::<D>(coupled::dirichlet_kl, &both)?.sum_dim(D - 1)
            }
            Asked::Cdf(_) | Asked::Icdf(_) => return Ok(None),
        }))
    }
}

impl Forms for Multinomial {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let site = &site.widened()?;
        let own = || Ok([self.classes.ln_chances::<D>(site)?.into(), self.n.into()]);
        Ok(Some(match asked {
            Asked::LogProb(values) => {
                let (counts, classes) = (site.ranked::<D>(&values)?, self.classes.count());
                let fits = format_args!("of rows of {classes}, one count a class");
                require("values", counts.dims(), counts.dims()[D - 1] == classes, fits)?;
                let terms = site.evaluate::<D>(
                    coupled::multinomial_log_prob,
                    &[&[Argument::of(values)][..], &own()?].concat(),
                )?;
                let [terms, counts] = [terms, counts].map(|each| each.sum_dim(D - 1).into());
                site.evaluate(
                    coupled::multinomial_log_prob_of_row,
                    &[terms, counts, self.n.into()],
                )?
            }
            Asked::Mean => site.evaluate(coupled::multinomial_mean, &own()?)?,
            Asked::Variance => site.evaluate(coupled::multinomial_variance, &own()?)?,
            Asked::Entropy => site
                .sum_of_terms::<D>(coupled::multinomial_entropy, &own()?, MEAN_TERMS)?
                .sum_dim(D - 1),
            Asked::Kl(other) => {
                require("n", other.n, other.n == self.n, format_args!("{} in both", self.n))?;
                return Ok(self
                    .classes
                    .form::<D>(Asked::Kl(&other.classes), site)?
                    .map(|each| each * self.n));
            }
            Asked::Cdf(_) | Asked::Icdf(_) => return Ok(None),
        }))
    }
}
