//! Tables of jumps by powers of two, read on the host and compiled into kernels.

use cubecl::prelude::*;
use std::sync::LazyLock;

/// Entries that a kernel can need: a block number has this many bits.
const BLOCK_BITS: usize = 62;

/// Entry `k` jumps `2^k` blocks. It is computed when an engine first needs it.
pub(super) type JumpTable = LazyLock<Vec<Vec<u32>>>;

/// Word `index` of entry `entry`.
#[inline(always)]
pub(super) fn jump_word(table: &'static JumpTable, entry: u32, index: usize) -> u32 {
    table[entry as usize][index]
}

pub(super) use device::*;

mod device {
    use super::*;

    /// Kernels have no constant arrays, so this chooses among constants.
    #[cube]
    pub fn jump_word(
        #[comptime] table: &'static JumpTable,
        entry: u32,
        #[comptime] index: usize,
    ) -> u32 {
        let mut word = 0u32;
        #[unroll]
        for candidate in 0..BLOCK_BITS {
            word = select(entry == candidate as u32, comptime!(table[candidate][index]), word);
        }
        word
    }
}
