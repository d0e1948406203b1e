//! Philox in NEON registers, a block in each 32-bit lane.

use super::{
    BLOCK_WORDS, Philox, TILE_BLOCKS, TILE_WORDS,
    philox::{MULTIPLIER_A, MULTIPLIER_C, ROUNDS, round_key},
};
use pulp::cast;
use std::{arch::aarch64::*, array::from_fn};

const LANES: usize = 4;
/// Vectors of blocks in flight together, to hide the multiplier's latency. They take half of the 32 registers.
const CHAINS: usize = 4;

/// Writes the next tile, unless the position does not suit.
pub(super) fn fill_tile(engine: &mut Philox, tile: &mut [u32]) -> bool {
    if !engine.tile_has_no_carry() {
        return false;
    }
    // SAFETY: this module is compiled only for targets that have NEON.
    unsafe { neon(engine, tile) };
    engine.advance(TILE_BLOCKS as u32);
    true
}

#[target_feature(enable = "neon")]
fn neon(engine: &Philox, tile: &mut [u32]) {
    let splat = |word: u32| vdupq_n_u32(word);
    // The high and the low halves of each lane's product.
    let product = |x: uint32x4_t, by: u32| {
        let front = vreinterpretq_u32_u64(vmull_n_u32(vget_low_u32(x), by));
        let back = vreinterpretq_u32_u64(vmull_high_n_u32(x, by));
        [vuzp2q_u32(front, back), vuzp1q_u32(front, back)]
    };
    let numbers: uint32x4_t = cast([0u32, 1, 2, 3]);

    let batches = tile[..TILE_WORDS].chunks_exact_mut(CHAINS * LANES * BLOCK_WORDS);
    for (batch, words) in batches.enumerate() {
        let mut chains: [_; CHAINS] = from_fn(|chain| {
            let first = engine.block.low + ((batch * CHAINS + chain) * LANES) as u32;
            let [b, c, d] = [engine.block.high, engine.stream.low, engine.stream.high].map(splat);
            [vaddq_u32(numbers, splat(first)), b, c, d]
        });
        for round in 0..ROUNDS {
            let key = round_key(engine.seed, round);
            for chain in &mut chains {
                let [a, b, c, d] = *chain;
                let [a_high, a_low] = product(a, MULTIPLIER_A);
                let [c_high, c_low] = product(c, MULTIPLIER_C);
                *chain = [
                    veorq_u32(c_high, veorq_u32(b, splat(key.low))),
                    c_low,
                    veorq_u32(a_high, veorq_u32(d, splat(key.high))),
                    a_low,
                ];
            }
        }
        for ([a, b, c, d], words) in
            chains.into_iter().zip(words.chunks_exact_mut(LANES * BLOCK_WORDS))
        {
            // SAFETY: the chunk holds the sixteen words that this interleaves.
            unsafe { vst4q_u32(words.as_mut_ptr(), uint32x4x4_t(a, b, c, d)) };
        }
    }
}
