//! Top-k, top-p and min-p, as one *floor* for each row: the least [`rank`] that an entry may have.
//!
//! Top-k and top-p each keep an entry if those above it weigh less than a quota. They find the floor a
//! digit at a time, from histograms. Weights are integers, so their sums do not depend on their order.
//!
//! A floor cannot part equal entries, so a top-k of 1 or a top-p of 0 also makes the row *greedy*.

mod device;
mod host;

pub(super) use {device::launch, host::floor};

use super::class_tree::{Node, Temperature};
use crate::math::{
    Wide, bounded, constant,
    intrinsics::{fma, from_bits, to_bits},
    is_within, ln,
};
use cubecl::prelude::*;

/// With weights of at most 2^39, this many add up inside 64 bits.
pub const MAX_FILTERED_CLASSES: usize = 1 << 24;
/// The floor of a row with an invalid setting, which keeps nothing.
const ABOVE_ALL: u32 = u32::MAX;

/// A share that is this close to a setting, relatively, meets it: `f32` has rounded both.
const ROUNDING: f64 = 1.0 / (1 << 20) as f64;

/// An integer in the order of the floats, the same for both zeros.
#[cube]
#[inline(always)]
fn rank(entry: f32) -> u32 {
    let bits = to_bits(entry);
    select(bits > 0x8000_0000, !bits, bits | 0x8000_0000)
}

#[cube]
#[inline(always)]
fn entry_of(rank: u32) -> f32 {
    from_bits(select(rank >= 0x8000_0000, rank & 0x7fff_ffff, !rank))
}

/// The rank of the least entry that has any weight.
const fn least_rank(logits: bool) -> u32 {
    if logits { !f32::MIN.to_bits() } else { 0x8000_0001 }
}

/// Whether the floor drops this entry. It leaves an invalid one for the tree to find.
#[cube]
#[inline(always)]
pub(super) fn is_dropped(entry: f32, floor: u32, #[comptime] logits: bool) -> bool {
    rank(entry) < floor && rank(entry) >= comptime!(least_rank(logits))
}

/// The least entry on which a row's chances depend. `floor` is 0 without a filter.
#[cube]
#[inline(always)]
pub(super) fn least_entry(floor: u32, temperature: Temperature) -> f32 {
    select(temperature.greedy, f32::MAX, select(floor == 0, f32::MIN, entry_of(floor)))
}

/// An entry's weight over the greatest one's, in [0, 1].
#[cube]
#[inline(always)]
fn relative_weight(
    entry: f32,
    peak: f32,
    temperature: Temperature,
    #[comptime] logits: bool,
) -> f32 {
    let top = Node::<f32>::leaf(peak, temperature, logits);
    let weight =
        temperature.weight::<f32>(Node::<f32>::leaf(entry, temperature, logits), top.peak, logits);
    bounded::<f32>(if comptime!(logits) { weight } else { weight / top.mass }, 0.0f32, 1.0f32)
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
    let part = Wide::product(total.high, share)
        .plus(Wide::new(Wide::product(total.low, share).high, 0u32));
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
