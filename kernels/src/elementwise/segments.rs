//! From a unit's number to its place in the stream and in the output.

use super::choose::Piece;
use crate::{launch::PartMap, math::Wide};
use cubecl::prelude::*;

/// The runs of a part, each cut into segments of one length.
pub(super) struct Segments {
    pub count: usize,
    pub arg: SegmentMapLaunch,
}

impl Segments {
    pub(super) fn new(piece: &Piece, len: usize) -> Self {
        let per_run = piece.part.run_len.div_ceil(len);
        let count = per_run * piece.part.runs();
        let part = PartMap::arg(&piece.part, piece.lead);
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
    pub run: usize,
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
            run,
            block: event.shifted_right(comptime!(block_values.ilog2())),
            lead,
            end: lead + min(self.len, self.part.run_len - within),
            index: self.first_index + run * self.part.run_len + within,
        }
    }
}
