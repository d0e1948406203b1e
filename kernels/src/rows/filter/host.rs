//! A row's floor on the host.

use super::*;
use crate::{launch::HostInput, math::vectorised, rows::entries::Entries};
use std::array::from_fn;

const DIGIT_BITS: u32 = 11;

/// The floor, or 0 without a filter, and whether the filters make the row greedy.
pub(in crate::rows) fn floor(
    entries: &Entries,
    inputs: &[HostInput<'_>],
    row: usize,
) -> (u32, bool) {
    if !entries.is_filtered() {
        return (0, false);
    }
    let Entries { classes, logits, temperature, filters, .. } = *entries;
    let temperature = temperature.of_row(inputs, row);
    let [top_k, top_p, min_p] = filters.map(|filter| Some(filter?.of_row(inputs, row)));
    if ![top_p, min_p].into_iter().flatten().all(is_share) {
        return (ABOVE_ALL, false);
    }

    let mut values = entries.row(inputs, row);
    let (mut ranks, mut floor) = (vec![0; classes], least_rank(logits));
    let peak = vectorised(
        #[inline(always)]
        || {
            ranks.iter_mut().zip(&values).for_each(|(slot, &entry)| *slot = rank(entry));
            entry_of(ranks.iter().fold(0, |top, &rank| top.max(rank)))
        },
    );
    let top_k = top_k.unwrap_or(0.0);
    let counts = limits(top_k, classes);
    if counts {
        floor = cut(ranks.iter().map(|&rank| (rank, 1)), floor, |_| kept_count(top_k).into());
    }
    if let Some(p) = top_p.filter(|&p| p < 1.0) {
        floor = floor.max(weighing_floor(peak, temperature, logits));
        let temperature = Temperature::new(temperature);
        let whole_row = (!counts).then(|| total_weight(&values, peak, temperature, logits));
        vectorised(
            #[inline(always)]
            || match logits {
                // Two copies, so that neither loop branches.
                true => values
                    .iter_mut()
                    .for_each(|x| *x = relative_weight(*x, peak, temperature, true)),
                false => values
                    .iter_mut()
                    .for_each(|x| *x = relative_weight(*x, peak, temperature, false)),
            },
        );
        let weights = values.iter().map(|&weight| whole_weight(weight).into());
        let quota = |kept: u64| quota(whole_row.unwrap_or(kept).into(), p).into();
        floor = cut(ranks.iter().copied().zip(weights), floor, quota);
    }
    let floor = min_p.map_or(floor, |p| floor.max(min_p_floor(peak, temperature, p, logits)));
    (floor, top_k == 1.0 || top_p == Some(0.0))
}

/// A whole row's weight, from its groups' peaks and [`lesser_weight`]s.
pub(in crate::rows) fn total_weight(
    entries: &[f32],
    peak: f32,
    temperature: Temperature,
    logits: bool,
) -> u64 {
    #[inline(always)]
    fn of_group<const LOGITS: bool>(entries: &[f32], peak: f32, temperature: Temperature) -> u64 {
        let repeated = |_| from_fn(|at| entries[at % entries.len()]);
        let mut group: [f32; FAN] = entries.try_into().unwrap_or_else(repeated);
        let top = entry_of(group.into_iter().map(rank).fold(0, u32::max));
        let lesser = lesser_weight(&mut group, entries.len(), top, temperature, LOGITS);
        let weight = relative_weight(top, peak, temperature, LOGITS);
        whole_weight(weight).plus(whole_weight(weight * lesser)).into()
    }
    vectorised(
        #[inline(always)]
        || {
            let mut total = 0;
            for group in entries.chunks(FAN) {
                total += match logits {
                    true => of_group::<true>(group, peak, temperature),
                    false => of_group::<false>(group, peak, temperature),
                };
            }
            total
        },
    )
}

/// The greatest rank from which on the entries, given as ranks and weights, meet their total's quota. It is `floor` if there is none.
fn cut(
    entries: impl Iterator<Item = (u32, u64)> + Clone,
    floor: u32,
    quota: impl Fn(u64) -> u64,
) -> u32 {
    let (entries, mut shift) = (entries.filter(|&(rank, _)| rank >= floor), 32 - DIGIT_BITS);
    let sums = histogram(entries.clone(), shift);
    let total = sums.iter().sum();
    let mut left = quota(total);
    if total < left {
        return floor;
    }
    let first = heavy_digit(&sums, &mut left);
    let mut inside: Vec<_> = entries.filter(|&(rank, _)| digit(rank, shift) == first).collect();
    while shift > 0 {
        shift = shift.saturating_sub(DIGIT_BITS);
        let next = heavy_digit(&histogram(inside.iter().copied(), shift), &mut left);
        inside.retain(|&(rank, _)| digit(rank, shift) == next);
    }
    inside.first().map_or(floor, |&(rank, _)| rank)
}

fn digit(rank: u32, shift: u32) -> usize {
    (rank >> shift) as usize % (1 << DIGIT_BITS)
}

fn histogram(entries: impl Iterator<Item = (u32, u64)>, shift: u32) -> [u64; 1 << DIGIT_BITS] {
    let mut sums = [0; _];
    entries.for_each(|(rank, weight)| sums[digit(rank, shift)] += weight);
    sums
}

/// The digit at which the sums, from the top down, reach `left`. Those above it are taken off `left`.
fn heavy_digit(sums: &[u64], left: &mut u64) -> usize {
    let reaches = |&sum: &u64| {
        let reached = sum >= *left;
        *left -= if reached { 0 } else { sum };
        reached
    };
    sums.iter().rposition(reaches).unwrap_or(0)
}
