//! XORWOW (Marsaglia, 2003), seeded as cuRAND seeds it.
//!
//! Its shift register is linear over GF(2), so a jump of `n` steps is a polynomial in the step:
//! `x^n` modulo the step's characteristic polynomial.

use super::{
    BLOCK_WORDS, Block,
    jump_table::{JumpTable, jump_word},
    state::STATE_WORDS,
};
use crate::math::{
    Wide,
    intrinsics::{wrapping_add, wrapping_mul},
};
use cubecl::prelude::*;

const WEYL_STEP: u32 = 362_437;
const REGISTER_WORDS: usize = 5;
const DEGREE: usize = 32 * REGISTER_WORDS;
/// Streams are 2^67 words apart.
const STREAM_ENTRY: u32 = 65;

static JUMPS: JumpTable = JumpTable::new(|| {
    let modulus = characteristic_polynomial();
    let square = |polynomial: &Vec<bool>| {
        let mut spread: Vec<_> = polynomial.iter().flat_map(|&term| [term, false]).collect();
        for power in (DEGREE..2 * DEGREE).rev() {
            if spread[power] {
                spread[power - DEGREE..]
                    .iter_mut()
                    .zip(&modulus)
                    .for_each(|(term, by)| *term ^= by);
            }
        }
        spread.truncate(DEGREE);
        Some(spread)
    };
    let pack =
        |terms: &[bool]| terms.iter().rev().fold(0, |word, &term| word << 1 | u32::from(term));
    let one_block = (0..DEGREE).map(|power| power == BLOCK_WORDS).collect();
    let powers = std::iter::successors(Some(one_block), square).take(STREAM_ENTRY as usize + 64);
    powers.map(|polynomial| polynomial.chunks(32).map(pack).collect()).collect()
});

/// Lowest power first, by Berlekamp and Massey's algorithm on one bit of the register.
fn characteristic_polynomial() -> Vec<bool> {
    let mut register = Register { v0: 1, v1: 0, v2: 0, v3: 0, v4: 0 };
    let bits: Vec<_> = (0..2 * DEGREE).map(|_| register.step() & 1 == 1).collect();
    let mut recurrence: Vec<_> = (0..=2 * DEGREE).map(|power| power == 0).collect();
    let (mut previous, mut len, mut since) = (recurrence.clone(), 0, 1);
    for at in 0..bits.len() {
        if (0..=len).fold(false, |miss, back| miss ^ (recurrence[back] && bits[at - back])) {
            let before = recurrence.clone();
            recurrence[since..].iter_mut().zip(&previous).for_each(|(term, by)| *term ^= by);
            if 2 * len <= at {
                (previous, len, since) = (before, at + 1 - len, 0);
            }
        }
        since += 1;
    }
    assert_eq!(len, DEGREE, "the register has full period");
    recurrence[..=DEGREE].iter().rev().copied().collect()
}

#[derive(CubeType, CubeTypeMut, CubeLaunch, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub struct Register {
    v0: u32,
    v1: u32,
    v2: u32,
    v3: u32,
    v4: u32,
}

#[cube]
impl Register {
    #[inline(always)]
    fn step(&mut self) -> u32 {
        let t = self.v0 ^ (self.v0 >> 2);
        let word = self.v4 ^ (self.v4 << 4) ^ t ^ (t << 1);
        self.v0 = self.v1;
        self.v1 = self.v2;
        self.v2 = self.v3;
        self.v3 = self.v4;
        self.v4 = word;
        word
    }

    /// Jumps `2^entry` blocks.
    #[inline(always)]
    fn jump(&mut self, entry: u32) {
        let mut sum = Register { v0: 0, v1: 0, v2: 0, v3: 0, v4: 0 };
        #[unroll]
        for index in 0..REGISTER_WORDS {
            let terms = jump_word(&JUMPS, entry, index);
            for power in 0..32u32 {
                let mask = select((terms >> power) & 1 == 1, u32::MAX, 0u32);
                sum.v0 ^= self.v0 & mask;
                sum.v1 ^= self.v1 & mask;
                sum.v2 ^= self.v2 & mask;
                sum.v3 ^= self.v3 & mask;
                sum.v4 ^= self.v4 & mask;
                self.step();
            }
        }
        self.v0 = sum.v0;
        self.v1 = sum.v1;
        self.v2 = sum.v2;
        self.v3 = sum.v3;
        self.v4 = sum.v4;
    }
}

/// A shift register plus a Weyl sequence.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Xorwow {
    register: Register,
    weyl: u32,
}

impl Xorwow {
    pub(super) fn new(seed: u64, stream: u64) -> Self {
        let a = (seed as u32 ^ 0xaad2_6b49).wrapping_mul(1_099_087_573);
        let b = ((seed >> 32) as u32 ^ 0xf7dc_efdd).wrapping_mul(2_591_861_531);
        let mut register = Register {
            v0: a.wrapping_add(123_456_789),
            v1: a ^ 362_436_069,
            v2: b.wrapping_add(521_288_629),
            v3: b ^ 88_675_123,
            v4: a.wrapping_add(5_783_321),
        };
        (0..64)
            .filter(|bit| stream >> bit & 1 == 1)
            .for_each(|bit| register.jump(STREAM_ENTRY + bit));
        Self { register, weyl: a.wrapping_add(b).wrapping_add(6_615_241) }
    }

    pub(super) fn state(&self) -> [u32; STATE_WORDS] {
        let Register { v0, v1, v2, v3, v4 } = self.register;
        [v0, v1, v2, v3, v4, self.weyl]
    }

    pub(super) fn arg(self) -> XorwowLaunch {
        let Register { v0, v1, v2, v3, v4 } = self.register;
        XorwowLaunch::new(RegisterLaunch::new(v0, v1, v2, v3, v4), self.weyl)
    }
}

#[cube]
impl Xorwow {
    pub(super) fn load(states: &[u32], at: usize) -> Xorwow {
        let register = Register {
            v0: states[at],
            v1: states[at + 1],
            v2: states[at + 2],
            v3: states[at + 3],
            v4: states[at + 4],
        };
        Xorwow { register, weyl: states[at + 5] }
    }

    pub(super) fn fork(&self) -> Xorwow {
        Xorwow { register: self.register, weyl: self.weyl }
    }

    pub(super) fn skipped(&self, blocks: Wide) -> Xorwow {
        let mut register = self.register;
        let mut left = blocks;
        let mut entry = 0u32;
        while (left.low | left.high) != 0 {
            if (left.low & 1) != 0 {
                register.jump(entry);
            }
            left = left.shifted_right(1u32);
            entry += 1;
        }
        let weyl =
            wrapping_add(self.weyl, wrapping_mul(blocks.low, WEYL_STEP * BLOCK_WORDS as u32));
        Xorwow { register, weyl }
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self) -> Block {
        Block::new(self.next_word(), self.next_word(), self.next_word(), self.next_word())
    }

    #[inline(always)]
    fn next_word(&mut self) -> u32 {
        self.weyl = wrapping_add(self.weyl, WEYL_STEP);
        wrapping_add(self.register.step(), self.weyl)
    }
}
