//! Uniform integers.

use super::dtype::int_range;
use crate::{
    Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::Int;
use burn_rng_kernels::__private::samplers::{Integer32, Integer64, LongInteger};

/// Integers spread evenly over `[low, high)`, with a relative bias of at most 2^-32.
///
/// A key gives the same integers in every dtype that holds the range.
///
/// ```
/// use burn::tensor::{DType, Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let all_of_i64 = UniformInt::new(i64::MIN.into(), i128::from(i64::MAX) + 1)?;
/// let x = Tensor::<1, Int>::random_with([8], &all_of_i64, Key::new(0), (&Device::flex(), DType::I64));
/// assert_eq!(x.dims(), [8]);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UniformInt {
    low: i128,
    high: i128,
}

impl UniformInt {
    /// Needs `low < high`. The bounds are `i128` so that a range can span all of `i64` or `u64`.
    pub fn new(low: i128, high: i128) -> Result<Self> {
        require("low", low, low < high, format_args!("below `high` ({high})"))?;
        Ok(Self { low, high })
    }
}

impl Distribution<Int> for UniformInt {}

impl Planner for UniformInt {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (Self { low, high }, dtype) = (*self, target.dtype);
        let (least, greatest) = int_range(dtype).into_inner();
        require("low", low, low >= least, format_args!("at least {least} for {dtype:?}"))?;
        require(
            "high",
            high,
            high - 1 <= greatest,
            format_args!("at most {} for {dtype:?}", greatest + 1),
        )?;

        let last = (high - 1 - low) as u64;
        Ok(match u32::try_from(last) {
            Ok(last) if dtype.size() <= 4 => Plan::elements(Integer32::new(low as u32, last)),
            Ok(last) => Plan::elements(Integer64::new(low as u64, last)),
            Err(_) => Plan::elements(LongInteger::new(low as u64, last)),
        })
    }
}

/// An f64 holds each half of a bound exactly.
impl Encode for UniformInt {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let halves = |bound: i128| [(bound >> 32) as f64, f64::from(bound as u32)];
        WireForm::new(Self::NAMES[0], [self.low, self.high].into_iter().flat_map(halves))
    }
}

impl Decode for UniformInt {
    const NAMES: &[&str] = &["uniform_int"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let halves = received.scalars::<4>()?.map(|half| half as i128);
        Self::new((halves[0] << 32) + halves[1], (halves[2] << 32) + halves[3])
    }
}
