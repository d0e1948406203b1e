//! Binomial counts.

use super::{
    counts::{check_exact, invalid_count, reach},
    parameter::{Parameters, TensorParameter, per_element},
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{probability, require},
};
use burn::tensor::{Tensor, kind::Numeric};
use burn_rng_kernels::__private::{
    Tabulated,
    samplers::{self, Alias, MAX_COUNT_VARIANCE, Mean},
};

/// Successes in `n` trials of probability `p`, in an int or float tensor.
///
/// The law is exact for `n` below 2^31 and a variance `n p (1 - p)` of at most 1e7. As with
/// [`Poisson`](super::Poisson), the value keeps a table.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let heads = Tensor::<1, Int>::random_with([100], &Binomial::new(10, 0.5)?, Key::new(0), &Device::flex());
/// assert!(heads.into_data().iter::<i64>().all(|count| (0..=10).contains(&count)));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Binomial(Parameters<2>, Option<Tabulated>);

impl Binomial {
    /// One `n` and one `p` for every element.
    pub fn new(n: u64, p: f64) -> Result<Self> {
        let last = require("n", n, n < 1 << 31, "below 2^31")? as u32;
        let (trials, p) = (f64::from(last), probability("p", p)?);
        let narrow =
            format_args!("such that the variance n p (1 - p) is at most 1e7 for `p` = {p:?}");
        require("n", n, trials * p * (1.0 - p) <= MAX_COUNT_VARIANCE, narrow)?;
        let mode = (((trials + 1.0) * p) as u32).min(last);
        let table =
            Alias::unimodal(mode, last, |count| (trials - count) * p / ((count + 1.0) * (1.0 - p)));
        Ok(Self(Parameters::Scalars([trials, p]), table.map(Tabulated::from)))
    }

    /// An `n` and a `p` for each element, read as f32. Each `n` must be a whole number of at most
    /// 2^24. The result must be `I32`, `I64`, `F32` or `F64`.
    pub fn per_element<const D1: usize, const D2: usize>(n: Tensor<D1>, p: Tensor<D2>) -> Self {
        Self(
            Parameters::Tensors([
                TensorParameter::constant("n", n),
                TensorParameter::constant("p", p),
            ]),
            None,
        )
    }
}

wire_form!(Binomial, "binomial" | "binomial_each": n, p);

impl<K: Numeric> Distribution<K> for Binomial {}

impl Planner for Binomial {
    fn plan(&self, target: &Target) -> Result<Plan> {
        match &self.0 {
            &Parameters::Scalars([n, p]) => {
                check_exact("n", n, reach(n * p, n * p * (1.0 - p)).min(n), target.dtype)?;
                let rarer = p.min(1.0 - p);
                let sampler = samplers::Binomial {
                    trials: n as i32,
                    p: rarer as f32,
                    mean: Mean::new(n * rarer),
                    complement: (p > 0.5).into(),
                };
                Ok(self.1.clone().map_or_else(|| Plan::elements(sampler), Plan::elements))
            }
            Parameters::Tensors(tensors) => {
                let sampler = samplers::BinomialEach { invalid: invalid_count(target.dtype)? };
                Ok(Plan::elements(sampler).reading(per_element(tensors, target)?))
            }
        }
    }
}
