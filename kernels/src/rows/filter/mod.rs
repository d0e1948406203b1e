//! Top-k, top-p and min-p, as one *floor* for each row: the least [`rank`] that an entry may have.
//!
//! Top-k and top-p each keep an entry if those above it weigh less than a quota. They find the floor a
//! digit at a time, from histograms. Weights are integers, so their sums do not depend on their order.
//!
//! A floor cannot part equal entries, so a top-k of 1 or a top-p of 0 also makes the row *greedy*.

mod device;
mod host;

pub(super) use {
    device::{Candidates, Filters, Histogram, Search, Sieve, sync_nodes},
    host::{floor, total_weight},
};

use super::class_tree::{FAN, Temperature, UNROLL_FAN};
use crate::math::{
    Wide, bounded, constant,
    intrinsics::{fma, from_bits, has_u64, to_bits},
    is_within, ln, moderate_decay,
};
use cubecl::prelude::*;

/// The greatest weight is 2 to this power.
pub(super) const WEIGHT_BITS: i32 = 39;
/// This many weights add up inside 64 bits.
pub const MAX_FILTERED_CLASSES: usize = 1 << 24;
/// The floor of a row with an invalid setting, which keeps nothing.
pub(super) const ABOVE_ALL: u32 = u32::MAX;

/// A share that is this close to a setting, relatively, meets it: `f32` has rounded both.
const ROUNDING: f64 = 1.0 / (1 << 20) as f64;

/// An integer in the order of the floats, the same for both zeros.
#[cube]
#[inline(always)]
pub(super) fn rank(entry: f32) -> u32 {
    rank_of_bits(to_bits(entry))
}

#[cube]
#[inline(always)]
fn rank_of_bits(bits: u32) -> u32 {
    select(bits > 0x8000_0000, !bits, bits | 0x8000_0000)
}

#[cube]
#[inline(always)]
pub(super) fn entry_of(rank: u32) -> f32 {
    from_bits(select(rank >= 0x8000_0000, rank & 0x7fff_ffff, !rank))
}

/// The rank of the least entry that has any weight.
pub(super) const fn least_rank(logits: bool) -> u32 {
    if logits { !f32::MIN.to_bits() } else { 0x8000_0001 }
}

/// Whether the floor drops this entry. It leaves an invalid one for the tree to find.
#[cube]
#[inline(always)]
pub(super) fn is_dropped(entry: f32, floor: u32, #[comptime] logits: bool) -> bool {
    rank(entry) < floor && rank(entry) >= comptime!(least_rank(logits))
}

/// The least entry on which a row's chances depend. `floor` is 0 without a filter. Only a greedy row gives `f32::MAX`.
#[cube]
#[inline(always)]
pub(super) fn least_entry(floor: u32, temperature: Temperature) -> f32 {
    let most = comptime!(rank(f32::MAX) - 1);
    let least = select(floor == 0, f32::MIN, entry_of(select(floor < most, floor, most)));
    select(temperature.greedy, f32::MAX, least)
}

/// Whether a row whose ranks reach from `least` to `peak` gives a class.
#[cube]
#[inline(always)]
pub(super) fn gives_class(least: u32, peak: u32, #[comptime] logits: bool) -> bool {
    let greatest = comptime!(rank(if logits { f32::INFINITY } else { f32::MAX }));
    let weightless = comptime!(least_rank(logits) - 1);
    least >= weightless && peak > weightless && peak <= greatest
}

/// An entry's weight over the greatest one's. Below 2^-57 it is some weight that is too small to count.
#[cube]
#[inline(always)]
pub(super) fn relative_weight(
    entry: f32,
    peak: f32,
    temperature: Temperature,
    #[comptime] logits: bool,
) -> f32 {
    if comptime!(logits) {
        let rate = select(temperature.greedy, f32::MAX, temperature.inverse);
        let drop = entry - bounded::<f32>(peak, f32::MIN, f32::MAX);
        moderate_decay(bounded::<f32>(drop * rate, -40.0f32, 0.0f32))
    } else {
        let small = to_bits(peak) < comptime!(0.5f32.powi(60).to_bits());
        bounded::<f32>(scaled(entry, small) * (1.0f32 / scaled(peak, small)), 0.0f32, 1.0f32)
    }
}

/// A weight times a power of two that gives its row's peak a reciprocal. A subnormal one goes by its bits, since a
/// shader may take it for 0.
#[cube]
#[inline(always)]
fn scaled(weight: f32, small_peak: bool) -> f32 {
    let scale = select(small_peak, constant::<f32>(2f64.powi(64)), 0.25f32);
    let (bits, step) =
        (to_bits(weight), select(small_peak, constant::<f32>(0.5f64.powi(85)), 0.0f32));
    select(bits < 0x80_0000, bits as i32 as f32 * step, weight * scale)
}

/// What a group weighs besides its greatest entry, over that one's weight. Only the first `len` entries count, and all
/// are overwritten. The row's total is made from these, so that one pass gives both it and the peak.
#[cube]
#[inline(always)]
fn lesser_weight(
    entries: &mut [f32],
    len: usize,
    peak: f32,
    temperature: Temperature,
    #[comptime] logits: bool,
) -> f32 {
    #[unroll(UNROLL_FAN)]
    for child in 0..FAN {
        entries[child] = relative_weight(entries[child], peak, temperature, logits);
    }
    if len < FAN {
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            entries[child] = select(child < len, entries[child], 0.0f32);
        }
    }
    // By halves, which rounds least.
    #[unroll]
    for step in 1..=comptime!(FAN.ilog2()) {
        let half = comptime!(FAN >> step);
        #[unroll]
        for child in 0..half {
            entries[child] = fma::<f32>(entries[child + half], 1.0f32, entries[child]);
        }
    }
    bounded::<f32>(entries[0] - 1.0f32, 0.0f32, FAN as f32)
}

/// The floor under the entries that have any whole weight.
#[cube]
#[inline(always)]
fn weighing_floor(peak: f32, temperature: f32, #[comptime] logits: bool) -> u32 {
    min_p_floor(peak, temperature, constant::<f32>(0.5f64.powi(WEIGHT_BITS + 2)), logits)
}

/// A weight in [0, 16] as a whole number of 2^-39, rounded down.
#[cube]
#[inline(always)]
pub(super) fn whole_weight(weight: f32) -> Wide {
    let native = has_u64();
    if comptime!(native) {
        let whole = (weight * constant::<f32>(2f64.powi(WEIGHT_BITS))) as i64 as u64;
        Wide::new(whole as u32, (whole >> 32) as u32)
    } else {
        let scaled = weight * constant::<f32>(2f64.powi(WEIGHT_BITS - 32));
        let high = scaled as u32;
        Wide::new(((scaled - high as f32) * constant::<f32>(2f64.powi(32))) as u32, high)
    }
}

/// `total * share / 2^32`, rounded down.
#[cube]
#[inline(always)]
pub(super) fn part_of(total: Wide, share: u32) -> Wide {
    Wide::product(total.high, share).plus(Wide::new(Wide::product(total.low, share).high, 0u32))
}

/// The share `p`, below 1, of a total weight. It is at least 1, so that the greatest entry is kept.
#[cube]
#[inline(always)]
fn quota(total: Wide, p: f32) -> Wide {
    // The rounding of the weights matters less as `p` nears 1, where only its own is left.
    let slack =
        fma::<f32>(1.0f32 - p, constant::<f32>(2.0 * ROUNDING), constant::<f32>(ROUNDING / 16.0));
    let met = fma::<f32>(-p, slack, p);
    let share =
        bounded::<f32>(met * constant::<f32>(2f64.powi(32)), 0.0f32, 4_294_967_040.0f32) as u32;
    let part = part_of(total, share);
    Wide::new(select((part.low | part.high) == 0, 1u32, part.low), part.high)
}

#[cube]
#[inline(always)]
fn is_share(p: f32) -> bool {
    is_within::<f32>(p, 0.0, 1.0)
}

/// How many entries top-k keeps. Below 1 it sets no limit.
#[cube]
#[inline(always)]
fn kept_count(k: f32) -> u32 {
    select(k >= 1.0, bounded::<f32>(k, 1.0f32, MAX_FILTERED_CLASSES as f32) as u32, u32::MAX)
}

#[cube]
#[inline(always)]
fn limits(k: f32, classes: usize) -> bool {
    (kept_count(k) as usize) < classes
}

/// The floor under the entries that weigh at least `p` times the peak.
#[cube]
#[inline(always)]
fn min_p_floor(peak: f32, temperature: f32, p: f32, #[comptime] logits: bool) -> u32 {
    let p = select(p < 1.0, p * constant::<f32>(1.0 - ROUNDING), p);
    let least = if comptime!(logits) {
        let drop = ln::<f32>(bounded::<f32>(p, 2e-38f32, 1.0f32));
        fma::<f32>(temperature, drop, bounded::<f32>(peak, -3.4e38f32, 3.4e38f32))
    } else {
        peak * p
    };
    select(p > 0.0, select(rank(least) < rank(peak), rank(least), rank(peak)), 0u32)
}
