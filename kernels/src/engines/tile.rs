//! A tile of words at a time, for CPUs.

use super::{words::WordsExpand, *};
use crate::math::vectorised;

impl Words {
    /// Writes the next [`TILE_WORDS`] words on the host.
    pub(crate) fn fill_tile(&mut self, tile: &mut [u32]) {
        #[cfg(target_arch = "x86_64")]
        if let Self::Philox(engine) = self
            && philox_x86::fill_tile(engine, tile)
        {
            return;
        }
        #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
        if let Self::Philox(engine) = self
            && philox_neon::fill_tile(engine, tile)
        {
            return;
        }
        vectorised(
            #[inline(always)]
            || match self {
                Self::Pcg32(engine) => engine.fill_tile(tile),
                _ => {
                    let mut local = *self;
                    local.fill_by_blocks(&mut tile[..TILE_WORDS]);
                    *self = local;
                }
            },
        );
    }
}

#[cube]
impl Words {
    /// Writes the next [`TILE_WORDS`] words on CubeCL's CPU runtime, whose registers hold `N` words.
    pub(crate) fn fill_vectors<N: Size>(&mut self, tile: &mut [Vector<u32, N>]) {
        let mut filled = false;
        #[comptime]
        if let Words::Philox(engine) = self {
            filled = engine.tile_has_no_carry();
            if filled {
                philox_vectors::fill_tile::<N>(engine, tile);
            }
        }
        if !filled {
            self.fill_by_blocks(tile.with_vector_size_mut::<Const<1>>().downcast_mut::<u32>());
        }
    }

    #[inline(always)]
    fn fill_by_blocks(&mut self, tile: &mut [u32]) {
        for block in 0..TILE_BLOCKS {
            self.next_block().store(tile, block * BLOCK_WORDS);
        }
    }
}
