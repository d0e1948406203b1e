//! The rows' floors on a device. A cube takes a row, and reads it once for each digit.
//!
//! Top-p's first digit weighs every entry. Where few rows would leave a GPU idle, a kernel before does that
//! in slices.

mod histogram;

use super::*;
use crate::{
    launch::{Buffers, address_type, cpu_cores, whole_buffer},
    rows::entries::{DeviceSetting, Entries},
};
use cubecl::{
    calculate_cube_count_elemwise,
    server::Handle,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use histogram::{Digit, Histogram};

/// Entries that a unit loads before it looks at any, so that the loads overlap.
const IN_FLIGHT: usize = 16;
/// Bins that one unit adds up, so that the search need not visit them all.
const GROUP: usize = 32;
/// From this many classes on, reading them costs more than clearing and searching many bins.
const LONG_ROW: usize = 1 << 13;
const SLICES: usize = 8;
/// Beyond this many rows, their slices would no longer run side by side.
const FEW_ROWS: usize = 16;

/// The shape of a cube's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Search {
    units: usize,
    digit_bits: u32,
    logits: bool,
    sliced: bool,
}

impl Search {
    fn new(client: &Client, entries: &Entries) -> Self {
        let Entries { rows, classes, logits, filters: [top_k, top_p, _], .. } = *entries;
        let hardware = &client.properties().hardware;
        let most_units =
            hardware.max_units_per_cube.min(hardware.max_cube_dim.0).min(1024) as usize;
        let widest = if hardware.max_shared_memory_size > 20 << 10 { 11 } else { 10 };
        let (units, digit_bits) = if classes >= LONG_ROW { (most_units, widest) } else { (64, 8) };
        // A CPU's barriers cost more than its other cores would save.
        let units = if cpu_cores(client).is_some() { 1 } else { units };
        let weighs_all = top_k.is_none() && top_p.is_some();
        let sliced = weighs_all && units > 1 && rows <= FEW_ROWS && classes > IN_FLIGHT * units;
        Self { units, digit_bits, logits, sliced }
    }

    /// What a slice leaves behind the floors: its bins' two words, and the row's peak.
    fn slice_words(self) -> usize {
        2 * self.bins() + 1
    }

    fn bins(self) -> usize {
        1 << self.digit_bits
    }
}

#[derive(CubeType, CubeLaunch)]
struct Rows<I: Numeric> {
    entries: LinearView<'static, I>,
    count: usize,
    classes: usize,
    temperature: DeviceSetting,
    top_k: ComptimeOption<DeviceSetting>,
    top_p: ComptimeOption<DeviceSetting>,
    min_p: ComptimeOption<DeviceSetting>,
}

impl<I: Numeric> Rows<I> {
    fn arg(buffers: &Buffers, entries: &Entries) -> RowsLaunch<I> {
        let Entries { rows, classes, temperature, filters, .. } = *entries;
        let [top_k, top_p, min_p] = filters.map(|filter| filter.map(|set| set.arg(buffers)).into());
        let entries = linear_view(buffers.inputs[0].clone());
        RowsLaunch::new(entries, rows, classes, temperature.arg(buffers), top_k, top_p, min_p)
    }
}

/// If there is a filter: a floor for each row, and then for each a word that is 1 if it is greedy.
///
/// # Safety
///
/// The inputs must be those that `entries` describes.
pub(in crate::rows) unsafe fn launch(
    client: &Client,
    buffers: &Buffers,
    entries: &Entries,
) -> Option<Handle> {
    if !entries.is_filtered() {
        return None;
    }
    let (search, Entries { rows, classes, .. }) = (Search::new(client, entries), *entries);
    let slices = if search.sliced { rows * SLICES } else { 0 };
    let floors = client.empty((2 * rows + slices * search.slice_words()) * size_of::<u32>());
    let dim = CubeDim::new_1d(search.units as u32);
    // SAFETY: a cube reads only its own row, and a digit is below the number of bins. `floors` has room
    // for every slice. Every unit of a cube reaches every barrier.
    unsafe {
        if search.sliced {
            weigh_slices::launch_unchecked(
                client,
                CubeCount::new_1d(slices as u32),
                dim,
                address_type(rows * classes),
                Rows::arg(buffers, entries),
                whole_buffer(&floors, size_of::<u32>()),
                search,
                buffers.input_storage(0).elem(),
            );
        }
        find_floors::launch_unchecked(
            client,
            calculate_cube_count_elemwise(client, rows * search.units, dim),
            dim,
            address_type(rows * classes),
            Rows::arg(buffers, entries),
            whole_buffer(&floors, size_of::<u32>()),
            search,
            buffers.input_storage(0).elem(),
        );
    }
    Some(floors)
}

#[cube]
impl<I: Numeric> Rows<I> {
    /// Where a row's slices lie, behind the floors.
    fn slices_of(&self, row: usize, #[comptime] search: Search) -> usize {
        2 * self.count + row * comptime!(SLICES * search.slice_words())
    }

    /// Loads this unit's entries from class `first` on. Those past the end get rank 0, which no floor keeps.
    fn load_ranks(&self, row: usize, first: usize, ranks: &mut [u32], #[comptime] units: usize) {
        let start = row * self.classes + first;
        if first + comptime!((IN_FLIGHT - 1) * units) < self.classes {
            #[unroll]
            for step in 0..IN_FLIGHT {
                ranks[step] =
                    rank(f32::cast_from(self.entries.read_unchecked(start + step * units)));
            }
        } else {
            #[unroll]
            for step in 0..IN_FLIGHT {
                let inside = first + step * units < self.classes;
                let entry =
                    self.entries.read_unchecked(select(inside, start + step * units, start));
                ranks[step] = select(inside, rank(f32::cast_from(entry)), 0u32);
            }
        }
    }
}

/// The histograms of top-p's first digit. A cube takes a slice.
#[cube(launch_unchecked, address_type = "dynamic")]
fn weigh_slices<I: Numeric>(
    rows: &Rows<I>,
    floors: &mut [u32],
    #[comptime] search: Search,
    #[define(I)] _entry: ElemType,
) {
    let (row, slice, unit) = (CUBE_POS / SLICES, CUBE_POS % SLICES, UNIT_POS as usize);
    let words = comptime!(2 * search.bins());
    let mut histogram = Histogram::new(search);
    let peak = find_peak::<I>(rows, row, &mut histogram, search);
    histogram.clear(search);
    let digit = Digit {
        found: 0u32,
        shift: comptime!(32 - search.digit_bits).runtime(),
        least: comptime!(least_rank(search.logits)).runtime(),
        greatest: u32::MAX.runtime(),
    };
    let scale = (peak, Temperature::new(rows.temperature.of_row(row)));
    histogram.fill::<I>(rows, (row, slice, SLICES.runtime()), &digit, scale, search, false);
    sync_cube();
    let start = rows.slices_of(row, search) + slice * comptime!(search.slice_words());
    for word in range_stepped(unit, words, search.units) {
        floors[start + word] = histogram.bins[word].load();
    }
    if unit == 0 {
        floors[start + words] = to_bits(peak);
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn find_floors<I: Numeric>(
    rows: &Rows<I>,
    floors: &mut [u32],
    #[comptime] search: Search,
    #[define(I)] _entry: ElemType,
) {
    let row = CUBE_POS;
    if row >= rows.count {
        terminate!();
    }
    let mut histogram = Histogram::new(search);
    let temperature = Temperature::new(rows.temperature.of_row(row));
    let mut peak = 0.0f32;
    if comptime!(search.sliced) {
        peak = from_bits(floors[rows.slices_of(row, search) + comptime!(2 * search.bins())]);
    } else if comptime!(rows.top_p.is_some() || rows.min_p.is_some()) {
        peak = find_peak::<I>(rows, row, &mut histogram, search);
    }
    let mut floor = comptime!(least_rank(search.logits)).runtime();
    let mut valid = true;
    let mut greedy = false;
    #[comptime]
    if let ComptimeOption::Some(top_k) = &rows.top_k {
        let k = top_k.of_row(row);
        greedy = k == 1.0;
        floor =
            cut::<I>(rows, &*floors, &mut histogram, floor, (k, peak, temperature), search, true);
    }
    #[comptime]
    if let ComptimeOption::Some(top_p) = &rows.top_p {
        let p = top_p.of_row(row);
        valid = is_share(p);
        greedy = greedy || p == 0.0;
        let raised =
            cut::<I>(rows, &*floors, &mut histogram, floor, (p, peak, temperature), search, false);
        floor = select(p < 1.0, raised, floor);
    }
    #[comptime]
    if let ComptimeOption::Some(min_p) = &rows.min_p {
        let p = min_p.of_row(row);
        valid = valid && is_share(p);
        floor = max(floor, min_p_floor(peak, rows.temperature.of_row(row), p, search.logits));
    }
    if UNIT_POS == 0 {
        floors[row] = select(valid, floor, ABOVE_ALL);
        floors[rows.count + row] = greedy as u32;
    }
}

#[cube]
fn find_peak<I: Numeric>(
    rows: &Rows<I>,
    row: usize,
    histogram: &mut Histogram,
    #[comptime] search: Search,
) -> f32 {
    if UNIT_POS == 0 {
        histogram.bins[0].store(0u32);
    }
    sync_cube();
    let mut ranks = Array::<u32>::new(IN_FLIGHT);
    let mut top = 0u32;
    for first in range_stepped(UNIT_POS as usize, rows.classes, comptime!(IN_FLIGHT * search.units))
    {
        rows.load_ranks(row, first, ranks.as_mut_slice(), search.units);
        #[unroll]
        for step in 0..IN_FLIGHT {
            top = max(top, ranks[step]);
        }
    }
    histogram.bins[0].fetch_max(top);
    sync_cube();
    let peak = histogram.bins[0].load();
    sync_cube();
    entry_of(peak)
}

/// The floor of top-k if `counting`, and else of top-p. `given` is that setting, the peak and the temperature.
#[cube]
fn cut<I: Numeric>(
    rows: &Rows<I>,
    floors: &[u32],
    histogram: &mut Histogram,
    floor: u32,
    given: (f32, f32, Temperature),
    #[comptime] search: Search,
    #[comptime] counting: bool,
) -> u32 {
    let (setting, peak, temperature) = given;
    let bins = comptime!(search.bins());
    let (row, unit) = (CUBE_POS, UNIT_POS as usize);
    let mut found = 0u32;
    let mut open_bits = 32u32;
    let mut undecided = true;
    // Only unit 0 keeps this.
    let mut left = Wide::new(0u32, 0u32);
    for _ in 0..comptime!(32u32.div_ceil(search.digit_bits)).runtime() {
        histogram.clear(search);
        let shift = max(open_bits, search.digit_bits) - search.digit_bits;
        let mut weighed = false;
        if comptime!(search.sliced) {
            weighed = open_bits == 32;
            if weighed {
                histogram.add_slices(floors, rows.slices_of(row, search), search);
            }
        }
        if undecided && !weighed {
            let digit = Digit {
                found,
                shift,
                least: max(found, floor),
                greatest: found | (u32::MAX >> (32 - open_bits)),
            };
            histogram.fill::<I>(
                rows,
                (row, 0usize, 1usize),
                &digit,
                (peak, temperature),
                search,
                counting,
            );
        }
        sync_cube();
        for group in range_stepped(unit, bins / GROUP, search.units) {
            histogram.sum_group(group, bins);
        }
        sync_cube();
        if undecided && unit == 0 {
            if open_bits == 32 {
                let total = histogram.total(bins);
                left = if counting {
                    Wide::new(min(kept_count(setting), total.low), 0u32)
                } else {
                    quota(total, setting)
                };
            }
            let digit = histogram.heavy_digit(&mut left, bins);
            histogram.found[0] = found | (digit << shift);
            if counting {
                // If top-k takes the whole bin, the row need not be read again.
                let in_bin = histogram.bin(digit as usize, bins).low;
                histogram.found[1] = (in_bin == 0 || in_bin > left.low) as u32;
            }
        }
        sync_cube();
        found = histogram.found[0];
        if counting {
            undecided = histogram.found[1] != 0;
        }
        open_bits = shift;
    }
    max(found, floor)
}
