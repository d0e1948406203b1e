//! Which item is at each place of an epoch. Any place can be asked for alone.

use crate::{
    Key, Result,
    error::{non_negative, require},
};
use burn_rng_kernels::{
    __private::rows::Bijection,
    Wide,
    engines::{BLOCK_WORDS, Words},
};
use std::{ops::Range, sync::Arc};

#[derive(Clone)]
pub(super) enum Order {
    Given,
    Shuffled,
    /// The running sums of the weights.
    Weighted(Arc<[f64]>),
}

impl Order {
    pub(super) fn weighted(weights: &[f64], len: usize) -> Result<Self> {
        let one_each = format_args!("{len} in number, one for each item");
        require("weights", weights.len(), weights.len() == len, one_each)?;
        let greatest = weights.iter().try_fold(0.0, |greatest: f64, &weight| {
            non_negative("weights", weight).map(|weight| greatest.max(weight))
        })?;
        require("weights", greatest, greatest > 0.0, "above 0 for some item")?;
        // As shares of the greatest, their sum cannot overflow.
        let sums = weights.iter().scan(0.0, |sum, weight| {
            *sum += weight / greatest;
            Some(*sum)
        });
        Ok(Self::Weighted(sums.collect()))
    }

    /// The indices, in a dataset of `len` items, of those at `places`.
    pub(super) fn indices(&self, key: Key, len: usize, places: Range<usize>) -> Vec<usize> {
        match self {
            Self::Given => places.collect(),
            Self::Shuffled => {
                let (order, words) =
                    (Bijection::new(len as u32), Words::new(key.into()).next_block());
                places.map(|place| order.at(words, place as u32) as usize).collect()
            }
            Self::Weighted(sums) => {
                let mut words =
                    Words::new(key.with_offset(places.start as u64 * BLOCK_WORDS as u64).into());
                let draw = |_| {
                    let block = words.next_block();
                    let unit = (u64::from(Wide::new(block.a, block.b)) >> 11) as f64
                        / (1_u64 << 53) as f64;
                    sums.partition_point(|&sum| sum <= unit * sums[len - 1])
                };
                places.map(draw).collect()
            }
        }
    }
}
