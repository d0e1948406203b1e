//! Binomial counts.

use super::{
    counts::{bell, check_exact, invalid_count, reach},
    parameter::{Parameters, TensorParameter, per_element},
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{probability, require},
};
use burn::tensor::{DType, Tensor, kind::Numeric};
use burn_rng_kernels::__private::{
    Tabulated,
    samplers::{self, Alias, MAX_COUNT_VARIANCE, Mean},
};

/// Successes in `n` trials of probability `p`, in an int or float tensor.
///
/// It draws as [`Poisson`](super::Poisson) does, by the variance `n p (1 - p)`, and also keeps its table.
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
    /// One `n` of at most 2^53, and one `p`, for every element. Counts above 2^32 need a variance above 10,000.
    pub fn new(n: u64, p: f64) -> Result<Self> {
        let trials = require("n", n, n <= 1 << 53, "at most 2^53")? as f64;
        let (mean, variance) = (trials * probability("p", p)?, trials * p * (1.0 - p));
        let last = u32::try_from(n).unwrap_or(u32::MAX);
        let in_32_bits = reach(mean, variance).min(trials) <= last.into();
        let spread = format_args!("below 2^32 for `p` = {p:?}, or else draw the failures");
        require("n", n, in_32_bits || variance > 1e4, spread)?;
        let mode = (((trials + 1.0) * p) as u32).min(last);
        let ratio = |count| (trials - count) * p / ((count + 1.0) * (1.0 - p));
        let table = in_32_bits.then(|| Alias::unimodal(mode, last, ratio)).flatten();
        Ok(Self(Parameters::Scalars([trials, p]), table.map(Tabulated::from)))
    }

    /// An `n` and a `p` for each element, read as f32, which also rounds counts above 2^24. Each `n` must be a
    /// whole number of at most 2^30. The result must be `I32`, `I64`, `F32` or `F64`.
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
    fn parameter_dtype(&self) -> Option<DType> {
        self.0.dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        match &self.0 {
            &Parameters::Scalars([n, p]) => {
                let (variance, rarer) = (n * p * (1.0 - p), p.min(1.0 - p));
                check_exact("n", n, reach(n * p, variance).min(n), target.dtype)?;
                Ok(match self.1.clone() {
                    Some(table) => Plan::elements(table),
                    None if variance > MAX_COUNT_VARIANCE || n > i32::MAX.into() => {
                        bell(n * p, variance, variance * (1.0 - 2.0 * p), target.dtype)
                    }
                    None => Plan::elements(samplers::Binomial {
                        trials: n as i32,
                        p: rarer as f32,
                        mean: Mean::new(n * rarer),
                        complement: (p > 0.5).into(),
                    }),
                })
            }
            Parameters::Tensors(tensors) => {
                let sampler = samplers::BinomialEach { invalid: invalid_count(target.dtype)? };
                Ok(Plan::elements(sampler).reading(per_element(tensors, target)?))
            }
        }
    }
}
