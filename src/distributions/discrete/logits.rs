//! Coins and counts whose chance of success is given by its logit.

use super::{
    Bernoulli, Binomial,
    counts::{coins, counts},
};
use crate::{
    Result,
    distributions::{
        arguments::{Argument, Arguments, Numbers},
        family::{Declared, Family},
    },
    draw::{Distribution, Plan, Target},
    error::Error,
};
use burn::tensor::{DType, Tensor, kind::Numeric};
use burn_rng_kernels::{
    __private::families::discrete::{bernoulli, binomial},
    formula::Formula,
};
use std::{fmt, marker::PhantomData};

/// A [`Bernoulli`] or a [`Binomial`] whose `p` is `1 / (1 + exp(-logits))`. Its log-probabilities and their gradients
/// keep their digits where `p` would round to 0 or 1.
///
/// ```
/// use burn::tensor::{Bool, Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let pixels = Bernoulli::from_logits(Tensor::<1>::from_floats([-200.0, 200.0], &device));
/// let drawn = Tensor::<1, Bool>::random_with([2], &pixels, Key::new(0), &device);
/// assert!(pixels.log_prob(drawn.bool_not())?.into_data().iter::<f32>().eq([-200.0; 2]));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone)]
pub struct Logits<T>(Arguments, PhantomData<T>);

impl Bernoulli {
    /// With the chance `1 / (1 + exp(-logits))`. An infinite logit is certain.
    pub fn from_logits<const D: usize>(logits: Tensor<D>) -> Logits<Self> {
        Logits::of(Arguments::new::<bernoulli::Bernoulli<true>>([logits.into()]))
    }
}

impl Binomial {
    /// With the chance `1 / (1 + exp(-logits))` in each of `n` trials, which may be a tensor too.
    pub fn from_logits<const D: usize>(n: impl Into<Argument>, logits: Tensor<D>) -> Logits<Self> {
        Logits::of(Arguments::new::<binomial::Binomial<true>>([n.into(), logits.into()]))
    }
}

/// A distribution that can be given by logits.
pub(crate) trait Odds: Send + Sync + 'static {
    type Formula: Formula;

    fn plan(arguments: &Arguments, target: &Target) -> Result<Plan>;
}

impl Odds for Bernoulli {
    type Formula = bernoulli::Bernoulli<true>;

    fn plan(arguments: &Arguments, target: &Target) -> Result<Plan> {
        arguments.plan_in::<<Self as Odds>::Formula, f32>(coins(target.dtype)?, target)
    }
}

impl Odds for Binomial {
    type Formula = binomial::Binomial<true>;

    fn plan(arguments: &Arguments, target: &Target) -> Result<Plan> {
        super::check_trials(arguments)?;
        arguments.plan_in::<<Self as Odds>::Formula, f32>(counts(target.dtype)?, target)
    }
}

impl<T: Odds> Declared for Logits<T> {
    type Formula = T::Formula;

    fn of(arguments: Arguments) -> Self {
        Self(arguments, PhantomData)
    }

    fn arguments(&self) -> &Arguments {
        &self.0
    }
}

impl<T: Odds> Family for Logits<T> {
    /// Only a server can be sent this.
    fn plan_numbers(&self, numbers: Numbers, _dtype: DType) -> Result<Plan> {
        Err(Error::invalid("logits", numbers, "a tensor"))
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        T::plan(&self.0, target)
    }
}

impl<K> Distribution<K> for Logits<Bernoulli> {}
impl<K: Numeric> Distribution<K> for Logits<Binomial> {}

impl<T> fmt::Debug for Logits<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("Logits", f)
    }
}
