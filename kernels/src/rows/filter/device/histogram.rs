//! A cube's search for the greatest key from which on some weights meet a quota, a digit at a time.

use super::Search;
use crate::{
    math::Wide,
    rows::class_tree::{FAN, UNROLL_FAN, widths},
};
use cubecl::prelude::*;

/// The sums under one node, and a 0 that also keeps neighbouring units in different banks.
const BLOCK: usize = FAN + 1;
/// The sums that a unit reads before it adds any. More would not fit its registers.
const IN_FLIGHT: usize = 8;

/// The bins, with levels of sums above them as in a [tree](crate::rows::class_tree). All units of the cube must make each
/// call together, except those that add to a bin.
#[derive(CubeType)]
pub(in crate::rows) struct Histogram {
    /// All the low words, and then all the high ones. Once they are added up, each includes the later ones of its block.
    sums: Shared<[Atomic<u32>]>,
    /// The least and the greatest key that the search may still end at, and what is left of the quota.
    state: Shared<[u32]>,
    #[cube(comptime)]
    search: Search,
}

/// The keys that one histogram counts.
#[derive(CubeType)]
pub(in crate::rows) struct Digit {
    pub least: u32,
    pub greatest: u32,
    shift: u32,
    /// If not, the search is over.
    pub open: bool,
}

#[cube]
impl Digit {
    pub(in crate::rows) fn holds(&self, key: u32) -> bool {
        key >= self.least && key <= self.greatest
    }

    pub(in crate::rows) fn bin(&self, key: u32) -> u32 {
        (key - self.least) >> self.shift
    }
}

impl Search {
    fn levels(self) -> usize {
        widths(1 << self.digit_bits).len()
    }

    /// The blocks below a level. The total is a level of its own.
    fn blocks_below(self, level: usize) -> usize {
        widths(1 << self.digit_bits)[..level].iter().map(|width| width.div_ceil(FAN)).sum()
    }

    pub(super) fn sums(self) -> usize {
        self.blocks_below(self.levels()) * BLOCK + 1
    }
}

#[cube]
impl Histogram {
    pub(in crate::rows) fn new(#[comptime] search: Search) -> Histogram {
        Histogram {
            sums: Shared::<[Atomic<u32>]>::new_slice(comptime!(2 * search.sums())),
            state: Shared::<[u32]>::new_slice(4usize),
            search,
        }
    }

    pub(in crate::rows) fn start(&mut self, least: u32, greatest: u32) {
        sync_cube();
        if UNIT_POS == 0 {
            self.state[0] = least;
            self.state[1] = max(least, greatest);
        }
    }

    /// Empties the bins for the next digit. It is open if the keys that are left differ by `2^(bits - 1)` or more.
    pub(in crate::rows) fn next_digit(&mut self, #[comptime] bits: u32) -> Digit {
        let search = comptime!(self.search);
        sync_cube();
        let (least, greatest) = (self.state[0], self.state[1]);
        let left = 32 - u32::leading_zeros(greatest - least);
        let open = left >= bits;
        if open {
            #[unroll(search.units > 1)]
            for turn in 0..comptime!((2 * search.sums()).div_ceil(search.units)) {
                let word = turn * search.units + UNIT_POS as usize;
                if word < comptime!(2 * search.sums()) {
                    self.sums[word].store(0u32);
                }
            }
        }
        sync_cube();
        Digit { least, greatest, shift: max(left, search.digit_bits) - search.digit_bits, open }
    }

    pub(super) fn count(&mut self, bin: u32) {
        self.sums[place(bin as usize)].fetch_add(1u32);
    }

    pub(in crate::rows) fn add(&mut self, bin: u32, weight: Wide) {
        let at = place(bin as usize);
        let carried = weight.plus(Wide::new(self.sums[at].fetch_add(weight.low), 0u32)).high;
        if carried != 0 {
            self.sums[comptime!(self.search.sums()) + at].fetch_add(carried);
        }
    }

    fn load(&self, at: usize) -> Wide {
        Wide::new(self.sums[at].load(), self.sums[comptime!(self.search.sums()) + at].load())
    }

    fn store(&mut self, at: usize, sum: Wide) {
        self.sums[at].store(sum.low);
        self.sums[comptime!(self.search.sums()) + at].store(sum.high);
    }

    /// Fills the levels above the bins, and gives the total if the digit is open.
    pub(in crate::rows) fn add_up(&mut self, digit: &Digit) -> Wide {
        let search = comptime!(self.search);
        let mut first = 0usize;
        let mut blocks = comptime!(search.blocks_below(1)).runtime();
        sync_cube();
        for _ in 0..comptime!(search.levels()).runtime() {
            let wanted = select(digit.open, blocks, 0usize);
            for block in range_stepped(UNIT_POS as usize, wanted, search.units) {
                let start = (first + block) * BLOCK;
                let mut sum = Wide::new(0u32, 0u32);
                #[unroll(UNROLL_FAN)]
                for turn in 1..=comptime!(FAN / IN_FLIGHT) {
                    let last = start + FAN - 1 - (turn - 1) * IN_FLIGHT;
                    let mut words = Array::<u32>::new(2 * IN_FLIGHT);
                    #[unroll]
                    for step in 0..IN_FLIGHT {
                        let own = self.load(last - step);
                        words[2 * step] = own.low;
                        words[2 * step + 1] = own.high;
                    }
                    #[unroll]
                    for step in 0..IN_FLIGHT {
                        sum = sum.plus(Wide::new(words[2 * step], words[2 * step + 1]));
                        self.store(last - step, sum);
                    }
                }
                self.store((first + blocks) * BLOCK + place(block), sum);
            }
            first += blocks;
            blocks = (blocks - 1) / FAN + 1;
            sync_cube();
        }
        self.load(comptime!(search.sums() - 1).runtime())
    }

    /// Goes on with the bin at which the sums, from the top down, meet the quota. It takes `quota` only for the `first`
    /// digit. The search ends if the sums fall short, or if they are `counts` and it takes a whole bin.
    pub(in crate::rows) fn narrow(
        &mut self,
        digit: &Digit,
        first: bool,
        quota: Wide,
        #[comptime] counts: bool,
    ) {
        let search = comptime!(self.search);
        if digit.open && UNIT_POS == 0 {
            let mut left = Wide::new(
                select(first, quota.low, self.state[2]),
                select(first, quota.high, self.state[3]),
            );
            let mut bin = 0usize;
            let mut goes_on = true;
            #[unroll]
            for step in 1..=comptime!(search.levels()) {
                let start = (comptime!(search.blocks_below(search.levels() - step)) + bin) * BLOCK;
                let mut at = start;
                #[unroll]
                for half in 1..=comptime!(FAN.ilog2()) {
                    let further = at + comptime!(FAN >> half);
                    at = select(is_less(self.load(further), left), at, further);
                }
                let (from_here, after) = (self.load(at), self.load(at + 1));
                goes_on = !counts.runtime() || from_here.low > left.low;
                left.high -= after.high + (left.low < after.low) as u32;
                left.low -= after.low;
                bin = bin * FAN + at - start;
            }
            let met = !is_less(self.load(comptime!(search.sums() - 1).runtime()), quota) || !first;
            let least = digit.least + select(met, (bin as u32) << digit.shift, 0u32);
            let span = min((1u32 << digit.shift) - 1, digit.greatest - least);
            self.state[0] = least;
            self.state[1] = least + select(met && goes_on, span, 0u32);
            self.state[2] = left.low;
            self.state[3] = left.high;
        }
    }

    /// A key that no other lies between and the one that was searched for.
    pub(in crate::rows) fn found(&self) -> u32 {
        sync_cube();
        self.state[0]
    }
}

/// Of a level's sum, from the level's start.
#[cube]
fn place(number: usize) -> usize {
    number + number / FAN
}

#[cube]
fn is_less(a: Wide, b: Wide) -> bool {
    a.high < b.high || (a.high == b.high && a.low < b.low)
}
