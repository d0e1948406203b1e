//! Speculative decoding: keeps the start of a chain of drafts, and adds one class.
//!
//! A draft is kept with the chance `min(1, p / q)`. After a refusal the new class is drawn by `p - q` where that is
//! positive, and after a chain's end by `p`. All sums are of [whole weights](whole_weight), so their order does not matter.

mod device;
mod host;

use super::{
    class_tree::{NO_CLASS, Temperature},
    entries::Entries,
    filter::{WEIGHT_BITS, part_of, rank, relative_weight, whole_weight},
    keys::{for_each_row, key_bytes, key_words},
};
use crate::{
    engines::Block,
    launch::{Buffers, HostInput, Layout, Routine, store},
    math::{Wide, bounded, constant, intrinsics::fma},
    samplers::derived,
};
use cubecl::prelude::*;
use std::mem::MaybeUninit;

/// No draw of classes derives words for this level, so the drafts may have come from the same key.
const LEVEL: u32 = u32::MAX;

/// Each row is a chain of up to `len + 1` classes, and then -1.
///
/// The inputs are the target's, the drafter's, and the drafts in the output's type. Each numbers its own from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drafts {
    /// It has `len + 1` rows of entries for each of the output's, and at most [`MAX_FILTERED_CLASSES`](super::MAX_FILTERED_CLASSES).
    pub target: Entries,
    /// It has `len` such rows, of as many classes. `None` if the drafts were certain.
    pub drafter: Option<Entries>,
    pub len: usize,
}

/// What gives each class of one position its weight.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Chances {
    floor: u32,
    peak: f32,
    temperature: Temperature,
    /// The class that has all the weight, or [`NO_CLASS`].
    certain: i32,
    /// 0 if the position gives no class.
    total: f32,
}

#[cube]
impl Chances {
    #[inline(always)]
    fn of_class(class: i32) -> Chances {
        let temperature = Temperature::new(1.0f32);
        Chances { floor: 0, peak: 0.0, temperature, certain: class, total: 1.0 }
    }

    #[inline(always)]
    fn weight(self, class: usize, entry: f32, #[comptime] logits: bool) -> f32 {
        let weight = relative_weight(entry, self.peak, self.temperature, logits);
        let certain = select(class as i32 == self.certain, 1.0f32, 0.0f32);
        select(self.certain == NO_CLASS, select(rank(entry) >= self.floor, weight, 0.0f32), certain)
    }
}

/// The total of a position whose whole weights have this sum.
#[cube]
#[inline(always)]
fn total_of(sum: Wide, valid: bool, greedy: bool) -> f32 {
    let low = sum.low as f32 * constant::<f32>(0.5f64.powi(WEIGHT_BITS));
    let total = fma::<f32>(sum.high as f32, constant::<f32>(0.5f64.powi(WEIGHT_BITS - 32)), low);
    select(valid, select(greedy, 1.0f32, total), 0.0f32)
}

/// Whether a draft is kept. Each pair is its weight and the total.
#[cube]
#[inline(always)]
fn is_kept(key: Block, position: usize, target: (f32, f32), drafter: (f32, f32)) -> bool {
    let word = derived(key, position as u32, LEVEL).a;
    let level = Temperature::new(1.0f32).target(word, drafter.0 * target.1);
    target.1 > 0.0 && level < target.0 * drafter.1
}

/// A class's weight in the last draw. `scale` brings the drafter's weights to the target's total, and is 0 past a chain's end.
#[cube]
#[inline(always)]
fn residual(target: f32, drafter: f32, scale: f32) -> Wide {
    let left = select(scale > 0.0, fma::<f32>(-drafter, scale, target), target);
    // Rounding may leave the drafter short nowhere, so each class keeps a trace of its own weight.
    whole_weight(bounded::<f32>(left, target * constant::<f32>(0.5f64.powi(30)), 1.0f32))
}

/// The weight that the classes reach, from the last down, at the one that is drawn.
#[cube]
#[inline(always)]
fn quota(key: Block, total: Wide) -> Wide {
    part_of(total, derived(key, 0u32, LEVEL).b).plus(Wide::new(1u32, 0u32))
}

// SAFETY: every row is written whole, and the launch states why it stays inside its buffers.
unsafe impl Routine for Drafts {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        device::summary_bytes(&self.target).max(key_bytes(rows))
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        for_each_row(layout, output, self.len + 1, <()>::default, |(), row, key, output| {
            store(&host::verify(self, inputs, row, key), layout.storage, output);
        });
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        // SAFETY: the buffers are those that the routine was planned for.
        unsafe { device::launch(self, client, layout, &buffers) }
    }
}
