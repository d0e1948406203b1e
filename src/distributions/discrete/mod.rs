//! Distributions of integers. Gradients do not flow from their draws.

mod bits;
pub(super) mod counts;
mod logits;
mod rademacher;
mod uniform_int;

pub(crate) use uniform_int::{Bounds, bound};
pub use {bits::Bits, logits::Logits, rademacher::Rademacher, uniform_int::UniformInt};

use super::{
    arguments::{Argument, Arguments, Numbers},
    family::{Declared, Family, families},
};
use crate::{
    Result,
    draw::{Distribution, Plan, Target},
    error::{probability, require},
};
use burn::tensor::{DType, kind::Numeric};
use burn_rng_kernels::__private::{
    Applied,
    families::discrete::{alias::Alias, bell::MAX_COUNT_VARIANCE, poisson::Mean, *},
};
use counts::{check_exact, coins, counts, reach, skewed_normal};

families! {
    /// True, or 1, with probability `p`, in a bool, int or float tensor.
    ///
    /// `p` is rounded to a multiple of 2^-32. A key gives the same pattern in every dtype.
    ///
    /// A tensor is read as f32. As with `uniform < p`, an entry above 1 is always true and one below 0 never, so an
    /// acceptance ratio needs no clamp.
    Bernoulli = bernoulli::Bernoulli;
    /// Unless `p` is in `[0, 1]`.
    new(p: f64 = 0.25);

    /// Successes in `n` trials of probability `p`, in an int or float tensor.
    ///
    /// It draws as [`Poisson`] does, by the variance `n p (1 - p)`, and also keeps its table. Beside a tensor, `n` must
    /// be a whole number of at most 2^30.
    Binomial = binomial::Binomial;
    /// Unless `n` is at most 2^53 and `p` is in `[0, 1]`. Counts above 2^32 need a variance above 10,000.
    new(n: u64 = 10, p: f64 = 0.5);

    /// Trials up to and including the first success, so at least 1, in an int or float tensor.
    Geometric = geometric::Geometric;
    /// Unless `p` is in `[3e-18, 1]`, below which no dtype holds the counts.
    new(p: f64 = 0.1);

    /// Failures before success number `n`, in trials that succeed with probability `p`, in an int or float tensor.
    ///
    /// This is NumPy's convention: PyTorch's `probs` is `1 - p`. `n` need not be whole. Counts above 2^24 are rounded
    /// to f32.
    NegativeBinomial = negative_binomial::NegativeBinomial;
    /// Unless `n` is finite and above 0, and `p` is in `(0, 1]`.
    new(n: f64 = 5.0, p: f64 = 0.25);

    /// Poisson counts, in an int or float tensor, for any rate whose counts the dtype holds.
    ///
    /// It draws from a table up to a rate of about 80,000, by transformed rejection up to 1e7, and by a skewed normal
    /// value beyond. Each is exact to the rounding of f32. The value keeps its table, so reuse it.
    Poisson = poisson::Poisson;
    /// Unless `rate` is finite and at least 0.
    new(rate: f64 = 50.0);
}

impl<K> Distribution<K> for Bernoulli {}

impl Family for Bernoulli {
    fn check([p, ..]: Numbers) -> Result<()> {
        probability("p", p).map(drop)
    }

    fn plan_numbers(&self, [p, ..]: Numbers, _dtype: DType) -> Result<Plan> {
        Ok(Plan::elements(bernoulli::Coin::new(p)))
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.0.plan_in::<Self::Formula, f32>(coins(target.dtype)?, target)
    }
}

/// The variance of a binomial count, and a bound on the count.
fn spread(n: f64, p: f64) -> (f64, f64) {
    let variance = n * p * (1.0 - p);
    (variance, reach(n * p, variance).min(n))
}

/// Checks a number of trials that stands beside a tensor.
fn check_trials(arguments: &Arguments) -> Result<()> {
    let n = arguments.number(0).unwrap_or(0.0);
    let exact = n.fract() == 0.0 && n <= 2f64.powi(30);
    require("n", n, exact, "a whole number of at most 2^30, beside a tensor").map(drop)
}

impl<K: Numeric> Distribution<K> for Binomial {}

impl Family for Binomial {
    fn check([n, p, ..]: Numbers) -> Result<()> {
        require("n", n, n.fract() == 0.0, "a whole number")?;
        let (variance, most) = spread(n, p);
        let narrow = format_args!("below 2^32 for `p` = {p:?}, or else draw the failures");
        require("n", n, most <= u32::MAX.into() || variance > 1e4, narrow).map(drop)
    }

    fn plan_numbers(&self, [n, p, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let ((variance, most), rarer) = (spread(n, p), p.min(1.0 - p));
        check_exact("n", n, most, dtype)?;
        let table = self.0.table.get_or_init(|| {
            let (mode, last) = (((n + 1.0) * p).min(n) as u32, n as u32);
            let ratio = |count| (n - count) * p / ((count + 1.0) * (1.0 - p));
            (most <= u32::MAX.into()).then(|| Alias::unimodal(mode, last, ratio))?.map(Into::into)
        });
        Ok(match table.clone() {
            Some(table) => Plan::elements(table),
            None if variance > MAX_COUNT_VARIANCE || n > i32::MAX.into() => {
                skewed_normal(n * p, variance, variance * (1.0 - 2.0 * p), dtype)
            }
            None => Plan::elements(binomial::BinomialRejection {
                trials: n as i32,
                p: rarer as f32,
                mean: Mean::new(n * rarer),
                complement: (p > 0.5).into(),
            }),
        })
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        check_trials(&self.0)?;
        self.0.plan_in::<Self::Formula, f32>(counts(target.dtype)?, target)
    }
}

impl<K: Numeric> Distribution<K> for Geometric {}

impl Family for Geometric {
    fn plan_numbers(&self, [p, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let strides = geometric::Strides::new(p);
        check_exact("p", p, strides.reach(), dtype)?;
        Ok(match strides.reach() > u32::MAX.into() {
            true => Plan::elements(geometric::LongStrides { law: strides }),
            false => Plan::elements(strides),
        })
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.0.plan_in::<Self::Formula, f32>(counts(target.dtype)?, target)
    }
}

impl<K: Numeric> Distribution<K> for NegativeBinomial {}

impl Family for NegativeBinomial {
    fn plan_numbers(&self, [n, p, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let odds = (1.0 - p) / p;
        // A count is Poisson, with a gamma value as its rate. One beyond this has a chance under 1e-15.
        let rate = (n + 8.5 * n.sqrt() + 35.0) * odds;
        check_exact("p", p, reach(rate, rate), dtype)?;
        super::dtype::within_float("n", n, DType::F32)?;
        let output = counts(DType::F32)?;
        Ok(Plan::elements(Applied::<f32>::to_numbers::<Self::Formula>([n, p, odds, 0.0], output)))
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.0.plan_in::<Self::Formula, f32>(counts(target.dtype)?, target)
    }
}

impl<K: Numeric> Distribution<K> for Poisson {}

impl Family for Poisson {
    fn plan_numbers(&self, [rate, ..]: Numbers, dtype: DType) -> Result<Plan> {
        check_exact("rate", rate, reach(rate, rate), dtype)?;
        if rate > MAX_COUNT_VARIANCE {
            return Ok(skewed_normal(rate, rate, rate, dtype));
        }
        let table = self.0.table.get_or_init(|| {
            Alias::unimodal(rate as u32, u32::MAX, |count| rate / (count + 1.0)).map(Into::into)
        });
        let rejection = || Plan::elements(poisson::PoissonRejection { rate: Mean::new(rate) });
        Ok(table.clone().map_or_else(rejection, Plan::elements))
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.0.plan_in::<Self::Formula, f32>(counts(target.dtype)?, target)
    }
}
