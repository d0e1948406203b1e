//! What a formula's parameters were given: numbers and tensors, in any mix.

use super::{
    dtype::{float_max, inside_unit, least_positive, round_up, within_float},
    parameter::{TensorParameter, per_element, widest},
    with_real,
};
use crate::{
    Error, Result,
    draw::{Plan, Target, wire::Received},
    error::{finite, non_negative, positive, require},
};
use burn::tensor::{DType, Element, Int, Tensor};
use burn_rng_kernels::{
    __private::{Applied, MAX_PARAMETERS, Output, Routine, Tabulated},
    Real,
    formula::{Formula, Parameter},
};
use std::{
    fmt,
    sync::{Arc, OnceLock},
};

/// A parameter of a `per_element` constructor: a number, or a tensor that broadcasts to the draw's shape.
///
/// Pass the number or the tensor itself. Only a list that mixes the two needs `into()`.
#[derive(Clone)]
pub struct Argument(pub(super) Given);

#[derive(Clone)]
pub(super) enum Given {
    Number(f64),
    Tensor(TensorParameter),
}

impl Argument {
    pub(crate) fn number(&self) -> Option<f64> {
        if let Given::Number(number) = self.0 { Some(number) } else { None }
    }

    pub(crate) fn tensor(&self) -> Option<&TensorParameter> {
        if let Given::Tensor(tensor) = &self.0 { Some(tensor) } else { None }
    }

    pub(crate) fn of(tensor: TensorParameter) -> Self {
        Self(Given::Tensor(tensor))
    }

    fn named(self, name: &'static str) -> Self {
        if let Given::Tensor(tensor) = self.0 { Self::of(tensor.named(name)) } else { self }
    }
}

impl<const D: usize> From<Tensor<D>> for Argument {
    fn from(tensor: Tensor<D>) -> Self {
        Self(Given::Tensor(TensorParameter::new("parameters", tensor)))
    }
}

impl<const D: usize> From<Tensor<D, Int>> for Argument {
    fn from(tensor: Tensor<D, Int>) -> Self {
        Self(Given::Tensor(TensorParameter::integers("parameters", tensor)))
    }
}

impl From<f64> for Argument {
    fn from(number: f64) -> Self {
        Self(Given::Number(number))
    }
}

impl From<f32> for Argument {
    fn from(number: f32) -> Self {
        f64::from(number).into()
    }
}

impl From<i32> for Argument {
    fn from(number: i32) -> Self {
        f64::from(number).into()
    }
}

impl From<u64> for Argument {
    /// Rounds up, so that a count beyond 2^53 never passes for that.
    fn from(count: u64) -> Self {
        let rounded = count as f64;
        if (rounded as u64) < count { rounded.next_up() } else { rounded }.into()
    }
}

impl fmt::Debug for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Given::Number(number) => number.fmt(f),
            Given::Tensor(tensor) => tensor.shape().fmt(f),
        }
    }
}

/// The parameters in their order, and then zeros.
pub(crate) type Numbers = [f64; MAX_PARAMETERS];

/// One [`Argument`] for each of a formula's parameters.
#[derive(Clone)]
pub(crate) struct Arguments {
    parameters: &'static [Parameter],
    given: Vec<Argument>,
    /// If given, the draw is of the values' slopes in this parameter.
    pub(super) slope_in: Option<usize>,
    /// Made by the first draw that needs it, and shared by clones.
    pub(super) table: Arc<OnceLock<Option<Tabulated>>>,
}

impl Arguments {
    pub(super) fn new<T: Formula>(given: impl IntoIterator<Item = Argument>) -> Self {
        const { assert!(T::PARAMETERS.len() <= MAX_PARAMETERS, "a formula has at most four parameters") };
        let named =
            given.into_iter().zip(T::PARAMETERS).map(|(argument, of)| argument.named(of.name()));
        let (parameters, table) = (T::PARAMETERS, Arc::default());
        Self { parameters, given: named.collect(), slope_in: None, table }
    }

    pub(crate) fn given(&self) -> &[Argument] {
        &self.given
    }

    /// Each tensor, with the number of its parameter.
    pub(super) fn tensors(&self) -> impl Iterator<Item = (usize, &TensorParameter)> {
        self.given.iter().enumerate().filter_map(|(at, argument)| Some((at, argument.tensor()?)))
    }

    pub(super) fn dtype(&self) -> Option<DType> {
        widest(self.tensors().map(|(_, tensor)| tensor))
    }

    pub(super) fn number(&self, at: usize) -> Option<f64> {
        self.given.get(at).map_or(Some(0.0), Argument::number)
    }

    /// Checks each number against its range, and gives them if there is no tensor.
    pub(super) fn checked_numbers(&self) -> Result<Option<Numbers>> {
        for (at, parameter) in self.parameters.iter().enumerate() {
            self.number(at).map(|number| check(parameter, number)).transpose()?;
        }
        let all = || std::array::from_fn(|at| self.number(at).unwrap_or(0.0));
        Ok(self.tensors().next().is_none().then(all))
    }

    /// The plan of `T` for these arguments, computed in `F`.
    pub(super) fn plan_in<T: Formula, F: Real + Element>(
        &self,
        output: Output,
        target: &Target,
    ) -> Result<Plan>
    where
        Applied<F>: Routine,
    {
        let numbers = std::array::from_fn(|at| self.number(at));
        check_precision(self.parameters, numbers.map(|number| number.unwrap_or(0.0)), F::dtype())?;
        let applied = Applied::<F>::to_tensors::<T>(numbers, self.slope_in.unwrap_or(0), output);
        let tensors: Vec<_> = self.tensors().map(|(_, tensor)| tensor.clone()).collect();
        Ok(Plan::elements(applied).reading(per_element(&tensors, target)?))
    }

    /// The plan of `T` for these arguments, in the precision of the target's floats.
    pub(super) fn plan<T: Formula>(&self, output: Output, target: &Target) -> Result<Plan> {
        with_real!(target.dtype, F => self.plan_in::<T, F>(output, target))
    }

    /// A number for each parameter. If any is a tensor, a mask of those follows, and then that of a slope.
    pub(super) fn encode(&self) -> impl Iterator<Item = f64> {
        let numbers = (0..self.parameters.len()).map(|at| self.number(at).unwrap_or(0.0));
        let mask = self.tensors().map(|(at, _)| 1 << at).reduce(|a, b| a | b);
        numbers.chain(mask.into_iter().chain(self.slope_in).map(|small: usize| small as f64))
    }

    pub(super) fn decode<T: Formula>(received: &Received<'_>) -> Result<Self> {
        let count = T::PARAMETERS.len();
        let expected = format!("{count} parameters, a mask of the tensors and at most one slope");
        let malformed = || Error::invalid("scalars", received.scalars, &expected);
        let (numbers, rest) = received.scalars.split_at_checked(count).ok_or_else(malformed)?;
        let [mask, slope_in] = [0, 1].map(|at| rest.get(at).map(|&small| small as usize));
        let is_tensor = |at: &usize| mask.unwrap_or(0) >> at & 1 == 1;
        let sound = (0..count).filter(is_tensor).count() == received.tensors.len()
            && rest.len() <= 2
            && slope_in.is_none_or(|at| T::DIFFERENTIABLE && at < count && is_tensor(&at));
        require("scalars", received.scalars, sound, &expected)?;
        let mut tensors = received.tensors.iter().cloned().map(Tensor::<1>::from_dispatch);
        let given = numbers.iter().enumerate().map(|(at, &number)| {
            is_tensor(&at).then(|| tensors.next()).flatten().map_or(number.into(), Argument::from)
        });
        Ok(Self { slope_in, ..Self::new::<T>(given) })
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(name);
        for (parameter, argument) in self.parameters.iter().zip(&self.given) {
            fields.field(parameter.name(), argument);
        }
        fields.finish()
    }
}

/// The plan of `T` for numbers in their ranges, in the precision of `dtype`.
pub(super) fn plan_numbers<T: Formula>(
    numbers: Numbers,
    output: Output,
    dtype: DType,
) -> Result<Plan> {
    with_real!(dtype, F => {
        check_precision(T::PARAMETERS, numbers, <F as Element>::dtype())?;
        Ok(Plan::elements(Applied::<F>::to_numbers::<T>(numbers, output)))
    })
}

/// What a float dtype holds. Gradients flow only to `tensors`, and there that of `ln x` must not overflow.
pub(super) fn floats(dtype: DType, tensors: bool) -> Output {
    Output {
        least: if tensors { inside_unit(dtype)[0] } else { least_positive(dtype) },
        greatest: float_max(dtype),
        epsilon: round_up(1f64.next_up(), dtype) - 1.0,
        invalid: f64::NAN,
    }
}

fn check_precision(parameters: &[Parameter], numbers: Numbers, dtype: DType) -> Result<()> {
    let mut finite = parameters.iter().zip(numbers).filter(|(_, number)| number.is_finite());
    finite
        .try_for_each(|(parameter, number)| within_float(parameter.name(), number, dtype).map(drop))
}

fn check(parameter: &Parameter, value: f64) -> Result<f64> {
    let (name, holds) = (parameter.name(), parameter.range().contains(&value));
    const ABOVE_ZERO: f64 = 0f64.next_up();
    match parameter.range().into_inner() {
        (ABOVE_ZERO, f64::MAX) => positive(name, value),
        (0.0, f64::MAX) => non_negative(name, value),
        (f64::MIN, f64::MAX) => finite(name, value),
        (f64::NEG_INFINITY, f64::INFINITY) => require(name, value, holds, "a number"),
        (0.0, greatest) => require(name, value, holds, format_args!("in [0, {greatest}]")),
        (ABOVE_ZERO, greatest) => require(name, value, holds, format_args!("in (0, {greatest}]")),
        (least, greatest) => {
            require(name, value, holds, format_args!("in [{least:?}, {greatest:?}]"))
        }
    }
}
