//! Where in the stream a job starts.

use super::{Layout, PartMap};
use crate::{
    engines::{BLOCK_WORDS, Engine, Position, Words},
    math::Wide,
    samplers::Sampler,
};
use cubecl::{prelude::*, server::Handle};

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

/// The first block of a draw.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct Start {
    words: Words,
    /// Blocks to add, kept on the device so that a replayed graph moves on.
    cursor: ComptimeOption<Box<[u32]>>,
}

impl Start {
    /// For a kernel that reads fewer than `blocks` blocks from `words` on.
    pub(crate) fn arg(words: Words, blocks: u64, cursor: Option<&Handle>) -> StartLaunch {
        let words = if cursor.is_none() { words.within(blocks) } else { words };
        // SAFETY: a cursor holds two words, by the contract of `Buffers`.
        let cursor = cursor.map(|handle| unsafe { BufferArg::from_raw_parts(handle.clone(), 2) });
        StartLaunch::new(words.arg(), cursor.into())
    }
}

#[cube]
impl Start {
    /// A reader at the draw's block number `block`.
    pub(crate) fn seek(&self, block: Wide) -> Words {
        #[comptime]
        match &self.cursor {
            ComptimeOption::Some(cursor) => {
                self.words.seek(block.plus(Wide::new(cursor[0], cursor[1])))
            }
            ComptimeOption::None => self.words.seek(block),
        }
    }
}

/// Lets a kernel draw any event's words itself.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct EventWords {
    start: Start,
    part: PartMap,
}

impl EventWords {
    /// Other engines are slow to seek, and other offsets split blocks.
    pub(crate) fn suits(layout: &Layout) -> bool {
        layout.position.engine == Engine::Philox
            && layout.position.offset.is_multiple_of(BLOCK_WORDS as u64)
    }

    /// An event has `blocks` blocks.
    pub(crate) fn arg(layout: &Layout, blocks: usize, cursor: Option<&Handle>) -> EventWordsLaunch {
        let blocks = layout.part.end().saturating_mul(blocks as u64);
        let start = Start::arg(Words::new(layout.position), blocks, cursor);
        EventWordsLaunch::new(start, PartMap::arg(&layout.part, 0))
    }
}

#[cube]
impl EventWords {
    /// A reader at block `block` of the part's event `index`. An event has `blocks` blocks, a power of two.
    pub(crate) fn seek(&self, index: usize, block: usize, #[comptime] blocks: usize) -> Words {
        let run = self.part.run_of(index, self.part.run_len);
        let event = self.part.locate(run, index - run * self.part.run_len);
        self.start.seek(event.shifted_left(comptime!(blocks.ilog2())).plus(Wide::from_index(block)))
    }
}
