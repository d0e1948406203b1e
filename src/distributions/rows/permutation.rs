//! Permutations.

use crate::{
    Result,
    distributions::dtype::int_range,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::require,
};
use burn::tensor::Int;
use burn_rng_kernels::__private::rows;

/// Each row along the last axis is a permutation of `0..n`, for a length `n` of at most 2^31.
///
/// Every element is computed alone, by a keyed bijection, so nothing is sorted. To reorder a tensor,
/// use [`random_shuffle`](crate::RandomTensor::random_shuffle). For many short rows,
/// [`ShortPermutation`] is far faster.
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

wire_form!(Permutation, "permutation");

impl Distribution<Int> for Permutation {}

impl Planner for Permutation {
    fn plan(&self, target: &Target) -> Result<Plan> {
        Ok(Plan::rows(rows::Permutation::new(row_len(target)? as u32)))
    }
}

/// Each row along the last axis is a permutation of `0..n`, for a length `n` of at most 4,096.
///
/// One thread shuffles each row, so this suits many rows. Its values differ from [`Permutation`]'s.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let hands = Tensor::<2, Int>::random_with([1000, 52], &ShortPermutation, Key::new(0), &Device::flex());
/// assert!(hands.sum_dim(1).into_data().iter::<i64>().all(|sum| sum == 51 * 52 / 2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortPermutation;

wire_form!(ShortPermutation, "short_permutation");

impl Distribution<Int> for ShortPermutation {}

impl Planner for ShortPermutation {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let len = row_len(target)?;
        require("n", len, len <= 4096, "at most 4096; `Permutation` has longer rows")?;
        Ok(Plan::rows(rows::ShortPermutation { len }))
    }
}

fn row_len(target: &Target) -> Result<usize> {
    let (len, most) = (target.row_len()?, (int_range(target.dtype).end() + 1).min(1 << 31));
    require("n", len, len as i128 <= most, format_args!("at most {most} for {:?}", target.dtype))
}
