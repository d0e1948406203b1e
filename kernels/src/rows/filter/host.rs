//! A row's floor on the host.

use super::*;
use crate::{
    launch::{HostInput, TILE_VALUES, load},
    math::vectorised,
    rows::entries::Entries,
};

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

    let mut values = vec![0f32; classes];
    for (tile, values) in values.chunks_mut(TILE_VALUES).enumerate() {
        load(&inputs[0], row * classes + tile * TILE_VALUES, values);
    }
    let (mut ranks, mut floor) = (vec![0; classes], least_rank(logits));
    let peak = vectorised(
        #[inline(always)]
        || {
            ranks.iter_mut().zip(&values).for_each(|(slot, &entry)| *slot = rank(entry));
            entry_of(ranks.iter().fold(0, |top, &rank| top.max(rank)))
        },
    );
    if let Some(k) = top_k.map(kept_count).filter(|&k| (k as usize) < classes) {
        floor = cut(ranks.iter().map(|&rank| (rank, 1)), floor, |total| total.min(k.into()));
    }
    if let Some(p) = top_p.filter(|&p| p < 1.0) {
        let temperature = Temperature::new(temperature);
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
        let weights = values.iter().map(|weight| (weight * 2f32.powi(39)) as i64 as u64);
        floor =
            cut(ranks.iter().copied().zip(weights), floor, |total| quota(total.into(), p).into());
    }
    let floor = min_p.map_or(floor, |p| floor.max(min_p_floor(peak, temperature, p, logits)));
    (floor, top_k == Some(1.0) || top_p == Some(0.0))
}

/// The greatest rank from which on the entries, given as ranks and weights, meet their total's quota.
fn cut(
    entries: impl Iterator<Item = (u32, u64)> + Clone,
    floor: u32,
    quota: impl Fn(u64) -> u64,
) -> u32 {
    let (entries, mut shift) = (entries.filter(|&(rank, _)| rank >= floor), 32 - DIGIT_BITS);
    let sums = histogram(entries.clone(), shift);
    let mut left = quota(sums.iter().sum());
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
