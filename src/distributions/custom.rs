//! The distribution of any formula.

use super::{
    arguments::{Argument, Arguments},
    family::{Declared, Family},
};
use crate::{Result, draw::Distribution};
use burn::tensor::Float;
use burn_rng_kernels::formula::Formula;
use std::{fmt, marker::PhantomData};

/// The distribution that the [`Formula`] `T` describes, for float tensors. The [module's page](crate::custom)
/// has an example.
///
/// Values saturate at the dtype's largest.
pub struct Custom<T>(Arguments, PhantomData<T>);

impl<T: Formula> Custom<T> {
    /// One number for each of [`Formula::PARAMETERS`].
    ///
    /// # Errors
    ///
    /// If one is outside its range.
    pub fn new<const N: usize>(parameters: [f64; N]) -> Result<Self> {
        let law = Self::per_element(parameters);
        law.numbers().and(Ok(law))
    }

    /// A tensor or a number for each of [`Formula::PARAMETERS`]. See
    /// [tensor parameters](crate::distributions#tensor-parameters).
    ///
    /// Unless the formula is [`DIFFERENTIABLE`](Formula::DIFFERENTIABLE), the draw refuses a tracked tensor.
    pub fn per_element<const N: usize>(parameters: [impl Into<Argument>; N]) -> Self {
        const { assert!(N == T::PARAMETERS.len(), "give one for each of the formula's parameters") };
        Self::of(Arguments::new::<T>(parameters.map(Into::into)))
    }
}

impl<T: Formula> Declared for Custom<T> {
    type Formula = T;

    fn of(arguments: Arguments) -> Self {
        Self(arguments, PhantomData)
    }

    fn arguments(&self) -> &Arguments {
        &self.0
    }
}

impl<T: Formula> Family for Custom<T> {
    const MAY_LACK_SLOPES: bool = false;
}

impl<T: Formula> Distribution<Float> for Custom<T> {}

impl<T> Clone for Custom<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Formula> fmt::Debug for Custom<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe(T::NAME, f)
    }
}
