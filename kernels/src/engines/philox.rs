//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The constants are Random123's.

use super::{BLOCK_WORDS, Block, TILE_WORDS};
use crate::{intrinsics::wrapping_add, math::Wide};
use cubecl::prelude::*;

const ROUNDS: u32 = 10;
const MULTIPLIER_A: u32 = 0xd251_1f53;
const MULTIPLIER_C: u32 = 0xcd9e_8d57;
/// The fractional parts of the golden ratio and of √3.
const KEY_STEP_LOW: u32 = 0x9e37_79b9;
const KEY_STEP_HIGH: u32 = 0xbb67_ae85;

const TILE_BLOCKS: usize = TILE_WORDS / BLOCK_WORDS;
/// Blocks that a CPU lane works on together, to hide the multiplier's latency.
const CHAINS: usize = 2;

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
fn round_key(key: Wide, #[comptime] round: u32) -> Wide {
    Wide::new(
        wrapping_add(key.low, comptime!(KEY_STEP_LOW.wrapping_mul(round))),
        wrapping_add(key.high, comptime!(KEY_STEP_HIGH.wrapping_mul(round))),
    )
}

/// [`philox4x32`] with each word in the low half of a `u64`. CPUs multiply such lanes in one
/// instruction, where 32-bit lanes need shuffles around it.
#[cube]
#[inline(always)]
fn philox_in_wide_lanes(block: u64, stream: Wide, key: Wide) -> Block {
    let mut a = block;
    let mut b = block >> 32;
    let mut c = stream.low as u64;
    let mut d = stream.high as u64;
    #[unroll]
    for round in 0..ROUNDS {
        let key = round_key(key, round);
        let product_a = (a & 0xffff_ffff) * MULTIPLIER_A as u64;
        let product_c = (c & 0xffff_ffff) * MULTIPLIER_C as u64;
        a = (product_c >> 32) ^ b ^ key.low as u64;
        c = (product_a >> 32) ^ d ^ key.high as u64;
        b = product_c;
        d = product_a;
    }
    Block::new(a as u32, b as u32, c as u32, d as u32)
}

/// Philox as cuRAND's device API lays it out: the key is the seed, and the counter is the block
/// number followed by the stream.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Philox {
    seed: Wide,
    stream: Wide,
    block: Wide,
}

impl Philox {
    pub(super) fn new(seed: u64, stream: u64) -> Self {
        Self { seed: seed.into(), stream: stream.into(), block: 0.into() }
    }

    pub(super) fn arg(self) -> PhiloxLaunch {
        PhiloxLaunch::new(self.seed.arg(), self.stream.arg(), self.block.arg())
    }
}

#[cube]
impl Philox {
    #[inline(always)]
    pub(super) fn skipped(&self, blocks: Wide) -> Philox {
        Philox { seed: self.seed, stream: self.stream, block: self.block.plus(blocks) }
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self) -> Block {
        let counter =
            Block::new(self.block.low, self.block.high, self.stream.low, self.stream.high);
        let words = philox4x32(counter, self.seed);
        self.leap(1u32);
        words
    }

    #[inline(always)]
    pub(super) fn leap(&mut self, #[comptime] blocks: u32) {
        self.block = self.block.plus(Wide::constant(blocks as u64));
    }

    #[inline(always)]
    pub(super) fn fill_tile(&mut self, tile: &mut [u32]) {
        let first = ((self.block.high as u64) << 32) | self.block.low as u64;
        for lane in 0..TILE_BLOCKS / CHAINS {
            #[unroll]
            for chain in 0..CHAINS {
                let block = lane + chain * (TILE_BLOCKS / CHAINS);
                philox_in_wide_lanes(first + block as u64, self.stream, self.seed)
                    .store(tile, block * BLOCK_WORDS);
            }
        }
        self.leap(TILE_BLOCKS as u32);
    }
}
