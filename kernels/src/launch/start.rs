//! Where in the stream a job starts.

use super::{Layout, PartMap, whole_buffer};
use crate::{
    engines::{BLOCK_WORDS, Engine, Words},
    math::Wide,
};
use cubecl::{prelude::*, server::Handle};

/// The first block of a draw.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct Start {
    words: Words,
    /// Blocks to add, kept on the device so that a replayed graph moves on.
    cursor: ComptimeOption<Box<[u32]>>,
    rows: ComptimeOption<RowStarts>,
}

/// [`Keyed`](super::Keyed) on the device.
#[derive(CubeType, CubeLaunch)]
struct RowStarts {
    states: Box<[u32]>,
    first_run: usize,
    runs_a_key: usize,
}

impl Start {
    /// For a kernel that reads fewer than `blocks` blocks from `words` on, which are the layout's.
    pub(crate) fn arg(
        layout: &Layout,
        words: Words,
        blocks: u64,
        cursor: Option<&Handle>,
    ) -> StartLaunch {
        let buffer = cursor.map(|handle| whole_buffer(handle, size_of::<u32>()));
        let Some(keyed) = &layout.keyed else {
            let words = if cursor.is_none() { words.within(blocks) } else { words };
            return StartLaunch::new(words.arg(), buffer.into(), None.into());
        };
        // Beyond the first carry, the greatest offset says nothing of the others' low words.
        let early = layout.position.offset / BLOCK_WORDS as u64 <= u32::MAX.into();
        let words = if early { words.within(blocks) } else { words };
        let rows =
            buffer.map(|states| RowStartsLaunch::new(states, keyed.first_run, keyed.runs_a_key));
        StartLaunch::new(words.arg(), None.into(), rows.into())
    }
}

#[cube]
impl Start {
    /// A reader at block number `block` of the stream that the part's run number `run` draws from.
    pub(crate) fn seek(&self, run: usize, block: Wide) -> Words {
        #[comptime]
        let words = match &self.rows {
            ComptimeOption::Some(rows) => {
                self.words.resume(&rows.states, (rows.first_run + run) / rows.runs_a_key)
            }
            ComptimeOption::None => self.words.fork(),
        };
        #[comptime]
        match &self.cursor {
            ComptimeOption::Some(cursor) => words.seek(block.plus(Wide::new(cursor[0], cursor[1]))),
            ComptimeOption::None => words.seek(block),
        }
    }
}

/// Lets a kernel draw any event's words itself.
#[derive(CubeType, CubeLaunch)]
pub struct EventWords {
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
        // An inline draw's lead and phase each reach into one more block.
        let blocks = layout.part.end().saturating_mul(blocks as u64).saturating_add(2);
        let start = Start::arg(layout, Words::new(layout.position), blocks, cursor);
        EventWordsLaunch::new(start, PartMap::arg(&layout.part, 0))
    }
}

#[cube]
impl EventWords {
    /// A reader at block `block` of the part's event `index`. An event has `blocks` blocks, a power of two.
    pub(crate) fn seek(&self, index: usize, block: usize, #[comptime] blocks: usize) -> Words {
        let run = self.part.run_of(index, self.part.run_len);
        let event = self.part.locate(run, index - run * self.part.run_len);
        self.start
            .seek(run, event.shifted_left(comptime!(blocks.ilog2())).plus(Wide::from_index(block)))
    }
}
