//! Raw words.

use crate::{
    Error, Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
};
use burn::tensor::{DType, Int};
use burn_rng_kernels::__private::families::discrete::bits;

/// The engine's own 32-bit words: element `i` is word `offset + i` of the stream.
///
/// The dtype is `U32` unless `I32` is asked for.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let words = Tensor::<1, Int>::random_with([2], &Bits, Key::new(0), &Device::flex());
/// assert!(words.into_data().iter::<u32>().eq([0x6627e8d5, 0xe169c58d]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits;

wire_form!(Bits, "bits");

impl Distribution<Int> for Bits {}

impl Planner for Bits {
    fn default_dtype(&self) -> Option<DType> {
        Some(DType::U32)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        match target.dtype {
            DType::U32 | DType::I32 => Ok(Plan::elements(bits::Bits {})),
            dtype => Err(Error::unsupported(dtype, "raw words, which are U32 or I32")),
        }
    }
}
