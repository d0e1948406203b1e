//! PCG32, XSH-RR 64/32 (O'Neill, 2014).

use super::{
    BLOCK_WORDS, Block, TILE_WORDS,
    state::{STATE_WORDS, wide_at},
};
use crate::math::Wide;
use cubecl::prelude::*;

/// Knuth's MMIX multiplier.
const MULTIPLIER: u64 = 6_364_136_223_846_793_005;

/// `(a, c)` such that `steps` steps take a state to `a * state + c * increment`.
const fn jump(steps: u64) -> (u64, u64) {
    let (mut a, mut c, mut step) = (1u64, 0u64, 0);
    while step < steps {
        a = a.wrapping_mul(MULTIPLIER);
        c = c.wrapping_mul(MULTIPLIER).wrapping_add(1);
        step += 1;
    }
    (a, c)
}

/// PCG32 as pcg-cpp seeds it.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Pcg32 {
    state: Wide,
    increment: Wide,
}

impl Pcg32 {
    pub(super) fn new(seed: u64, stream: u64) -> Self {
        let increment = Wide::from((stream << 1) | 1);
        let mut engine = Self { state: increment.plus(seed.into()), increment };
        engine.step(jump(1));
        engine
    }

    /// Runs a generator in each SIMD lane, one step apart.
    #[inline(always)]
    pub(super) fn fill_tile(&mut self, tile: &mut [u32]) {
        const LANES: usize = 16;
        let (mut lows, mut highs) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            (lows[lane], highs[lane]) = (self.state.low, self.state.high);
            self.step(const { jump(1) });
        }
        for row in tile[..TILE_WORDS].chunks_exact_mut(LANES) {
            for lane in 0..LANES {
                let mut engine = Self { state: Wide::new(lows[lane], highs[lane]), ..*self };
                row[lane] = engine.next_word(const { jump(LANES as u64) });
                (lows[lane], highs[lane]) = (engine.state.low, engine.state.high);
            }
        }
        self.state = Wide::new(lows[0], highs[0]);
    }

    pub(super) fn state(&self) -> [u32; STATE_WORDS] {
        [self.state.low, self.state.high, self.increment.low, self.increment.high, 0, 0]
    }

    pub(super) fn arg(self) -> Pcg32Launch {
        Pcg32Launch::new(self.state.arg(), self.increment.arg())
    }
}

#[cube]
impl Pcg32 {
    pub(super) fn load(states: &[u32], at: usize) -> Pcg32 {
        Pcg32 { state: wide_at(states, at), increment: wide_at(states, at + 2) }
    }

    pub(super) fn fork(&self) -> Pcg32 {
        Pcg32 { state: self.state, increment: self.increment }
    }

    /// Brown's square-and-multiply jump (1994).
    #[inline(always)]
    pub(super) fn skipped(&self, blocks: Wide) -> Pcg32 {
        let one_block = comptime!(const { jump(BLOCK_WORDS as u64) });
        let mut multiplier = Wide::constant(one_block.0);
        let mut addend = Wide::constant(one_block.1).times(self.increment);
        let mut state = self.state;
        let mut left = blocks;
        while (left.low | left.high) != 0 {
            if (left.low & 1) != 0 {
                state = state.times(multiplier).plus(addend);
            }
            addend = addend.times(multiplier).plus(addend);
            multiplier = multiplier.times(multiplier);
            left = left.shifted_right(1u32);
        }
        Pcg32 { state, increment: self.increment }
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self, #[comptime] gap: u32) -> Block {
        let one = comptime!((MULTIPLIER, 1u64));
        let last = comptime!(jump(1 + u64::from(gap) * BLOCK_WORDS as u64));
        Block::new(
            self.next_word(one),
            self.next_word(one),
            self.next_word(one),
            self.next_word(last),
        )
    }

    #[inline(always)]
    fn next_word(&mut self, #[comptime] jump: (u64, u64)) -> u32 {
        let shifted = self.state.shifted_right(18u32);
        let mixed = Wide::new(shifted.low ^ self.state.low, shifted.high ^ self.state.high);
        let word = mixed.shifted_right(27u32).low;
        let turn = self.state.high >> 27;
        self.step(jump);
        (word >> turn) | (word << ((32 - turn) & 31))
    }

    #[inline(always)]
    fn step(&mut self, #[comptime] jump: (u64, u64)) {
        let addend = if comptime!(jump.1 == 1) {
            self.increment
        } else {
            self.increment.times(Wide::constant(jump.1))
        };
        self.state = self.state.times(Wide::constant(jump.0)).plus(addend);
    }
}
