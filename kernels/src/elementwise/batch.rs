//! One tile's groups through a sampler, in a loop that the compiler vectorises.

use crate::{
    engines::{BLOCK_WORDS, Block, TILE_WORDS},
    launch::TILE_VALUES,
    math::vectorised,
    samplers::{Inputs, MAX_INPUTS, MAX_TRIES, Sampler, retry_words},
};
use bytemuck::Zeroable;

/// Each array starts a cache line, so that no vector straddles two.
#[repr(C, align(64))]
pub(crate) struct Batch<S: Sampler> {
    pub inputs: [[S::Value; TILE_VALUES]; MAX_INPUTS],
    pub values: [S::Value; TILE_VALUES],
    /// As wide as a word, so that it does not change the vector width.
    accepted: [u32; TILE_WORDS],
    /// A block longer than a tile, for groups that straddle its end.
    pub words: [u32; TILE_WORDS + BLOCK_WORDS],
    /// Where rejected groups are gathered.
    retries: Option<Box<Self>>,
}

impl<S: Sampler> Batch<S> {
    pub(crate) fn new() -> Self {
        let zero = S::Value::zeroed();
        Self {
            words: [0; _],
            inputs: [[zero; _]; _],
            values: [zero; _],
            accepted: [0; _],
            retries: None,
        }
    }

    pub(crate) fn sample(&mut self, sampler: &S, groups: usize) {
        vectorised(
            #[inline(always)]
            || {
                // A copy shows the compiler that stores cannot change the parameters. A table is too
                // large to copy.
                let copy;
                let sampler = if std::mem::needs_drop::<S>() {
                    sampler
                } else {
                    copy = sampler.clone();
                    &copy
                };
                let groups = 0..groups.min(TILE_WORDS / S::WORDS);
                // This fold is for the compiler. It then loads whole groups, where it would gather some
                // words and end in a scalar loop, and it works on several vectors at once.
                let mut folded = 0;
                for group in groups.clone() {
                    folded ^=
                        (0..S::WORDS).fold(0, |all, at| all ^ self.words[group * S::WORDS + at]);
                    if !S::LOOPS(self.inputs_at(group)) {
                        self.sample_group(sampler, group);
                    }
                }
                std::hint::black_box(folded);
                for group in groups {
                    if S::LOOPS(self.inputs_at(group)) {
                        self.sample_group(sampler, group);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn inputs_at(&self, at: usize) -> Inputs<S::Value> {
        let entry = |input: usize| {
            if input < S::INPUTS { self.inputs[input][at] } else { S::Value::zeroed() }
        };
        Inputs { first: entry(0), second: entry(1), third: entry(2), fourth: entry(3) }
    }

    #[inline(always)]
    fn sample_group(&mut self, sampler: &S, group: usize) {
        let words = Block::load(&self.words, group * S::WORDS, S::WORDS);
        // Not a loop, which the compiler would keep for a long sampler, and then leave the groups out of vectors.
        self.sample_lane(sampler, words, group, 0);
        if const { S::VALUES > 1 } {
            self.sample_lane(sampler, words, group, 1);
        }
    }

    #[inline(always)]
    fn sample_lane(&mut self, sampler: &S, words: Block, group: usize, lane: usize) {
        let at = group * S::VALUES + lane;
        let outcome = S::sample(sampler, words, self.inputs_at(at), lane);
        self.values[at] = outcome.value;
        if S::REJECTS {
            self.accepted[group] = outcome.accepted.into();
        }
    }

    /// The tries of [`draw`](crate::samplers::draw), with the rejected groups packed together so
    /// that they fill vectors too.
    pub(super) fn retry(&mut self, sampler: &S, groups: usize) {
        let mut rejected = [0; TILE_WORDS];
        let mut count = 0;
        for group in 0..groups {
            rejected[count] = group as u8;
            count += usize::from(self.accepted[group] == 0);
        }
        for number in 1..MAX_TRIES {
            if count == 0 {
                return;
            }
            let packed = self.retries.get_or_insert_with(|| Box::new(Self::new()));
            for (slot, group) in
                rejected[..count].iter().map(|&group| usize::from(group)).enumerate()
            {
                let words =
                    retry_words(Block::load(&self.words, group * S::WORDS, S::WORDS), number);
                words.store(&mut packed.words, slot * S::WORDS);
                for input in 0..S::INPUTS {
                    packed.inputs[input][slot] = self.inputs[input][group];
                }
            }
            // Stale slots pad the last vector, which is faster than a scalar tail.
            packed.sample(sampler, count.next_multiple_of(16));
            for slot in 0..std::mem::take(&mut count) {
                self.values[usize::from(rejected[slot])] = packed.values[slot];
                rejected[count] = rejected[slot];
                count += usize::from(packed.accepted[slot] == 0);
            }
        }
    }
}
