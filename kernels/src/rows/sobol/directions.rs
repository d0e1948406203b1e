//! Joe and Kuo's direction numbers (2008), from the `sobol` crate.

use crate::launch::{Cache, Tables};
use sobol::{ParamDimension, Sobol, SobolParams, params::JoeKuoD6};
use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

pub const MAX_DIMENSIONS: usize = 21_201;
const BITS: usize = u64::BITS as usize;
/// Ranges of dimensions whose tables are kept.
const KEPT: usize = 8;

#[derive(derive_more::Debug)]
#[debug("Directions({dimensions})")]
pub(super) struct Directions {
    pub first: usize,
    pub dimensions: usize,
    /// The coarse digits and the fine ones. Each has a row of zeros, and then one for each bit of the code.
    pub words: [Vec<u32>; 2],
    pub tables: Tables,
}

impl Directions {
    pub(super) fn of(range: Range<usize>) -> Arc<Self> {
        static MADE: LazyLock<Cache<Range<usize>, Arc<Directions>>> =
            LazyLock::new(|| Cache::new(KEPT));
        MADE.get(range.clone(), || Arc::new(Self::new(range)))
    }

    fn new(range: Range<usize>) -> Self {
        // A shorter list is the start of the longer ones, and quicker to unpack.
        static LISTS: [LazyLock<JoeKuoD6>; 3] = [
            LazyLock::new(JoeKuoD6::minimal),
            LazyLock::new(JoeKuoD6::standard),
            LazyLock::new(JoeKuoD6::extended),
        ];
        let list = &LISTS[usize::from(range.end > 100) + usize::from(range.end > 1000)];
        let (first, dimensions) = (range.start, range.len());
        let later = Later { list, skipped: first.saturating_sub(1) };
        let numbers = Sobol::<u64>::init_direction_vals(range.end - later.skipped, BITS, &later);
        let numbers = &numbers[first - later.skipped..];
        let words = [32, 0].map(|shift: u32| {
            let row = |bit: usize| {
                numbers.iter().map(move |all| ((all[bit] >> shift) as u32).reverse_bits())
            };
            std::iter::repeat_n(0, dimensions).chain((0..BITS).flat_map(row)).collect()
        });
        Self { first, dimensions, words, tables: Tables::default() }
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

/// A list without its first `skipped` polynomials. Dimension 0 has none, and always comes first.
struct Later<'a> {
    list: &'a JoeKuoD6,
    skipped: usize,
}

impl SobolParams<u32> for Later<'_> {
    fn get_dim(&self, number: usize) -> &dyn ParamDimension<u32> {
        self.list.get_dim(number + self.skipped)
    }

    fn max_dims(&self) -> usize {
        self.list.max_dims() - self.skipped
    }
}
