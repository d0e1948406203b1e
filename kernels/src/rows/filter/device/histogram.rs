//! A cube's histogram of one digit, and the search in it.

use super::*;

/// What a cube shares. Each sum is two words, low first.
#[derive(CubeType)]
pub(super) struct Histogram {
    /// All the low words, and then all the high ones.
    pub(super) bins: Shared<[Atomic<u32>]>,
    groups: Shared<[u32]>,
    /// The digits found so far, in their place, and whether the later ones can still change what is kept.
    pub(super) found: Shared<[u32]>,
}

/// The ranks that one histogram counts, and how they fall into its bins.
#[derive(CubeType)]
pub(super) struct Digit {
    pub(super) found: u32,
    pub(super) shift: u32,
    pub(super) least: u32,
    pub(super) greatest: u32,
}

#[cube]
impl Histogram {
    pub(super) fn new(#[comptime] search: Search) -> Histogram {
        Histogram {
            bins: Shared::<[Atomic<u32>]>::new_slice(comptime!(2 * search.bins())),
            groups: Shared::<[u32]>::new_slice(comptime!(2 * search.bins() / GROUP)),
            found: Shared::<[u32]>::new_slice(2usize),
        }
    }

    pub(super) fn clear(&mut self, #[comptime] search: Search) {
        for word in range_stepped(UNIT_POS as usize, comptime!(2 * search.bins()), search.units) {
            self.bins[word].store(0u32);
        }
        sync_cube();
    }

    /// Counts or weighs the entries of `part`, which is a row, a slice, and the number of slices.
    pub(super) fn fill<I: Numeric>(
        &mut self,
        rows: &Rows<I>,
        part: (usize, usize, usize),
        digit: &Digit,
        scale: (f32, Temperature),
        #[comptime] search: Search,
        #[comptime] counting: bool,
    ) {
        let (row, slice, slices) = part;
        let (peak, temperature) = scale;
        let tile = comptime!(IN_FLIGHT * search.units);
        let mut ranks = Array::<u32>::new(IN_FLIGHT);
        for first in range_stepped(slice * tile + UNIT_POS as usize, rows.classes, slices * tile) {
            rows.load_ranks(row, first, ranks.as_mut_slice(), search.units);
            #[unroll]
            for step in 0..IN_FLIGHT {
                let rank = ranks[step];
                if rank >= digit.least && rank <= digit.greatest {
                    let bin = ((rank - digit.found) >> digit.shift) as usize;
                    if counting {
                        self.bins[bin].fetch_add(1u32);
                    } else {
                        let weight =
                            relative_weight(entry_of(rank), peak, temperature, search.logits);
                        self.add(bin, weight, comptime!(search.bins()));
                    }
                }
            }
        }
    }

    /// Takes the sum of the histograms that lie from `start` on.
    pub(super) fn add_slices(&mut self, slices: &[u32], start: usize, #[comptime] search: Search) {
        let bins = comptime!(search.bins());
        for bin in range_stepped(UNIT_POS as usize, bins, search.units) {
            let mut sum = Wide::new(0u32, 0u32);
            #[unroll]
            for slice in 0..SLICES {
                let low = start + comptime!(slice * search.slice_words()) + bin;
                sum = sum.plus(Wide::new(slices[low], slices[low + bins]));
            }
            self.bins[bin].store(sum.low);
            self.bins[bins + bin].store(sum.high);
        }
    }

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

    pub(super) fn bin(&self, bin: usize, #[comptime] bins: usize) -> Wide {
        Wide::new(self.bins[bin].load(), self.bins[bins + bin].load())
    }

    fn group(&self, group: usize) -> Wide {
        Wide::new(self.groups[2 * group], self.groups[2 * group + 1])
    }

    pub(super) fn sum_group(&mut self, group: usize, #[comptime] bins: usize) {
        let mut sum = Wide::new(0u32, 0u32);
        #[unroll]
        for step in 0..GROUP {
            // Each unit starts at another bank.
            sum = sum.plus(self.bin(group * GROUP + (group + step) % GROUP, bins));
        }
        self.groups[2 * group] = sum.low;
        self.groups[2 * group + 1] = sum.high;
    }

    pub(super) fn total(&self, #[comptime] bins: usize) -> Wide {
        let mut total = Wide::new(0u32, 0u32);
        for group in 0..bins / GROUP {
            total = total.plus(self.group(group));
        }
        total
    }

    /// The bin at which the sums, from the top down, reach `left`. Those above it are taken off `left`.
    pub(super) fn heavy_digit(&self, left: &mut Wide, #[comptime] bins: usize) -> u32 {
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
