//! Integers, coins, permutations and classes.

use super::State;
use crate::{
    launch::Storage,
    math::{Real, intrinsics::convert},
    torch::cuda::WIDE_SPAN,
};

/// PyTorch shuffles longer ones by another method.
pub const LONGEST_PERMUTATION: usize = u32::MAX as usize / 20 - 1;

impl State {
    pub fn integers(&mut self, len: usize, low: i64, span: u64) -> Vec<i64> {
        let step = |_| match span < WIDE_SPAN {
            true => u64::from(self.twister.word() % span as u32),
            false => self.twister.wide_word() % span,
        };
        (0..len).map(step).map(|step| low.wrapping_add_unsigned(step)).collect()
    }

    pub fn coins(&mut self, len: usize, p: f64) -> Vec<bool> {
        (0..len).map(|_| self.unit::<f64>() < p).collect()
    }

    pub fn permutation(&mut self, len: usize) -> Vec<u32> {
        let mut order = Vec::from_iter(0..len as u32);
        for at in 0..len.saturating_sub(1) {
            order.swap(at, at + (self.twister.word() % (len - at) as u32) as usize);
        }
        order
    }

    /// By inversion of running sums, which are in the weights' own precision.
    pub fn classes_with_replacement<F: Real>(&mut self, weights: &[F], draws: usize) -> Vec<u32> {
        let mut total = F::rounded(0.0);
        let sums = Vec::from_iter(weights.iter().map(|&weight| {
            total += weight;
            total
        }));
        let class = |_| {
            let level = self.unit::<f64>();
            sums.partition_point(|&sum| convert::<F, f64>(sum / total) < level) as u32
        };
        (0..draws).map(class).collect()
    }

    /// The classes with the largest quotients of weight and exponential, in that order.
    pub fn distinct_classes<F: Real>(&mut self, weights: &[F], draws: usize) -> Vec<u32> {
        let times = self.exponential::<F>(weights.len(), 1.0, Storage::F64);
        let scores = weights.iter().zip(times).map(|(&weight, time)| convert(weight / time));
        let mut ranking: Vec<(f64, u32)> = scores.zip(0..).collect();
        let by_rank = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        ranking.select_nth_unstable_by(draws - 1, by_rank);
        ranking[..draws].sort_unstable_by(by_rank);
        ranking[..draws].iter().map(|&(_, class)| class).collect()
    }
}
