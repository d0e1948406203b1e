//! Negative binomial counts.

use super::{
    counts::{check_exact, reach},
    custom::Custom,
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{positive, require},
};
use burn::tensor::{DType, kind::Numeric};
use burn_rng_kernels::__private::formulas;

/// Failures before success number `n`, in trials that succeed with probability `p`, in an int or float tensor.
///
/// This is NumPy's convention. PyTorch's `probs` is `1 - p`.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1, Int>::random_with([10_000], &NegativeBinomial::new(5.0, 0.25)?, Key::new(0), &Device::flex());
/// assert!((x.float().mean().into_scalar::<f32>() - 15.0).abs() < 0.5);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NegativeBinomial {
    n: f64,
    p: f64,
}

impl NegativeBinomial {
    /// `n` need not be whole, and must be finite and above 0. `p` must be in `(0, 1]`. Counts above 2^24 are
    /// rounded to f32.
    pub fn new(n: f64, p: f64) -> Result<Self> {
        Ok(Self { n: positive("n", n)?, p: require("p", p, p > 0.0 && p <= 1.0, "in (0, 1]")? })
    }

    fn odds(self) -> f64 {
        (1.0 - self.p) / self.p
    }

    /// A count is Poisson, with a gamma value as its rate. One beyond this has a chance under 1e-15.
    fn greatest_rate(self) -> f64 {
        (self.n + 8.5 * self.n.sqrt() + 35.0) * self.odds()
    }
}

wire_form!(NegativeBinomial, "negative_binomial": n, p);

impl<K: Numeric> Distribution<K> for NegativeBinomial {}

impl Planner for NegativeBinomial {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let rate = self.greatest_rate();
        check_exact("p", self.p, reach(rate, rate), target.dtype)?;
        // Counts are computed in f32, whatever stores them.
        let computed = Target { dtype: DType::F32, ..target.clone() };
        Custom::<formulas::NegativeBinomial>::new([self.n, self.odds()])?.plan(&computed)
    }
}
