//! A class's finishing time, as an integer that sorts.

use crate::{
    engines::Block,
    math::{
        Real, Wide, bounded, constant,
        intrinsics::{convert, to_bits, whole_part},
        ln,
    },
    rows::class_tree::{NO_CLASS, Node, Temperature},
    samplers::{chi_square, derived},
};
use cubecl::prelude::*;
use std::f64::consts::LOG2_E;

/// The high word of an invalid entry's time, which comes first so that it is seen.
const INVALID: u32 = 0;
/// The high word of the time of a class without weight.
const NEVER: u32 = u32::MAX;
/// Steps of a score in one unit.
const STEPS: f64 = (1 << 24) as f64;

/// The words of four classes, from class `4 * number` on.
#[cube]
#[inline(always)]
pub(super) fn block(key: Block, number: usize) -> Block {
    derived(key, number as u32, 0u32)
}

/// Falls as `ln(weight / exponential)` rises. That score's whole part and its fraction take a word each, so
/// that a large logit does not round the noise away.
#[cube]
#[inline(always)]
pub(super) fn finishing_time<P: Real>(entry: P, word: u32, #[comptime] logits: bool) -> Wide {
    let leaf = Node::<P>::leaf(entry, Temperature::new(1.0f32), logits);
    let most = constant::<P>(f32::MAX as f64);
    let peak = convert::<P, f32>(bounded::<P>(leaf.peak, -most, most));
    // Adding and taking away 1.5 * 2^23 would round too, but a shader compiler may cancel the two.
    let small = bounded::<f32>(peak, -8_388_608f32, 8_388_608f32);
    let whole = select(small == peak, whole_part(small) as f32, peak);

    let noise = ln::<f32>(chi_square::<f32>(Block::new(word, word, word, word)));
    let scaled = if comptime!(logits) {
        let rest = leaf.peak - convert::<f32, P>(whole);
        let rest = bounded::<P>(rest, constant::<P>(-32.0), constant::<P>(32.0));
        (convert::<P, f32>(rest) - noise) * constant::<f32>(STEPS)
    } else {
        // A weight's peak is an exponent of two, so its score is in that base.
        let digits = bounded::<f32>(leaf.mass, 1.0f32, constant::<f32>(STEPS));
        (ln::<f32>(digits * constant::<f32>(2.0 / STEPS)) - noise) * constant::<f32>(STEPS * LOG2_E)
    };
    let steps = whole_part(scaled);
    let bits = to_bits(whole + (steps >> 24) as f32);
    let high = select(bits >> 31 == 0, bits ^ 0x7fff_ffff, bits);
    // The word's low bits break ties, which would otherwise favour the lower class.
    let low = (!(steps as u32) << 8) | (word & 0xff);
    let unranked = select(leaf.mass < 0.0, INVALID, NEVER);
    Wide::new(select(leaf.mass > 0.0, low, 0u32), select(leaf.mass > 0.0, high, unranked))
}

/// What a row whose first time is `winner` gives for a class that finishes at `time`.
#[cube]
#[inline(always)]
pub(super) fn class_or_none(winner: Wide, time: Wide, class: u32) -> i32 {
    select(winner.high == INVALID || time.high == NEVER, NO_CLASS, class as i32)
}
