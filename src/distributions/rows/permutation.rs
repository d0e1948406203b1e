//! Permutations.

use crate::{
    Result,
    distributions::dtype::int_range,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::require,
};
use burn::tensor::Int;
use burn_rng_kernels::__private::rows;

/// One thread shuffles a row up to this long. The bijection needs more rounds the shorter a row is, but computes
/// every element alone. The number of rows must not enter, or a shard's values would differ.
const LONGEST_SHUFFLED: usize = 256;

/// Each row along the last axis is a permutation of `0..n`, for a length `n` of at most 2^31.
///
/// Nothing is sorted. To reorder a tensor, use [`random_shuffle`](crate::RandomTensor::random_shuffle).
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let order = Tensor::<1, Int>::random_with([10], &Permutation, Key::new(0), &Device::flex());
/// assert!(order.sort(0).into_data().iter::<i64>().eq(0..10));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permutation;

wire_form!(Permutation, "order");

impl Distribution<Int> for Permutation {}

impl Planner for Permutation {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (len, most) = (target.row_len()?, (int_range(target.dtype).end() + 1).min(1 << 31));
        require(
            "n",
            len,
            len as i128 <= most,
            format_args!("at most {most} for {:?}", target.dtype),
        )?;
        Ok(match len <= LONGEST_SHUFFLED {
            true => Plan::rows(rows::Shuffle { len }),
            false => Plan::rows(rows::Bijection::new(len as u32)),
        })
    }
}
