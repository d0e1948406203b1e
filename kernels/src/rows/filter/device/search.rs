//! The shape of a cube's work on its row.

use crate::{
    launch::{Buffers, Storage, cpu_cores},
    rows::{class_tree::FAN, entries::Entries},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

/// From this many classes on, reading them costs more than clearing and searching many bins.
const LONG_ROW: usize = 1 << 13;
const DIGIT_BITS: std::ops::RangeInclusive<u32> = 8..=12;
/// Shared memory for all but the sums, the lists, the weights and the nodes.
const OTHER_WORDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::rows) struct Search {
    pub units: usize,
    pub(super) digit_bits: u32,
    /// Two entries of their type differ in a rank's bit of this number, from 1, or in a higher one.
    pub(super) least_bit: u32,
    /// Given if the row's nodes lie in shared memory, which is several times faster for a cube.
    pub shared_nodes: Option<usize>,
}

impl Search {
    /// `nodes` gives the floats for a row of some length, if no later kernel needs those.
    pub(in crate::rows) fn new(
        client: &Client,
        buffers: &Buffers,
        entries: &Entries,
        nodes: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        let (hardware, is_long) = (&client.properties().hardware, entries.classes >= LONG_ROW);
        let most_units = hardware.max_units_per_cube.min(hardware.max_cube_dim.0).min(1024);
        let units = if is_long { most_units as usize } else { 64 };
        let least = Self {
            // A CPU's barriers cost more than its other cores would save.
            units: if cpu_cores(client).is_some() { 1 } else { units },
            digit_bits: *DIGIT_BITS.start(),
            least_bit: match buffers.input_storage(0) {
                Storage::BF16 => 17,
                Storage::F16 => 14,
                _ => 1,
            },
            // A power of two picks few kernels.
            shared_nodes: nodes(entries.classes.next_power_of_two().max(LONG_ROW / 8)),
        };
        let fits = |search: &Self| {
            let words = 2 * search.sums()
                + 3 * search.listed()
                + search.weights()
                + search.shared_nodes.unwrap_or(0);
            (words + OTHER_WORDS) * size_of::<u32>() <= hardware.max_shared_memory_size
        };
        let widest = |search: Self| {
            let all = DIGIT_BITS.rev().filter(|&bits| is_long || bits == least.digit_bits);
            all.map(|digit_bits| Self { digit_bits, ..search }).find(fits)
        };
        let unshared = Self { shared_nodes: None, ..least };
        widest(least).or_else(|| widest(unshared)).unwrap_or(unshared)
    }

    pub(in crate::rows) fn grid(self, client: &Client, rows: usize) -> (CubeCount, CubeDim) {
        let dim = CubeDim::new_1d(self.units as u32);
        (calculate_cube_count_elemwise(client, rows * self.units, dim), dim)
    }

    /// The nodes that are weighed side by side.
    pub(in crate::rows) fn weights(self) -> usize {
        self.units.max(FAN)
    }

    /// The most candidates.
    pub(super) fn listed(self) -> usize {
        1 << self.digit_bits
    }

    /// Those of keys that have this many bits.
    pub(in crate::rows) fn digits(self, bits: u32) -> u32 {
        bits.div_ceil(self.digit_bits)
    }
}

/// A barrier after which the cube's units see each other's nodes. The CPU runtime has none for storage, and needs none.
#[cube]
pub(in crate::rows) fn sync_nodes(#[comptime] search: Search) {
    if comptime!(search.shared_nodes.is_some() || search.units == 1) {
        sync_cube();
    } else {
        sync_storage();
    }
}
