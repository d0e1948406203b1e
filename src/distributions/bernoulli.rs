//! Weighted coins.

use super::{Distribution, Plan};
use crate::{Result, error::probability, request::Target};
use burn_rng_kernels::samplers;

/// True, or 1, with probability `p`, in a bool, int or float tensor.
///
/// `p` is rounded to a multiple of 2^-32. A key gives the same pattern in every dtype.
///
/// ```
/// use burn::tensor::{Bool, Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let always = Tensor::<1, Bool>::random_with([64], &Bernoulli::new(1.0)?, Key::new(0), &Device::flex());
/// assert!(always.all().into_scalar::<bool>());
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bernoulli {
    p: f64,
}

impl Bernoulli {
    /// Needs `p` in `[0, 1]`.
    pub fn new(p: f64) -> Result<Self> {
        Ok(Self { p: probability("p", p)? })
    }
}

impl<K> Distribution<K> for Bernoulli {
    fn plan(&self, _target: &Target) -> Result<Plan> {
        Ok(Plan::elements(samplers::Bernoulli::new(self.p)))
    }
}
