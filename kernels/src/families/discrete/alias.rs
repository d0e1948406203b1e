//! Counts from a small table, by Walker's alias method.

use crate::families::prelude::*;

/// The most counts that a table holds.
const MAX_LEN: usize = 1 << 12;
/// Counts this much rarer than the mode cannot get one of a word's 2^32 values.
const NEGLIGIBLE: f64 = 1e-11;

/// A count law whose probabilities are rounded to multiples of 2^-32. One word a value.
///
/// A word's low bits pick an entry. Its high bits, compared with the entry's, pick either the
/// entry's own count or the one that the entry's low bits name.
#[derive(CubeType, CubeLaunch, Clone, Debug)]
pub struct Alias {
    pub(crate) entries: Box<[u32]>,
    pub(crate) mask: u32,
    pub(crate) first: u32,
}

impl Alias {
    /// The unimodal law on `0..=last` with `p(k + 1) / p(k) = ratio(k)`, if a table can hold it.
    /// Only basic arithmetic is used, so every machine builds the same table.
    pub fn unimodal(mode: u32, last: u32, ratio: impl Fn(f64) -> f64) -> Option<Self> {
        let walk = |factors: &mut dyn Iterator<Item = f64>| -> Vec<f64> {
            let weights = factors.scan(1.0, |weight, factor| {
                *weight *= factor;
                Some(*weight)
            });
            weights.take_while(|&weight| weight > NEGLIGIBLE).take(MAX_LEN).collect()
        };
        let below = walk(&mut (0..mode).rev().map(|k| 1.0 / ratio(k.into())));
        let above = walk(&mut (mode..last).map(|k| ratio(k.into())));
        let weights: Vec<_> = below.iter().rev().chain(&[1.0]).chain(&above).copied().collect();
        (weights.len() <= MAX_LEN).then(|| Self::new(mode - below.len() as u32, &weights))
    }

    fn new(first: u32, weights: &[f64]) -> Self {
        let len = weights.len().next_power_of_two().max(2);
        let column = (1u64 << 32) / len as u64;
        // Rounding the running sum makes the shares add up to exactly 2^32.
        let total: f64 = weights.iter().sum();
        let (mut sum, mut given) = (0.0, 0);
        let mut shares = vec![0; len];
        for (share, weight) in shares.iter_mut().zip(weights) {
            sum += weight;
            *share = (sum / total * 2f64.powi(32)).round() as u64 - given;
            given += *share;
        }

        let mut entries: Box<[u32]> = (0..len as u32).collect();
        let (mut short, mut tall): (Vec<_>, Vec<_>) = (0..len).partition(|&k| shares[k] < column);
        while let (Some(k), Some(&donor)) = (short.pop(), tall.last()) {
            entries[k] = (shares[k] * len as u64) as u32 | donor as u32;
            shares[donor] -= column - shares[k];
            if shares[donor] < column {
                short.extend(tall.pop());
            }
        }
        Self { entries, mask: len as u32 - 1, first }
    }
}

#[cube]
impl Sampler for Alias {
    type Value = u32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u32>,
        #[comptime] _lane: usize,
    ) -> Outcome<u32> {
        let own = words.a & this.mask;
        let entry = this.entries[own as usize];
        Outcome::<u32>::sure(
            this.first
                + select((words.a | this.mask) < (entry & !this.mask), own, entry & this.mask),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_gives_each_count_its_share_of_the_words() {
        let weights = [3.0, 0.0, 1e-9, 5.5, 0.25];
        let table = Alias::new(0, &weights);
        let column = (1u64 << 32) / table.entries.len() as u64;
        let mut shares = [0; 8];
        for (own, entry) in table.entries.iter().enumerate() {
            let kept = u64::from(*entry) / table.entries.len() as u64;
            shares[own] += kept;
            shares[(entry & table.mask) as usize] += column - kept;
        }
        let total: f64 = weights.iter().sum();
        for (k, share) in shares.into_iter().enumerate() {
            let exact = weights.get(k).map_or(0.0, |weight| weight / total * 2f64.powi(32));
            assert!(
                (share as f64 - exact).abs() <= f64::from(exact > 0.0),
                "{k}: {share} for {exact}"
            );
        }
    }
}
