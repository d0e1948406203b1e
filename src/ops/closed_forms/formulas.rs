//! The closed forms of a [`Density`].

use super::{Asked, Forms, Site, evaluate::program};
use crate::{
    Result,
    distributions::{Argument, Family, Rademacher},
};
use burn::tensor::Tensor;
use burn_rng_kernels::{
    __private::families::{Function, discrete::rademacher, functions},
    formula::Density,
};

impl<T: Family<Formula: Density>> Forms for T {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let parameters = |law: &Self| law.numbers().map(|_| law.arguments().given().to_vec());
        of_density::<T::Formula, _, D>(self, parameters, asked, site)
    }
}

impl Forms for Rademacher {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        of_density::<rademacher::Rademacher, _, D>(self, |_| Ok(Vec::new()), asked, site)
    }
}

fn of_density<F: Density, T, const D: usize>(
    law: &T,
    parameters: impl Fn(&T) -> Result<Vec<Argument>>,
    asked: Asked<'_, T>,
    site: &Site,
) -> Result<Option<Tensor<D>>> {
    let (mut arguments, ignored) = (parameters(law)?, Argument::from(0.0));
    let (function, last): (Function, _) = match asked {
        Asked::LogProb(values) => (functions::log_prob::<F>, Argument::of(values)),
        Asked::Cdf(values) => (functions::cdf::<F>, Argument::of(values)),
        Asked::Icdf(levels) => (functions::icdf::<F>, Argument::of(levels)),
        Asked::Mean => (functions::mean::<F>, ignored),
        Asked::Variance => (functions::variance::<F>, ignored),
        Asked::Entropy if F::ENTROPY_TERMS > 0 => {
            return site
                .sum_of_terms(functions::entropy::<F>, &arguments, F::ENTROPY_TERMS)
                .map(Some);
        }
        Asked::Entropy => (functions::entropy::<F>, ignored),
        Asked::Kl(other) => {
            arguments.extend(parameters(other)?);
            (functions::kl::<F>, ignored)
        }
    };
    arguments.push(last);
    program(function, arguments.len(), &[], site.dtype)
        .map(|_| site.evaluate(function, &arguments))
        .transpose()
}
