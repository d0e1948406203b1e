//! Joe and Kuo's direction numbers (2008), from the `sobol` crate.

use crate::cache::{Cache, Tables};
use sobol::{Sobol, params::JoeKuoD6};
use std::{
    fmt,
    sync::{Arc, LazyLock},
};

pub const MAX_DIMENSIONS: usize = 21_201;
const BITS: usize = u64::BITS as usize;
/// Numbers of dimensions whose tables are kept.
const KEPT: usize = 8;

pub(super) struct Directions {
    pub dimensions: usize,
    /// The coarse digits and the fine ones. Each has a row of zeros, and then one for each bit of the code.
    pub words: [Vec<u32>; 2],
    pub tables: Tables,
}

impl Directions {
    pub(super) fn of(dimensions: usize) -> Arc<Self> {
        static MADE: LazyLock<Cache<usize, Arc<Directions>>> = LazyLock::new(|| Cache::new(KEPT));
        MADE.get(dimensions, || Arc::new(Self::new(dimensions)))
    }

    fn new(dimensions: usize) -> Self {
        // A shorter list is the start of the longer ones, and quicker to unpack.
        let polynomials = match dimensions {
            ..=100 => JoeKuoD6::minimal(),
            101..=1000 => JoeKuoD6::standard(),
            _ => JoeKuoD6::extended(),
        };
        let numbers = &Sobol::<u64>::init_direction_vals::<u32>(dimensions, BITS, &polynomials);
        let words = [32, 0].map(|shift: u32| {
            let row = |bit: usize| {
                numbers.iter().map(move |all| ((all[bit] >> shift) as u32).reverse_bits())
            };
            std::iter::repeat_n(0, dimensions).chain((0..BITS).flat_map(row)).collect()
        });
        Self { dimensions, words, tables: Tables::default() }
    }

    pub(super) fn bytes(&self) -> u64 {
        size_of_val(&self.words[0][..]) as u64
    }

    /// Flips a point's `digits` of one word, as this bit of its code does.
    #[inline(always)]
    pub(super) fn flip(&self, word: usize, bit: u32, digits: &mut [u32]) {
        let row = &self.words[word][(bit as usize + 1) * self.dimensions..];
        digits.iter_mut().zip(row).for_each(|(digits, direction)| *digits ^= direction);
    }
}

impl fmt::Debug for Directions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Directions({})", self.dimensions)
    }
}
