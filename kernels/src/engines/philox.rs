//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The constants are Random123's.

use super::{
    Block, TILE_BLOCKS,
    state::{STATE_WORDS, wide_at},
};
use crate::math::{Wide, intrinsics::wrapping_add};
use cubecl::prelude::*;

pub(super) const ROUNDS: u32 = 10;
pub(super) const MULTIPLIER_A: u32 = 0xd251_1f53;
pub(super) const MULTIPLIER_C: u32 = 0xcd9e_8d57;
/// The fractional parts of the golden ratio and of √3.
const KEY_STEP_LOW: u32 = 0x9e37_79b9;
const KEY_STEP_HIGH: u32 = 0xbb67_ae85;

/// Vectors of blocks in flight together, to hide the multiplier's latency.
/// Only processors with 16 lanes have the registers for four.
pub(super) const fn chain_count(lanes: usize) -> usize {
    if lanes >= 16 { 4 } else { 2 }
}

/// The Philox bijection: ten rounds on `counter` under `key`.
#[cube]
#[inline(always)]
pub fn philox4x32(counter: Block, key: Wide) -> Block {
    let mut x = counter;
    #[unroll]
    for round in 0..ROUNDS {
        let key = round_key(key, round);
        let a = Wide::product(x.a, MULTIPLIER_A);
        let c = Wide::product(x.c, MULTIPLIER_C);
        x = Block::new(c.high ^ x.b ^ key.low, c.low, a.high ^ x.d ^ key.high, a.low);
    }
    x
}

#[cube]
#[inline(always)]
pub(super) fn round_key(key: Wide, #[comptime] round: u32) -> Wide {
    Wide::new(
        wrapping_add(key.low, comptime!(KEY_STEP_LOW.wrapping_mul(round))),
        wrapping_add(key.high, comptime!(KEY_STEP_HIGH.wrapping_mul(round))),
    )
}

/// Philox as cuRAND's device API lays it out: the key is the seed, and the counter is the block
/// number followed by the stream.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Philox {
    pub(super) seed: Wide,
    pub(super) stream: Wide,
    pub(super) block: Wide,
    /// Whether the block number's high word may change. If not, a kernel computes what depends on it once.
    #[cube(comptime)]
    carries: bool,
}

impl Philox {
    pub(super) fn new(seed: u64, stream: u64) -> Self {
        Self { seed: seed.into(), stream: stream.into(), block: 0.into(), carries: true }
    }

    pub(super) fn arg(self) -> PhiloxLaunch {
        PhiloxLaunch::new(self.seed.arg(), self.stream.arg(), self.block.arg(), self.carries)
    }

    pub(super) fn state(&self) -> [u32; STATE_WORDS] {
        bytemuck::cast([self.seed, self.stream, self.block].map(|wide| [wide.low, wide.high]))
    }

    /// For a kernel that reads fewer than `blocks` blocks from here.
    pub(super) fn within(self, blocks: u64) -> Self {
        Self { carries: u64::from(self.block.low).saturating_add(blocks) > 1 << 32, ..self }
    }
}

#[cube]
impl Philox {
    pub(super) fn load(like: &Philox, states: &[u32], at: usize) -> Philox {
        Philox {
            seed: wide_at(states, at),
            stream: wide_at(states, at + 2),
            block: wide_at(states, at + 4),
            carries: comptime!(like.carries),
        }
    }

    pub(super) fn fork(&self) -> Philox {
        Philox {
            seed: self.seed,
            stream: self.stream,
            block: self.block,
            carries: comptime!(self.carries),
        }
    }

    #[inline(always)]
    pub(super) fn skipped(&self, blocks: Wide) -> Philox {
        Philox {
            seed: self.seed,
            stream: self.stream,
            block: self.later(blocks),
            carries: comptime!(self.carries),
        }
    }

    #[inline(always)]
    fn later(&self, blocks: Wide) -> Wide {
        if comptime!(self.carries) {
            self.block.plus(blocks)
        } else {
            Wide::new(wrapping_add(self.block.low, blocks.low), self.block.high)
        }
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self, #[comptime] gap: u32) -> Block {
        let counter =
            Block::new(self.block.low, self.block.high, self.stream.low, self.stream.high);
        let words = philox4x32(counter, self.seed);
        self.advance(gap + 1);
        words
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, #[comptime] blocks: u32) {
        self.block = self.later(Wide::constant(blocks as u64));
    }

    /// Whether the next tile's counters differ only in their lowest word.
    #[inline(always)]
    pub(super) fn tile_has_no_carry(&self) -> bool {
        self.block.low < 0u32.wrapping_sub(TILE_BLOCKS as u32)
    }
}
