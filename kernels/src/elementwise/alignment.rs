//! Where a draw starts within a block.

use crate::{
    engines::{BLOCK_WORDS, Position, Words},
    samplers::Sampler,
};

/// How a sampler's elements lie on the engine's blocks.
///
/// Groups are tied to absolute offsets, so that a draw from the middle of a pair of normals is
/// still a shifted copy of a draw from its start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alignment {
    /// At the block that holds the draw's first word.
    pub words: Words,
    /// Elements of that block that come before the draw's first.
    pub lead: usize,
    /// Words by which every group is displaced from the start of a block.
    pub phase: usize,
}

impl Alignment {
    pub(crate) fn of<S: Sampler>(position: Position) -> Self {
        let within_block = (position.offset % BLOCK_WORDS as u64) as usize;
        let phase = within_block % S::WORDS.div_ceil(S::VALUES);
        Self {
            words: Words::new(position),
            lead: (within_block - phase) * S::VALUES / S::WORDS,
            phase,
        }
    }
}
