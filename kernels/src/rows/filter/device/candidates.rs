//! The few entries of a row that reach some rank, in shared memory.

use super::Search;
use crate::rows::{
    class_tree::{FAN, UNROLL_FAN, node_place},
    entries::DeviceEntries,
    filter::rank,
};
use cubecl::prelude::*;

/// The peaks that a unit looks at before it lists any.
const PEAKS_TOGETHER: usize = 8;

/// A group's candidates are neighbours, in the order of their classes. The groups are in any order.
#[derive(CubeType)]
pub(in crate::rows) struct Candidates {
    pub ranks: Shared<[u32]>,
    pub classes: Shared<[u32]>,
    groups: Shared<[u32]>,
    /// Those of the candidates and of their groups. Either may be more than the lists hold.
    counts: Shared<[Atomic<u32>]>,
    #[cube(comptime)]
    search: Search,
}

#[cube]
impl Candidates {
    /// All units must call it together.
    pub(in crate::rows) fn new(#[comptime] search: Search) -> Candidates {
        let (counts, len) =
            (Shared::<[Atomic<u32>]>::new_slice(2usize), comptime!(search.listed()));
        if UNIT_POS == 0 {
            counts[0].store(u32::MAX);
        }
        sync_cube();
        Candidates {
            ranks: Shared::<[u32]>::new_slice(len),
            classes: Shared::<[u32]>::new_slice(len),
            groups: Shared::<[u32]>::new_slice(len),
            counts,
            search,
        }
    }

    /// If not, callers must read the row.
    pub(in crate::rows) fn are_gathered(&self) -> bool {
        self.counts[0].load() <= comptime!(self.search.listed() as u32)
    }

    /// It is 0 unless they are gathered.
    pub(in crate::rows) fn len(&self) -> usize {
        select(self.are_gathered(), self.counts[0].load() as usize, 0usize)
    }

    /// If `wanted`, gathers the entries that reach `least`, unless they are too many or some are gathered already. `peaks`
    /// is the row, and where its groups' peaks start among `nodes`. All units must call it together.
    pub(in crate::rows) fn gather<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &[f32],
        peaks: (usize, usize),
        least: u32,
        wanted: bool,
    ) {
        let (units, most) = (comptime!(self.search.units), comptime!(self.search.listed()));
        let (unit, gathers) = (UNIT_POS as usize, wanted && !self.are_gathered());
        let groups = select(gathers, entries.groups(), 0usize);
        sync_cube();
        if gathers && unit == 0 {
            self.counts[0].store(0u32);
            self.counts[1].store(0u32);
        }
        sync_cube();
        for first in range_stepped(unit, groups, comptime!(PEAKS_TOGETHER * units)) {
            let mut chosen = 0u32;
            #[unroll]
            for turn in 0..PEAKS_TOGETHER {
                let group = first + turn * units;
                let peak = rank(nodes[peaks.1 + node_place(min(group, groups - 1))]);
                chosen |= select(group < groups && peak >= least, comptime!(1u32 << turn), 0u32);
            }
            let mut at = self.counts[1].fetch_add(u32::count_ones(chosen)) as usize;
            #[unroll]
            for turn in 0..PEAKS_TOGETHER {
                if chosen & comptime!(1u32 << turn) != 0 {
                    self.groups[at % most] = (first + turn * units) as u32;
                    at += 1;
                }
            }
        }
        sync_cube();
        let listed = select(gathers, self.counts[1].load() as usize, 0usize);
        if listed > most && unit == 0 {
            self.counts[0].store(u32::MAX);
        }
        for item in range_stepped(unit, select(listed > most, 0usize, listed), units) {
            let group = self.groups[item] as usize;
            let ranks = entries.ranks(peaks.0, group);
            let mut count = 0u32;
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                count += (ranks[child] >= least) as u32;
            }
            let mut at = self.counts[0].fetch_add(count) as usize;
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                if ranks[child] >= least {
                    self.ranks[at % most] = ranks[child];
                    self.classes[at % most] = (group * FAN + child) as u32;
                    at += 1;
                }
            }
        }
        sync_cube();
    }
}
