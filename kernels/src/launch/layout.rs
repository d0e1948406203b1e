//! From a unit's number to its place in the stream and in the output.

use super::Piece;
use crate::{
    draw::{Draw, Part},
    engines::{BLOCK_WORDS, Engine, Words},
    math::Wide,
    samplers::Sampler,
};
use cubecl::{prelude::*, server::Handle};

/// The first block of a draw.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct Start {
    words: Words,
    /// Blocks to add, kept on the device so that a replayed graph moves on.
    cursor: ComptimeOption<Box<[u32]>>,
}

impl Start {
    pub(crate) fn arg(words: Words, cursor: Option<&Handle>) -> StartLaunch {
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

/// A [`Part`] on the device.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct PartMap {
    first: Wide,
    pub run_len: usize,
    lens: Sequence<usize>,
    strides: Sequence<Wide>,
}

impl PartMap {
    pub(crate) fn arg(part: &Part, lead: usize) -> PartMapLaunch {
        let (mut lens, mut strides) = (SequenceArg::new(), SequenceArg::new());
        for axis in &part.axes {
            lens.push(axis.len);
            strides.push(Wide::from(axis.stride).arg());
        }
        PartMapLaunch::new(Wide::from(part.first + lead as u64).arg(), part.run_len, lens, strides)
    }
}

#[cube]
impl PartMap {
    /// The index in the whole tensor of event `index` of run `run`.
    pub(crate) fn locate(&self, run: usize, index: usize) -> Wide {
        let mut event = self.first.plus(Wide::from_index(index));
        let mut outer = run;
        #[unroll]
        for axis in 0..self.lens.len() {
            let stride = self.strides.index(axis);
            event = event.plus(
                Wide::from_index(outer % self.lens[axis]).times(Wide::new(stride.low, stride.high)),
            );
            outer /= self.lens[axis];
        }
        event
    }

    /// `index` divided by `per_run`, or 0 without dividing where there is only one run.
    pub(crate) fn run_of(&self, index: usize, per_run: usize) -> usize {
        let axes = self.lens.len();
        if comptime!(axes == 0) { 0usize.runtime() } else { index / per_run }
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
    pub(crate) fn suits(draw: &Draw) -> bool {
        draw.position.engine == Engine::Philox
            && draw.position.offset.is_multiple_of(BLOCK_WORDS as u64)
    }

    pub(crate) fn arg(draw: &Draw, cursor: Option<&Handle>) -> EventWordsLaunch {
        let start = Start::arg(Words::new(draw.position), cursor);
        EventWordsLaunch::new(start, PartMap::arg(&draw.part, 0))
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

/// The runs of a part, each cut into segments of one length.
pub(super) struct Segments {
    pub count: usize,
    pub arg: SegmentMapLaunch,
}

impl Segments {
    pub(super) fn new<S: Sampler>(piece: &Piece<'_, S>, len: usize) -> Self {
        let per_run = piece.part.run_len.div_ceil(len);
        let count = per_run * piece.part.runs();
        let part = PartMap::arg(&piece.part, piece.alignment.lead);
        Self { count, arg: SegmentMapLaunch::new(part, len, per_run, count, piece.first_index) }
    }
}

/// [`Segments`] on the device.
#[derive(CubeType, CubeLaunch)]
pub(super) struct SegmentMap {
    part: PartMap,
    len: usize,
    per_run: usize,
    pub count: usize,
    first_index: usize,
}

/// Consecutive elements. `lead` and `end` count from the start of the first one's block.
#[derive(CubeType)]
pub(super) struct Segment {
    pub block: Wide,
    pub lead: usize,
    pub end: usize,
    /// Where the first element goes in the output.
    pub index: usize,
}

#[cube]
impl SegmentMap {
    pub(super) fn segment(&self, number: usize, #[comptime] block_values: usize) -> Segment {
        let run = self.part.run_of(number, self.per_run);
        let within = (number - run * self.per_run) * self.len;
        let event = self.part.locate(run, within);
        let lead = event.low as usize % block_values;
        Segment {
            block: event.shifted_right(comptime!(block_values.ilog2())),
            lead,
            end: lead + min(self.len, self.part.run_len - within),
            index: self.first_index + run * self.part.run_len + within,
        }
    }
}
