//! The rows' floors on a device. A cube takes a row, and reads it once for each digit.

use super::*;
use crate::{
    layout::{address_type, cpu_cores, whole_buffer},
    routine::Buffers,
};
use cubecl::{
    calculate_cube_count_elemwise,
    server::Handle,
    std::tensor::layout::linear::{LinearView, linear_view},
};

/// Entries that a unit loads before it looks at any, so that the loads overlap.
const IN_FLIGHT: usize = 16;
/// Bins that one unit adds up, so that the search need not visit them all.
const GROUP: usize = 32;
/// From this many classes on, reading them costs more than clearing and searching many bins.
const LONG_ROW: usize = 1 << 13;

/// The shape of a cube's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Search {
    units: usize,
    digit_bits: u32,
    logits: bool,
}

impl Search {
    fn new(client: &Client, classes: usize, logits: bool) -> Self {
        let hardware = &client.properties().hardware;
        let most_units =
            hardware.max_units_per_cube.min(hardware.max_cube_dim.0).min(1024) as usize;
        let widest = if hardware.max_shared_memory_size > 20 << 10 { 11 } else { 10 };
        let (units, digit_bits) = if classes >= LONG_ROW { (most_units, widest) } else { (64, 8) };
        // A CPU's barriers cost more than its other cores would save.
        Self { units: if cpu_cores(client).is_some() { 1 } else { units }, digit_bits, logits }
    }

    fn bins(self) -> usize {
        1 << self.digit_bits
    }
}

/// A [`Setting`] on the device.
#[derive(CubeType, CubeLaunch)]
struct RowValue<T: Numeric> {
    each: ComptimeOption<LinearView<'static, T>>,
    shared: f32,
}

#[cube]
impl<T: Numeric> RowValue<T> {
    fn of(&self, row: usize) -> f32 {
        #[comptime]
        match &self.each {
            ComptimeOption::Some(each) => f32::cast_from(each.read_unchecked(row)),
            ComptimeOption::None => self.shared,
        }
    }
}

#[derive(CubeType, CubeLaunch)]
struct Rows<I: Numeric> {
    entries: LinearView<'static, I>,
    count: usize,
    classes: usize,
    temperature: RowValue<f32>,
    top_k: ComptimeOption<RowValue<f32>>,
    top_p: ComptimeOption<RowValue<f32>>,
    min_p: ComptimeOption<RowValue<f32>>,
}

impl Filter {
    /// A floor for each of `rows` rows. `temperature` takes input 1, and the settings the last inputs.
    ///
    /// # Safety
    ///
    /// The first input must hold `classes` entries a row, and those of the settings one `f32`.
    pub(in crate::rows) unsafe fn launch(
        self,
        client: &Client,
        buffers: &Buffers,
        [rows, classes]: [usize; 2],
        logits: bool,
        temperature: Setting,
    ) -> Handle {
        let value = |setting, inputs: &mut &[TensorBinding]| match setting {
            Setting::Off => None,
            Setting::Shared(value) => Some(RowValueLaunch::new(None.into(), value)),
            Setting::EachRow => Some(RowValueLaunch::new(
                inputs.split_off_first().cloned().map(linear_view).into(),
                0.0,
            )),
        };
        let temperature =
            value(temperature, &mut &buffers.inputs[1..]).expect("a row has a temperature");
        let mut inputs = &buffers.inputs[buffers.inputs.len() - self.inputs()..];
        let [top_k, top_p, min_p] =
            self.settings().map(|setting| value(setting, &mut inputs).into());
        let entries = linear_view(buffers.inputs[0].clone());
        let (floors, search) =
            (client.empty(rows * size_of::<u32>()), Search::new(client, classes, logits));
        let dim = CubeDim::new_1d(search.units as u32);
        // SAFETY: a cube reads only its own row, and a digit is below the number of bins. Every unit of a
        // cube reaches every barrier.
        unsafe {
            find_floors::launch_unchecked(
                client,
                calculate_cube_count_elemwise(client, rows * search.units, dim),
                dim,
                address_type(rows * classes),
                RowsLaunch::new(entries, rows, classes, temperature, top_k, top_p, min_p),
                whole_buffer(&floors, size_of::<u32>()),
                search,
                buffers.input_storage(0).elem(),
            );
        }
        floors
    }
}

#[cube]
impl<I: Numeric> Rows<I> {
    /// Loads this unit's entries from class `first` on. Those past the end get rank 0, which no floor keeps.
    fn load_ranks(&self, first: usize, ranks: &mut [u32], #[comptime] units: usize) {
        let start = CUBE_POS * self.classes + first;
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

/// What a cube shares. Each sum is two words, low first.
#[derive(CubeType)]
struct Tally {
    /// All the low words, and then all the high ones.
    bins: Shared<[Atomic<u32>]>,
    groups: Shared<[u32]>,
    /// The digits found so far, in their place.
    found: Shared<[u32]>,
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
    let mut tally = Tally {
        bins: Shared::<[Atomic<u32>]>::new_slice(comptime!(2 * search.bins())),
        groups: Shared::<[u32]>::new_slice(comptime!(2 * search.bins() / GROUP)),
        found: Shared::<[u32]>::new_slice(1usize),
    };
    let temperature = rows.temperature.of(row);
    let heat = Heat::new(temperature);
    let mut peak = 0.0f32;
    if comptime!(rows.top_p.is_some() || rows.min_p.is_some()) {
        peak = find_peak::<I>(rows, &mut tally, search);
    }
    let mut floor = comptime!(least_rank(search.logits)).runtime();
    let mut valid = true;
    #[comptime]
    if let ComptimeOption::Some(top_k) = &rows.top_k {
        let k = top_k.of(row);
        valid = k >= 1.0;
        floor = cut::<I>(rows, &mut tally, floor, (k, peak, heat), search, true);
    }
    #[comptime]
    if let ComptimeOption::Some(top_p) = &rows.top_p {
        let p = top_p.of(row);
        valid = valid && is_share(p);
        let raised = cut::<I>(rows, &mut tally, floor, (p, peak, heat), search, false);
        floor = select(p < 1.0, raised, floor);
    }
    #[comptime]
    if let ComptimeOption::Some(min_p) = &rows.min_p {
        let p = min_p.of(row);
        valid = valid && is_share(p);
        floor = max(floor, min_p_floor(peak, temperature, p, search.logits));
    }
    if UNIT_POS == 0 {
        floors[row] = select(valid, floor, ABOVE_ALL);
    }
}

#[cube]
fn find_peak<I: Numeric>(rows: &Rows<I>, tally: &mut Tally, #[comptime] search: Search) -> f32 {
    if UNIT_POS == 0 {
        tally.bins[0].store(0u32);
    }
    sync_cube();
    let mut ranks = Array::<u32>::new(IN_FLIGHT);
    let mut top = 0u32;
    for first in range_stepped(UNIT_POS as usize, rows.classes, comptime!(IN_FLIGHT * search.units))
    {
        rows.load_ranks(first, ranks.as_mut_slice(), search.units);
        #[unroll]
        for step in 0..IN_FLIGHT {
            top = max(top, ranks[step]);
        }
    }
    tally.bins[0].fetch_max(top);
    sync_cube();
    let peak = tally.bins[0].load();
    sync_cube();
    entry_of(peak)
}

/// The floor of top-k if `counting`, and else of top-p. `given` is that setting, the peak and the heat.
#[cube]
fn cut<I: Numeric>(
    rows: &Rows<I>,
    tally: &mut Tally,
    floor: u32,
    given: (f32, f32, Heat),
    #[comptime] search: Search,
    #[comptime] counting: bool,
) -> u32 {
    let (setting, peak, heat) = given;
    let bins = comptime!(search.bins());
    let unit = UNIT_POS as usize;
    let mut ranks = Array::<u32>::new(IN_FLIGHT);
    let mut found = 0u32;
    let mut open_bits = 32u32;
    // Only unit 0 keeps this.
    let mut left = Wide::new(0u32, 0u32);
    for _ in 0..comptime!(32u32.div_ceil(search.digit_bits)).runtime() {
        for bin in range_stepped(unit, 2 * bins, search.units) {
            tally.bins[bin].store(0u32);
        }
        sync_cube();
        let shift = max(open_bits, search.digit_bits) - search.digit_bits;
        let (least, greatest) = (max(found, floor), found | (u32::MAX >> (32 - open_bits)));
        for first in range_stepped(unit, rows.classes, comptime!(IN_FLIGHT * search.units)) {
            rows.load_ranks(first, ranks.as_mut_slice(), search.units);
            #[unroll]
            for step in 0..IN_FLIGHT {
                let rank = ranks[step];
                if rank >= least && rank <= greatest {
                    let bin = ((rank - found) >> shift) as usize;
                    if counting {
                        tally.bins[bin].fetch_add(1u32);
                    } else {
                        tally.add(
                            bin,
                            relative_weight(entry_of(rank), peak, heat, search.logits),
                            bins,
                        );
                    }
                }
            }
        }
        sync_cube();
        for group in range_stepped(unit, bins / GROUP, search.units) {
            tally.sum_group(group, bins);
        }
        sync_cube();
        if unit == 0 {
            if open_bits == 32 {
                let total = tally.total(bins);
                let k = bounded::<f32>(setting, 1.0f32, MAX_FILTERED_CLASSES as f32) as u32;
                left = if counting {
                    Wide::new(min(k, total.low), 0u32)
                } else {
                    quota(total, setting)
                };
            }
            tally.found[0] = found | (tally.heavy_digit(&mut left, bins) << shift);
        }
        sync_cube();
        found = tally.found[0];
        open_bits = shift;
    }
    max(found, floor)
}

#[cube]
impl Tally {
    /// Adds `weight * 2^39`, rounded down.
    fn add(&mut self, bin: usize, weight: f32, #[comptime] bins: usize) {
        let scaled = weight * 128.0;
        let high = scaled as u32;
        let low = ((scaled - high as f32) * constant::<f32>(2f64.powi(32))) as u32;
        let carried =
            Wide::new(low, high).plus(Wide::new(self.bins[bin].fetch_add(low), 0u32)).high;
        if carried != 0 {
            self.bins[bins + bin].fetch_add(carried);
        }
    }

    fn bin(&self, bin: usize, #[comptime] bins: usize) -> Wide {
        Wide::new(self.bins[bin].load(), self.bins[bins + bin].load())
    }

    fn group(&self, group: usize) -> Wide {
        Wide::new(self.groups[2 * group], self.groups[2 * group + 1])
    }

    fn sum_group(&mut self, group: usize, #[comptime] bins: usize) {
        let mut sum = Wide::new(0u32, 0u32);
        for step in 0..GROUP {
            // Each unit starts at another bank.
            sum = sum.plus(self.bin(group * GROUP + (group + step) % GROUP, bins));
        }
        self.groups[2 * group] = sum.low;
        self.groups[2 * group + 1] = sum.high;
    }

    fn total(&self, #[comptime] bins: usize) -> Wide {
        let mut total = Wide::new(0u32, 0u32);
        for group in 0..bins / GROUP {
            total = total.plus(self.group(group));
        }
        total
    }

    /// The bin at which the sums, from the top down, reach `left`. Those above it are taken off `left`.
    fn heavy_digit(&self, left: &mut Wide, #[comptime] bins: usize) -> u32 {
        let mut group = comptime!(bins / GROUP - 1).runtime();
        while group > 0 && falls_short(self.group(group), &*left) {
            take_off(self.group(group), left);
            group -= 1;
        }
        let mut bin = group * GROUP + GROUP - 1;
        while bin > group * GROUP && falls_short(self.bin(bin, bins), &*left) {
            take_off(self.bin(bin, bins), left);
            bin -= 1;
        }
        bin as u32
    }
}

#[cube]
fn falls_short(sum: Wide, left: &Wide) -> bool {
    sum.high < left.high || (sum.high == left.high && sum.low < left.low)
}

#[cube]
fn take_off(sum: Wide, left: &mut Wide) {
    left.high -= sum.high + (left.low < sum.low) as u32;
    left.low -= sum.low;
}
