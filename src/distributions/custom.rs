//! The distribution of any formula.

use super::{
    dtype::{float_max, least_positive, within_float},
    parameter::{TensorParameter, per_element},
    with_real,
};
use crate::{
    Result,
    device::is_tracked,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::{
    __private::{Applied, MAX_PARAMETERS},
    formula::Formula,
};
use std::{fmt, marker::PhantomData};

/// The distribution that the [`Formula`] `T` describes, for float tensors. The [module's page](crate::custom)
/// has an example.
///
/// Values saturate at the dtype's largest.
pub struct Custom<T> {
    scalars: Vec<f64>,
    tensors: Vec<TensorParameter>,
    formula: PhantomData<T>,
}

impl<T: Formula> Custom<T> {
    /// One number for each of [`Formula::PARAMETERS`], checked against its range.
    pub fn new<const N: usize>(parameters: [f64; N]) -> Result<Self> {
        const {
            assert!(
                N == T::PARAMETERS.len(),
                "give one number for each of the formula's parameters"
            )
        };
        Self::of_scalars(&parameters)
    }

    /// One tensor for each of [`Formula::PARAMETERS`], which broadcasts to the draw's shape. An entry outside
    /// its range gives NaN. No gradient can flow to them, so a tracked one is refused.
    pub fn per_element<const N: usize, const D: usize>(parameters: [Tensor<D>; N]) -> Result<Self> {
        const {
            assert!(
                N == T::PARAMETERS.len(),
                "give one tensor for each of the formula's parameters"
            )
        };
        for (tensor, parameter) in parameters.iter().zip(T::PARAMETERS) {
            let detached =
                "taken `without_autodiff()`, since a custom distribution gives no gradient";
            require(parameter.name(), "tracked", !is_tracked(tensor), detached)?;
        }
        Ok(Self::of_tensors(parameters))
    }

    fn of_scalars(scalars: &[f64]) -> Result<Self> {
        for (&value, parameter) in scalars.iter().zip(T::PARAMETERS) {
            let range = parameter.range();
            let within = format_args!("in [{:?}, {:?}]", range.start(), range.end());
            require(parameter.name(), value, range.contains(&value), within)?;
        }
        Ok(Self { scalars: scalars.to_vec(), ..Self::of_parameters(Vec::new()) })
    }

    pub(crate) fn of_tensors<const D: usize>(tensors: impl IntoIterator<Item = Tensor<D>>) -> Self {
        let named = tensors.into_iter().zip(T::PARAMETERS);
        Self::of_parameters(
            named.map(|(tensor, of)| TensorParameter::new(of.name(), tensor)).collect(),
        )
    }

    pub(super) fn of_parameters(tensors: Vec<TensorParameter>) -> Self {
        const { assert!(T::PARAMETERS.len() <= MAX_PARAMETERS, "a formula has at most four parameters") };
        Self { scalars: Vec::new(), tensors, formula: PhantomData }
    }
}

impl<T> Clone for Custom<T> {
    fn clone(&self) -> Self {
        Self { scalars: self.scalars.clone(), tensors: self.tensors.clone(), formula: PhantomData }
    }
}

impl<T: Formula> fmt::Debug for Custom<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(T::NAME);
        for (scalar, parameter) in self.scalars.iter().zip(T::PARAMETERS) {
            fields.field(parameter.name(), scalar);
        }
        for (tensor, parameter) in self.tensors.iter().zip(T::PARAMETERS) {
            fields.field(parameter.name(), &tensor.shape());
        }
        fields.finish()
    }
}

impl<T: Formula> Distribution<Float> for Custom<T> {}

impl<T: Formula> Planner for Custom<T> {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let scalars = self.tensors.is_empty().then_some(self.scalars.as_slice());
        let plan = with_real!(target.dtype, F => {
            for (&value, parameter) in self.scalars.iter().zip(T::PARAMETERS).filter(|(value, _)| value.is_finite()) {
                within_float(parameter.name(), value, <F as burn::tensor::Element>::dtype())?;
            }
            Plan::elements(Applied::<F>::new::<T>(scalars, [least_positive(target.dtype), float_max(target.dtype)]))
        });
        Ok(plan.reading(per_element(&self.tensors, target)?))
    }
}

/// It has scalars or tensors, and never both.
impl<T: Formula> Encode for Custom<T> {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(T::NAME, self.scalars.clone())
    }
}

impl<T: Formula> Decode for Custom<T> {
    const NAMES: &[&str] = &[T::NAME];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let (given, count) =
            ([received.scalars.len(), received.tensors.len()], T::PARAMETERS.len());
        let all = format_args!("{count} scalars or {count} tensors");
        require("parameters", given, given == [count, 0] || given == [0, count], all)?;
        match received.tensors {
            [] => Self::of_scalars(received.scalars),
            tensors => {
                Ok(Self::of_tensors(tensors.iter().cloned().map(Tensor::<1>::from_dispatch)))
            }
        }
    }
}
