//! Chains on a device. One launch for each model sums up its positions, and a last one decides.

use super::*;
use crate::{
    launch::whole_buffer,
    rows::{
        MAX_FILTERED_CLASSES,
        class_tree::{BLOCK_FLOATS, FAN, UNROLL_FAN},
        entries::{DeviceEntries, DeviceSetting},
        filter::{ABOVE_ALL, Candidates, Filters, Histogram, Search, Sieve, entry_of},
        keys::Keys,
    },
};
use cubecl::{
    server::Handle,
    std::tensor::layout::linear::{LinearView, linear_view},
};

/// A position's summary is its [`Chances`] as this many floats, and then the nodes of its [`Sieve`].
const CHANCES: usize = 5;

#[cube]
fn summary_floats(classes: usize) -> usize {
    CHANCES + ((classes - 1) / (FAN * FAN) + 1) * BLOCK_FLOATS
}

pub(super) fn summary_bytes(entries: &Entries) -> u64 {
    (entries.rows as u64)
        .saturating_mul((summary_floats(entries.classes) * size_of::<f32>()) as u64)
}

/// # Safety
///
/// As for [`Routine::launch`].
pub(super) unsafe fn launch(drafts: &Drafts, client: &Client, layout: &Layout, buffers: &Buffers) {
    let (Drafts { target, drafter, len }, rows) = (*drafts, layout.part.events());
    let addresses = buffers.address_type(rows * (len + 1) * target.classes.max(summary_floats(1)));
    let summarised = |entries: &Entries, buffers: &Buffers, wanted: usize| {
        let summaries = client.empty(summary_bytes(entries) as usize);
        let search = Search::new(client, buffers, entries, |classes| Some(summary_floats(classes)));
        let (cubes, dim) = search.grid(client, entries.rows);
        // SAFETY: a cube touches only its own row and summary, and every unit reaches every barrier.
        unsafe {
            summarise::launch_unchecked(
                client,
                cubes,
                dim,
                addresses,
                entries.width(client, buffers),
                entries.arg(buffers),
                entries.temperature.arg(buffers),
                Filters::arg(buffers, entries),
                whole_buffer(&summaries, size_of::<f32>()),
                wanted,
                search,
                buffers.input_storage(0).elem(),
            );
        }
        summaries
    };
    let theirs = &buffers.reading_from(drafter.map_or(0, |_| target.inputs()));
    let search = Search::new(client, buffers, &target, |_| None);
    let (cubes, dim) = search.grid(client, rows);
    // SAFETY: a draft is checked before it is a class, and a cube writes only its own chain.
    unsafe {
        decide::launch_unchecked(
            client,
            cubes,
            dim,
            addresses,
            target.width(client, buffers),
            target.width(client, theirs),
            Model::arg(
                &target,
                buffers,
                &summarised(&target, buffers, summary_floats(target.classes)),
            ),
            drafter
                .map(|drafter| Model::arg(&drafter, theirs, &summarised(&drafter, theirs, CHANCES)))
                .into(),
            ChainsLaunch::new(
                linear_view(buffers.inputs[buffers.inputs.len() - 1].clone()),
                Keys::args(client, layout, buffers)(),
                rows,
                len,
            ),
            whole_buffer(&buffers.output, layout.storage.size()),
            search,
            [buffers.input_storage(0), theirs.input_storage(0), layout.storage].map(|x| x.elem()),
        );
    }
}

/// A cube takes a position, and writes at least the first `wanted` floats of its summary.
#[cube(launch_unchecked, address_type = "dynamic")]
fn summarise<I: Numeric, N: Size>(
    entries: &DeviceEntries<I, N>,
    temperatures: &DeviceSetting,
    filters: &Filters,
    summaries: &mut [f32],
    wanted: usize,
    #[comptime] search: Search,
    #[define(I)] _entry: ElemType,
) {
    let (row, at) = (CUBE_POS, CUBE_POS * summary_floats(entries.classes));
    if row >= entries.rows {
        terminate!();
    }
    let temperature = temperatures.of_row(row);
    if comptime!(search.shared_nodes.is_some()) {
        let mut shared = Shared::<[f32]>::new_slice(comptime!(search.shared_nodes.unwrap_or(0)));
        write_summary::<I, N>(entries, temperature, filters, &mut shared, 0usize, search);
        sync_cube();
        for place in range_stepped(UNIT_POS as usize, wanted, search.units) {
            summaries[at + place] = shared[place];
        }
    } else {
        write_summary::<I, N>(entries, temperature, filters, summaries, at, search);
    }
}

#[cube]
fn write_summary<I: Numeric, N: Size>(
    entries: &DeviceEntries<I, N>,
    setting: f32,
    filters: &Filters,
    summaries: &mut [f32],
    at: usize,
    #[comptime] search: Search,
) {
    let first_peak = Shared::<[Atomic<u32>]>::new_slice(1usize);
    if UNIT_POS == 0 {
        first_peak[0].store(u32::MAX);
    }
    let mut sieve = Sieve::new(CUBE_POS, at + CHANCES, search);
    let (kept, total) =
        if comptime!(filters.top_k.is_some() || filters.top_p.is_some() || filters.min_p.is_some())
        {
            let kept = sieve.apply::<I, N>(entries, summaries, setting, filters);
            let total = sieve.weigh::<I, N>(entries, &*summaries, &kept, setting);
            (kept, total)
        } else {
            sieve.keep_all::<I, N>(entries, summaries, setting)
        };
    let temperature = Temperature::new(setting).or_greedy(kept.greedy);
    let groups = select(temperature.greedy, entries.groups(), 0usize);
    for group in range_stepped(UNIT_POS as usize, groups, search.units) {
        if rank(summaries[sieve.place(group)]) == rank(kept.peak) {
            let ranks = entries.ranks(CUBE_POS, group);
            let mut first = 0usize;
            #[unroll(UNROLL_FAN)]
            for step in 1..=FAN {
                first = select(ranks[FAN - step] == rank(kept.peak), FAN - step, first);
            }
            first_peak[0].fetch_min((group * FAN + first) as u32);
        }
    }
    sync_cube();
    if UNIT_POS == 0 {
        let valid = kept.floor != ABOVE_ALL && temperature.valid;
        summaries[at] = entry_of(kept.floor);
        summaries[at + 1] = kept.peak;
        summaries[at + 2] = setting;
        summaries[at + 3] =
            select(temperature.greedy, first_peak[0].load() as i32, NO_CLASS) as f32;
        summaries[at + 4] = total_of(total, valid, temperature.greedy);
    }
}

/// The target or the drafter.
#[derive(CubeType, CubeLaunch)]
struct Model<I: Numeric, N: Size> {
    entries: DeviceEntries<I, N>,
    summaries: Box<[f32]>,
}

impl<I: Numeric, N: Size> Model<I, N> {
    fn arg(entries: &Entries, buffers: &Buffers, summaries: &Handle) -> ModelLaunch<I, N> {
        ModelLaunch::new(entries.arg(buffers), whole_buffer(summaries, size_of::<f32>()))
    }
}

#[cube]
impl<I: Numeric, N: Size> Model<I, N> {
    fn summary(&self, row: usize) -> usize {
        row % self.entries.rows * summary_floats(self.entries.classes)
    }

    fn chances(&self, row: usize) -> Chances {
        let at = self.summary(row);
        Chances {
            floor: rank(self.summaries[at]),
            peak: self.summaries[at + 1],
            temperature: Temperature::new(self.summaries[at + 2]),
            certain: self.summaries[at + 3] as i32,
            total: self.summaries[at + 4],
        }
    }

    /// A class's weight, and the total.
    fn share(&self, row: usize, class: usize) -> (f32, f32) {
        let (chances, entry) =
            (self.chances(row), self.entries.one(row % self.entries.rows, class));
        (chances.weight(class, entry, comptime!(self.entries.logits)), chances.total)
    }

    fn weights(&self, row: usize, chances: Chances, group: usize) -> Array<f32> {
        let mut values = self.entries.group::<f32>(row % self.entries.rows, group);
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            let logits = comptime!(self.entries.logits);
            values[child] = chances.weight(group * FAN + child, values[child], logits);
        }
        values
    }
}

#[derive(CubeType, CubeLaunch)]
struct Chains<O: Int> {
    drafts: LinearView<'static, O>,
    keys: Keys,
    rows: usize,
    len: usize,
}

#[cube]
impl<O: Int> Chains<O> {
    /// It is [`NO_CLASS`] where the chain ends.
    fn draft(&self, row: usize, position: usize, classes: usize) -> i32 {
        let at = row * self.len + min(position, self.len - 1);
        let draft = Wide::from_signed::<O>(self.drafts.read_unchecked(at));
        let is_class = position < self.len && draft.high == 0 && draft.low < classes as u32;
        select(is_class, draft.low as i32, NO_CLASS)
    }
}

/// [`Model::share`] of a drafter, which without a model is certain of its `draft`.
#[cube]
fn share<I: Numeric, N: Size>(
    drafter: &ComptimeOption<Model<I, N>>,
    row: usize,
    class: usize,
    draft: i32,
) -> (f32, f32) {
    #[comptime]
    match drafter {
        ComptimeOption::Some(drafter) => drafter.share(row, class),
        ComptimeOption::None => (select(class as i32 == draft, 1.0f32, 0.0f32), 1.0f32.runtime()),
    }
}

/// A cube takes a chain.
#[cube(launch_unchecked, address_type = "dynamic")]
fn decide<I: Numeric, N: Size, J: Numeric, M: Size, O: Int>(
    target: &Model<I, N>,
    drafter: &ComptimeOption<Model<J, M>>,
    chains: &Chains<O>,
    output: &mut [O],
    #[comptime] search: Search,
    #[define(I, J, O)] _types: [ElemType; 3],
) {
    let (row, unit, len) = (CUBE_POS, UNIT_POS as usize, chains.len);
    if row >= chains.rows {
        terminate!();
    }
    let (key, classes) = (chains.keys.of(row), target.entries.classes);
    let refused = Shared::<[Atomic<u32>]>::new_slice(1usize);
    if unit == 0 {
        refused[0].store(len as u32);
    }
    sync_cube();
    for position in range_stepped(unit, len, search.units) {
        let draft = chains.draft(row, position, classes);
        let class = max(draft, 0) as usize;
        let theirs = share::<J, M>(drafter, row * len + position, class, draft);
        let own = target.share(row * (len + 1) + position, class);
        if draft == NO_CLASS || !is_kept(key, position, own, theirs) {
            refused[0].fetch_min(position as u32);
        }
    }
    sync_cube();

    let last = refused[0].load() as usize;
    let (own_row, their_row) = (row * (len + 1) + last, row * len + min(last, len - 1));
    let (own, draft) = (target.chances(own_row), chains.draft(row, last, classes));
    #[comptime]
    let theirs = match drafter {
        ComptimeOption::Some(drafter) => drafter.chances(their_row),
        ComptimeOption::None => Chances::of_class(draft),
    };
    let valid = own.total > 0.0 && (draft == NO_CLASS || theirs.total > 0.0);
    let scale = select(valid && draft != NO_CLASS, own.total / theirs.total, 0.0f32);

    let mut histogram = Histogram::new(search);
    let mut candidates = Candidates::new(search);
    let peaks = (own_row % target.entries.rows, target.summary(own_row) + CHANCES);
    candidates.gather::<I, N>(&target.entries, &target.summaries, peaks, own.floor, valid);
    histogram.start(0u32, select(valid, classes as u32 - 1, 0u32));
    for number in 0..comptime!(search.digits(MAX_FILTERED_CLASSES.ilog2())).runtime() {
        let digit = histogram.next_digit(1u32);
        for item in range_stepped(unit, select(digit.open, candidates.len(), 0usize), search.units)
        {
            let class = candidates.classes[item];
            if digit.holds(class) {
                let entry = entry_of(candidates.ranks[item]);
                let weight = own.weight(class as usize, entry, comptime!(target.entries.logits));
                let (taken, _total) = share::<J, M>(drafter, their_row, class as usize, draft);
                histogram.add(digit.bin(class), residual(weight, taken, scale));
            }
        }
        let reads = digit.open && !candidates.are_gathered();
        let end = select(reads, digit.greatest as usize / FAN + 1, 0usize);
        for group in range_stepped(digit.least as usize / FAN + unit, end, search.units) {
            let weights = target.weights(own_row, own, group);
            #[comptime]
            let taken = match drafter {
                ComptimeOption::Some(drafter) => drafter.weights(their_row, theirs, group),
                ComptimeOption::None => target.weights(own_row, theirs, group),
            };
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                let class = (group * FAN + child) as u32;
                if digit.holds(class) {
                    histogram.add(digit.bin(class), residual(weights[child], taken[child], scale));
                }
            }
        }
        let total = histogram.add_up(&digit);
        histogram.narrow(&digit, number == 0, quota(key, total), false);
    }
    let drawn = select(valid, histogram.found() as i32, NO_CLASS);
    for position in range_stepped(unit, len + 1, search.units) {
        let kept = chains.draft(row, position, classes);
        let class = select(position < last, kept, select(position == last, drawn, NO_CLASS));
        output[row * (len + 1) + position] = O::cast_from(class);
    }
}
