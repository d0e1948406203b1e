//! Engines: from a seed, a stream and a position to 32-bit words.

pub(crate) mod hash;
mod jump_table;
mod mrg32k3a;
mod pcg32;
mod philox;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod philox_neon;
mod philox_vectors;
#[cfg(target_arch = "x86_64")]
mod philox_x86;
mod position;
pub(crate) mod state;
mod tile;
mod words;
mod xorwow;

pub use philox::philox4x32;
pub use position::{Engine, Position};
pub use words::{Words, WordsArgs};

use {mrg32k3a::Mrg32k3a, pcg32::Pcg32, philox::Philox, xorwow::Xorwow};

use cubecl::prelude::*;

/// Words in a [`Block`].
pub const BLOCK_WORDS: usize = 4;

/// Words that a CPU generates at a time: enough for long vector loops, few enough that the
/// stores of one tile drain while the next is computed.
pub(crate) const TILE_WORDS: usize = 256;
const TILE_BLOCKS: usize = TILE_WORDS / BLOCK_WORDS;

/// Four consecutive words.
#[derive(CubeType, CubeTypeMut, Clone, Copy, Debug, PartialEq, Eq)]
#[expand(derive(Clone, Copy))]
pub struct Block {
    /// The first word.
    pub a: u32,
    /// The second word.
    pub b: u32,
    /// The third word.
    pub c: u32,
    /// The fourth word.
    pub d: u32,
}

#[cube]
impl Block {
    /// The words in order.
    #[inline(always)]
    pub fn new(a: u32, b: u32, c: u32, d: u32) -> Block {
        Block { a, b, c, d }
    }

    /// The last two words, moved to the front.
    #[inline(always)]
    pub fn second_half(self) -> Block {
        Block::new(self.c, self.d, self.a, self.b)
    }

    /// In a kernel, the words as a vector.
    pub(crate) fn vector(self) -> Vector<u32, Const<4>> {
        let mut words = Vector::<u32, Const<4>>::new(self.a);
        words.insert(1usize, self.b);
        words.insert(2usize, self.c);
        words.insert(3usize, self.d);
        words
    }

    /// The `count` words from `at` on. Missing ones repeat the last.
    #[inline(always)]
    pub(crate) fn load(words: &[u32], at: usize, #[comptime] count: usize) -> Block {
        let last = comptime!(count - 1);
        Block::new(
            words[at],
            words[at + comptime!(last.min(1))],
            words[at + comptime!(last.min(2))],
            words[at + last],
        )
    }

    #[inline(always)]
    pub(crate) fn store(self, words: &mut [u32], at: usize) {
        words[at] = self.a;
        words[at + 1] = self.b;
        words[at + 2] = self.c;
        words[at + 3] = self.d;
    }
}

impl From<Block> for [u32; BLOCK_WORDS] {
    fn from(block: Block) -> Self {
        [block.a, block.b, block.c, block.d]
    }
}
