//! Uniform integers.

use crate::{
    Error, Result,
    distributions::{
        arguments::{Argument, Given},
        dtype::int_range,
        parameter::TensorParameter,
    },
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Int, Tensor},
};
use burn_rng_kernels::__private::families::discrete::integer::*;

/// Integers spread evenly over `[low, high)`, with a relative bias of at most 2^-32.
///
/// A key gives the same integers in every dtype that holds the range.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let lengths = Tensor::<1, Int>::from_ints([1, 10, 100], &Device::flex());
/// let places = lengths.random_like_with(&UniformInt::per_element(0, lengths.clone()), Key::new(0));
/// assert!(places.lower(lengths).all().into_scalar::<bool>());
/// ```
#[derive(Clone, Debug)]
pub struct UniformInt(pub(crate) Bounds);

#[derive(Clone, Debug)]
pub(crate) enum Bounds {
    Numbers(i128, i128),
    Mixed([Argument; 2]),
}

impl UniformInt {
    /// The bounds are `i128` so that a range can span all of `i64` or `u64`.
    ///
    /// # Errors
    ///
    /// Unless `low < high`.
    pub fn new(low: i128, high: i128) -> Result<Self> {
        require("low", low, low < high, format_args!("below `high` ({high})"))?;
        Ok(Self(Bounds::Numbers(low, high)))
    }

    /// Int tensors or whole numbers, in any mix, for an `I32` or `I64` draw that is as wide as they are. An element is
    /// -1 unless its bounds are 1 to 2^32 apart.
    pub fn per_element(low: impl Into<Argument>, high: impl Into<Argument>) -> Self {
        Self(Bounds::Mixed([low.into(), high.into()]))
    }
}

impl Distribution<Int> for UniformInt {}

impl Planner for UniformInt {
    fn plan(&self, target: &Target) -> Result<Plan> {
        match &self.0 {
            &Bounds::Numbers(low, high) => plan_numbers(low, high, target.dtype),
            Bounds::Mixed([low, high]) => {
                let plan = match target.dtype {
                    DType::I32 => Plan::elements(Between::<i32>::default()),
                    DType::I64 => Plan::elements(Between::<i64>::default()),
                    other => {
                        return Err(Error::unsupported(
                            other,
                            "tensor bounds, which give I32 or I64",
                        ));
                    }
                };
                Ok(plan.reading(vec![bound("low", low, target)?, bound("high", high, target)?]))
            }
        }
    }
}

fn plan_numbers(low: i128, high: i128, dtype: DType) -> Result<Plan> {
    let (least, greatest) = int_range(dtype).into_inner();
    require("low", low, low >= least, format_args!("at least {least} for {dtype:?}"))?;
    let held = format_args!("at most {} for {dtype:?}", greatest + 1);
    require("high", high, high - 1 <= greatest, held)?;
    let last = (high - 1 - low) as u64;
    Ok(match (u16::try_from(last), u32::try_from(last), dtype.size()) {
        (Ok(last), _, ..=4) => Plan::elements(Digits::<u32>::new(low as u64, last)),
        (Ok(last), ..) => Plan::elements(Digits::<u64>::new(low as u64, last)),
        (_, Ok(last), ..=4) => Plan::elements(Integer32::new(low as u32, last)),
        (_, Ok(last), _) => Plan::elements(Integer64::new(low as u64, last)),
        _ => Plan::elements(LongInteger::new(low as u64, last)),
    })
}

/// A bound as a tensor of the target's shape and dtype.
pub(crate) fn bound(
    name: &'static str,
    given: &Argument,
    target: &Target,
) -> Result<DispatchTensor> {
    let dtype = target.dtype;
    let tensor = match &given.0 {
        Given::Tensor(tensor) => tensor.clone().named(name),
        &Given::Number(number) => {
            let exact = number.fract() == 0.0 && number.abs() <= 2f64.powi(53);
            let held = exact && int_range(dtype).contains(&(number as i128));
            require(name, number, held, format_args!("a whole number within {dtype:?} and ±2^53"))?;
            let options = (&target.device.clone().without_autodiff(), dtype);
            TensorParameter::integers(name, Tensor::<1, Int>::full([1], number as i64, options))
        }
    };
    let fits = tensor.dtype().is_int() && tensor.dtype().size() <= dtype.size();
    require(name, tensor.dtype(), fits, format_args!("of integers that {dtype:?} holds"))?;
    tensor.broadcast(&target.shape, dtype, target)
}

/// An f64 holds each half of a bound exactly. Tensor bounds are the plan's inputs.
impl Encode for UniformInt {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let halves = |bound: i128| [(bound >> 32) as f64, f64::from(bound as u32)];
        match self.0 {
            Bounds::Numbers(low, high) => {
                WireForm::new(Self::NAMES[0], [low, high].map(halves).concat())
            }
            Bounds::Mixed(_) => WireForm::new(Self::NAMES[0], []),
        }
    }
}

impl Decode for UniformInt {
    const NAMES: &[&str] = &["uniform_int"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        if !received.tensors.is_empty() {
            return Ok(Self::per_element(received.integers(0)?, received.integers(1)?));
        }
        let halves = received.scalars::<4>()?.map(|half| half as i128);
        Self::new((halves[0] << 32) + halves[1], (halves[2] << 32) + halves[3])
    }
}
