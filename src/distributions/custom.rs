//! The distribution of any formula.

use super::{
    dtype::{float_max, inside_unit, least_positive, round_up, within_float},
    parameter::{TensorParameter, per_element, widest},
    with_real,
};
use crate::{
    Result,
    device::is_tracked,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{finite, non_negative, positive, require},
};
use burn::tensor::{DType, Float, Tensor};
use burn_rng_kernels::{
    __private::{Applied, Grid, MAX_PARAMETERS},
    formula::{Formula, Parameter},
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
    /// its range gives NaN. No gradient can flow to them, so a tracked one is refused: give it
    /// `without_autodiff()`. Burn's `detach()` leaves a tensor that requires gradients tracked.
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
            check(parameter, value)?;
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

fn check(parameter: &Parameter, value: f64) -> Result<f64> {
    let name = parameter.name();
    match parameter.range().into_inner() {
        _ if *parameter == Parameter::positive(name) => positive(name, value),
        (0.0, f64::MAX) => non_negative(name, value),
        (f64::MIN, f64::MAX) => finite(name, value),
        (least, greatest) => {
            let within = format_args!("in [{least:?}, {greatest:?}]");
            require(name, value, (least..=greatest).contains(&value), within)
        }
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
    fn parameter_dtype(&self) -> Option<DType> {
        widest(&self.tensors)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (dtype, scalars) = (target.dtype, self.tensors.is_empty().then_some(&self.scalars[..]));
        let output = Grid {
            // Gradients flow only to tensors, and that of `ln x` must not overflow.
            least: if scalars.is_some() { least_positive(dtype) } else { inside_unit(dtype)[0] },
            greatest: float_max(dtype),
            epsilon: round_up(1f64.next_up(), dtype) - 1.0,
        };
        let plan = with_real!(target.dtype, F => {
            for (&value, parameter) in self.scalars.iter().zip(T::PARAMETERS).filter(|(value, _)| value.is_finite()) {
                within_float(parameter.name(), value, <F as burn::tensor::Element>::dtype())?;
            }
            Plan::elements(Applied::<F>::new::<T>(scalars, output))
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
