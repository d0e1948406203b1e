//! A row's floor on a device, where a cube takes a row.
//!
//! One pass over the row finds the peak of each [group](DeviceEntries). The peaks alone give a bound under the floor, and
//! the search then looks only at the [`Candidates`] that reach it.

mod candidates;
mod histogram;
mod search;

pub(in crate::rows) use {
    candidates::Candidates,
    histogram::Histogram,
    search::{Search, sync_nodes},
};

use super::*;
use crate::{
    launch::{Buffers, PLANE_UNITS},
    rows::{
        class_tree::node_place,
        entries::{DeviceEntries, DeviceSetting, Entries},
    },
};
use histogram::Digit;

/// The least weight of a peak that gives a bound. The lowest bins from here on hold no whole weight.
const LIGHTEST: f32 = 1.0 / (1u64 << 56) as f32;
/// Top-k orders the peaks by their weights at this temperature, whose bins reach 77 logits down.
const COUNTING_TEMPERATURE: f32 = 2.0;

#[derive(CubeType, CubeLaunch)]
pub(in crate::rows) struct Filters {
    pub top_k: ComptimeOption<DeviceSetting>,
    pub top_p: ComptimeOption<DeviceSetting>,
    pub min_p: ComptimeOption<DeviceSetting>,
}

impl Filters {
    pub(in crate::rows) fn arg(buffers: &Buffers, entries: &Entries) -> FiltersLaunch {
        let [top_k, top_p, min_p] =
            entries.filters.map(|filter| filter.map(|set| set.arg(buffers)).into());
        FiltersLaunch::new(top_k, top_p, min_p)
    }
}

/// What the filters leave of a row.
#[derive(CubeType)]
pub(in crate::rows) struct Kept {
    /// [`ABOVE_ALL`] if the row gives no class.
    pub floor: u32,
    pub peak: f32,
    pub greedy: bool,
}

/// A cube's view of its row. All units must make each call together, except to get a place.
///
/// It works in the row's nodes of level 1, where it leaves each group's greatest entry in place of a peak.
#[derive(CubeType)]
pub(in crate::rows) struct Sieve {
    histogram: Histogram,
    pub candidates: Candidates,
    /// The least and the greatest of the groups' [`ends`].
    ends: Shared<[Atomic<u32>]>,
    row: usize,
    first_node: usize,
    #[cube(comptime)]
    search: Search,
}

#[cube]
impl Sieve {
    pub(in crate::rows) fn new(row: usize, first_node: usize, #[comptime] search: Search) -> Sieve {
        let ends = Shared::<[Atomic<u32>]>::new_slice(2usize);
        if UNIT_POS == 0 {
            ends[0].store(u32::MAX);
            ends[1].store(0u32);
        }
        let (histogram, candidates) = (Histogram::new(search), Candidates::new(search));
        Sieve { histogram, candidates, ends, row, first_node, search }
    }

    pub(in crate::rows) fn place(&self, group: usize) -> usize {
        self.first_node + node_place(group)
    }

    /// Afterwards, any candidates include all that is kept.
    pub(in crate::rows) fn apply<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &mut [f32],
        temperature: f32,
        filters: &Filters,
    ) -> Kept {
        let logits = comptime!(entries.logits);
        let (k, p) = (of_row(&filters.top_k, self.row, 0.0), of_row(&filters.top_p, self.row, 1.0));
        let min_p = of_row(&filters.min_p, self.row, 0.0);
        let counts = comptime!(filters.top_k.is_some()).runtime() && limits(k, entries.classes);
        let weighs_all = comptime!(filters.top_p.is_some()).runtime() && p < 1.0 && !counts;

        let (least, top) = self.scan::<I, N>(entries, nodes, temperature, weighs_all);
        let valid = gives_class(least, top, logits) && is_share(p) && is_share(min_p);
        let mut floor = select(valid, comptime!(least_rank(logits)), ABOVE_ALL);
        let (peak, nodes) = (entry_of(top), &*nodes);
        if comptime!(filters.top_k.is_some()) {
            let scale = (peak, COUNTING_TEMPERATURE.runtime());
            let (bound, _total) = self.bound::<I, N>(entries, nodes, counts, k, scale, true);
            let keys = (max(floor, bound), select(counts, top, 0u32));
            floor = self.cut::<I, N>(entries, nodes, keys, (k, Wide::new(0u32, 0u32)), scale, true);
        }
        if comptime!(filters.top_p.is_some()) {
            let scale = (peak, temperature);
            let (bound, total) = self.bound::<I, N>(entries, nodes, weighs_all, p, scale, false);
            let least =
                select(p < 1.0, max(bound, weighing_floor(peak, temperature, logits)), 0u32);
            let keys = (max(floor, least), select(p < 1.0, top, 0u32));
            floor = self.cut::<I, N>(entries, nodes, keys, (p, total), scale, false);
        }
        if comptime!(filters.min_p.is_some()) {
            floor = max(floor, min_p_floor(peak, temperature, min_p, logits));
        }
        self.candidates.gather::<I, N>(entries, nodes, (self.row, self.first_node), floor, true);
        Kept { floor, peak, greedy: k == 1.0 || p == 0.0 }
    }

    /// [`apply`](Self::apply) without a filter, with the row's whole weight.
    pub(in crate::rows) fn keep_all<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &mut [f32],
        temperature: f32,
    ) -> (Kept, Wide) {
        let logits = comptime!(entries.logits);
        let (least, top) = self.scan::<I, N>(entries, nodes, temperature, true);
        let floor =
            select(gives_class(least, top, logits), comptime!(least_rank(logits)), ABOVE_ALL);
        let scale = (entry_of(top), temperature);
        let (_bound, total) = self.bound::<I, N>(entries, &*nodes, true, 0.0f32, scale, false);
        (Kept { floor, peak: entry_of(top), greedy: false }, total)
    }

    /// Writes each group's peak, and if `weighs` its [`lesser_weight`]. Gives the row's [`ends`].
    fn scan<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &mut [f32],
        temperature: f32,
        weighs: bool,
    ) -> (u32, u32) {
        let (search, groups) = (comptime!(self.search), entries.groups());
        let (logits, temperature) = (comptime!(entries.logits), Temperature::new(temperature));
        // Two groups at a time keep enough reads in flight.
        let together = comptime!(if search.units > 64 { 2usize } else { 1 });
        let mut least = u32::MAX.runtime();
        let mut top = 0u32;
        for first in range_stepped(UNIT_POS as usize, groups, comptime!(together * search.units)) {
            let mut read = Sequence::<Array<f32>>::new();
            #[unroll]
            for turn in 0..together {
                read.push(
                    entries.group::<f32>(self.row, min(first + turn * search.units, groups - 1)),
                );
            }
            #[unroll]
            for turn in 0..together {
                let (group, values) = (first + turn * search.units, read.index_mut(turn));
                let (lowest, peak) = ends(values.as_slice());
                least = min(least, lowest);
                top = max(top, peak);
                if group < groups {
                    nodes[self.place(group)] = entry_of(peak);
                    if weighs {
                        let len = entries.classes - group * FAN;
                        nodes[self.place(group) + 1] = lesser_weight(
                            values.as_mut_slice(),
                            len,
                            entry_of(peak),
                            temperature,
                            logits,
                        );
                    }
                }
            }
        }
        self.ends[0].fetch_min(least);
        self.ends[1].fetch_max(top);
        sync_nodes(search);
        (self.ends[0].load(), self.ends[1].load())
    }

    /// If `wanted`: a rank under the floor, at which the groups' peaks alone meet a `setting`; and the row's total weight,
    /// unless it `counts`. Otherwise both are 0. `scale` is the row's peak and temperature.
    fn bound<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &[f32],
        wanted: bool,
        setting: f32,
        scale: (f32, f32),
        #[comptime] counts: bool,
    ) -> (u32, Wide) {
        let (logits, lightest) =
            (comptime!(entries.logits), comptime!(LIGHTEST.to_bits()).runtime());
        let (peak, temperature) = (scale.0, Temperature::new(scale.1));
        // Weights spread evenly over the bins, which ranks do not.
        self.histogram.start(lightest, select(wanted, comptime!(1.5f32.to_bits()), 0u32));
        let digit = self.histogram.next_digit(1u32);
        if wanted {
            let mut lesser = Wide::new(0u32, 0u32);
            for group in
                range_stepped(UNIT_POS as usize, entries.groups(), comptime!(self.search.units))
            {
                let at = self.place(group);
                let weight = relative_weight(nodes[at], peak, temperature, logits);
                if digit.holds(to_bits(weight)) {
                    self.add(digit.bin(to_bits(weight)), whole_weight(weight), counts);
                }
                if comptime!(!counts) {
                    lesser = lesser.plus(whole_weight(weight * nodes[at + 1]));
                }
            }
            if comptime!(!counts) {
                self.histogram.add(UNIT_POS % PLANE_UNITS as u32, lesser);
            }
        }
        let total = self.histogram.add_up(&digit);
        self.histogram.narrow(&digit, true, quota_of(total, setting, counts), counts);
        let found = self.histogram.found();
        // The margin covers the rounding of the weights.
        let bound = min_p_floor(peak, scale.1, from_bits(found) * 0.999f32, logits);
        let total = Wide::new(select(wanted, total.low, 0u32), select(wanted, total.high, 0u32));
        (select(found > lightest, bound, 0u32), total)
    }

    fn add(&mut self, bin: u32, weight: Wide, #[comptime] counts: bool) {
        if counts {
            self.histogram.count(bin);
        } else {
            self.histogram.add(bin, weight);
        }
    }

    /// The floor among `keys`, from the least to the greatest. `given` is the setting of top-k or top-p, and the total
    /// weight, which is 0 if the keys cover it.
    fn cut<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &[f32],
        keys: (u32, u32),
        given: (f32, Wide),
        scale: (f32, f32),
        #[comptime] counts: bool,
    ) -> u32 {
        let (search, (setting, total)) = (comptime!(self.search), given);
        self.histogram.start(keys.0, keys.1);
        for number in 0..comptime!(search.digits(33 - search.least_bit)).runtime() {
            let digit = self.histogram.next_digit(search.least_bit);
            let peaks = (self.row, self.first_node);
            self.candidates.gather::<I, N>(entries, nodes, peaks, digit.least, digit.open);
            self.fill::<I, N>(entries, nodes, &digit, scale, counts);
            let (sum, known) = (self.histogram.add_up(&digit), (total.low | total.high) != 0);
            let total =
                Wide::new(select(known, total.low, sum.low), select(known, total.high, sum.high));
            self.histogram.narrow(&digit, number == 0, quota_of(total, setting, counts), counts);
        }
        self.histogram.found()
    }

    /// The whole weight of what is kept.
    pub(in crate::rows) fn weigh<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &[f32],
        kept: &Kept,
        temperature: f32,
    ) -> Wide {
        self.histogram.start(kept.floor, rank(kept.peak));
        let digit = self.histogram.next_digit(0u32);
        self.fill::<I, N>(entries, nodes, &digit, (kept.peak, temperature), false);
        self.histogram.add_up(&digit)
    }

    fn fill<I: Numeric, N: Size>(
        &mut self,
        entries: &DeviceEntries<I, N>,
        nodes: &[f32],
        digit: &Digit,
        scale: (f32, f32),
        #[comptime] counts: bool,
    ) {
        let (peak, temperature) = (scale.0, Temperature::new(scale.1));
        let (logits, units) = (comptime!(entries.logits), comptime!(self.search.units));
        let unit = UNIT_POS as usize;
        for item in range_stepped(unit, select(digit.open, self.candidates.len(), 0usize), units) {
            self.take(self.candidates.ranks[item], digit, peak, temperature, logits, counts);
        }
        let reads = digit.open && !self.candidates.are_gathered();
        for group in range_stepped(unit, select(reads, entries.groups(), 0usize), units) {
            if rank(nodes[self.place(group)]) >= digit.least {
                let ranks = entries.ranks(self.row, group);
                #[unroll(UNROLL_FAN)]
                for child in 0..FAN {
                    self.take(ranks[child], digit, peak, temperature, logits, counts);
                }
            }
        }
    }

    fn take(
        &mut self,
        key: u32,
        digit: &Digit,
        peak: f32,
        temperature: Temperature,
        #[comptime] logits: bool,
        #[comptime] counts: bool,
    ) {
        if digit.holds(key) {
            let weight = relative_weight(entry_of(key), peak, temperature, logits);
            self.add(digit.bin(key), whole_weight(weight), counts);
        }
    }
}

/// A group's least rank, or its greatest if no sign is set; and its greatest rank. Ranking each entry would cost twice as much.
#[cube]
fn ends(entries: &[f32]) -> (u32, u32) {
    let mut most_positive = i32::MIN.runtime();
    let mut least_negative = u32::MAX.runtime();
    let mut most_negative = 0u32;
    #[unroll(UNROLL_FAN)]
    for child in 0..FAN {
        most_positive = max(most_positive, i32::reinterpret(entries[child]));
        least_negative = min(least_negative, to_bits(entries[child]));
        most_negative = max(most_negative, to_bits(entries[child]));
    }
    let peak = select(most_positive >= 0, u32::reinterpret(most_positive), least_negative);
    (rank_of_bits(most_negative), rank_of_bits(peak))
}

#[cube]
fn of_row(setting: &ComptimeOption<DeviceSetting>, row: usize, absent: f32) -> f32 {
    #[comptime]
    match setting {
        ComptimeOption::Some(setting) => setting.of_row(row),
        ComptimeOption::None => absent,
    }
}

#[cube]
fn quota_of(total: Wide, setting: f32, #[comptime] counts: bool) -> Wide {
    if counts { Wide::new(kept_count(setting), 0u32) } else { quota(total, setting) }
}
