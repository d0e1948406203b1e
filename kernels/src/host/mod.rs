//! Element-wise draws in plain Rust.
//!
//! Work goes a tile at a time through three loops (engine, sampler, store) that the compiler
//! vectorises for each instruction set. The processor's own set is chosen at run time.

mod storage;

pub(crate) use storage::{load, store};

use crate::{
    draw::{Alignment, Draw, HostInput, block_values},
    engines::{BLOCK_WORDS, Block, TILE_WORDS, Words},
    samplers::{Inputs, Sampler},
};
use bytemuck::Zeroable;
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// Elements in one thread's task: long enough to pay for waking it.
const TASK_VALUES: usize = 1 << 15;
/// The most values that a tile makes.
pub(crate) const TILE_VALUES: usize = 2 * TILE_WORDS;

/// Runs `work`, which must be `#[inline(always)]`, compiled for this processor.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

pub(crate) fn fill<S: Sampler>(
    sampler: &S,
    draw: &Draw,
    inputs: &[HostInput<'_>],
    output: &mut [MaybeUninit<u8>],
) {
    let size = draw.storage.size();
    assert_eq!(output.len(), draw.part.events() * size);
    let alignment = Alignment::of::<S>(draw.position);
    let tasks = output.par_chunks_mut(TASK_VALUES * size).enumerate();
    tasks.for_each(|(task, mut output)| {
        let mut tiles = Tiles::new(sampler, alignment);
        let mut index = task * TASK_VALUES;
        while !output.is_empty() {
            let len = (draw.part.run_len - index % draw.part.run_len).min(output.len() / size);
            tiles.run(draw.part.locate(index), len, inputs, index, |values| {
                let target = output.split_off_mut(..values.len() * size);
                store(values, draw.storage, target.expect("a run fits its task"));
            });
            index += len;
        }
    });
}

/// The buffers that one thread draws through.
pub(crate) struct Tiles<'a, S: Sampler> {
    sampler: &'a S,
    alignment: Alignment,
    /// A block longer than a tile, for groups that straddle its end.
    words: [u32; TILE_WORDS + BLOCK_WORDS],
    inputs: [[S::Value; TILE_VALUES]; 2],
    values: [S::Value; TILE_VALUES],
}

impl<'a, S: Sampler> Tiles<'a, S> {
    const GROUPS: usize = TILE_WORDS / S::WORDS;

    pub(crate) fn new(sampler: &'a S, alignment: Alignment) -> Self {
        Self {
            sampler,
            alignment,
            words: [0; _],
            inputs: [[S::Value::zeroed(); _]; _],
            values: [S::Value::zeroed(); _],
        }
    }

    /// Hands `sink` the `len` elements from `event` on, a tile at a time. Their entries in
    /// `inputs` start at `input_index`.
    pub(crate) fn run(
        &mut self,
        event: u64,
        len: usize,
        inputs: &[HostInput<'_>],
        input_index: usize,
        mut sink: impl FnMut(&[S::Value]),
    ) {
        let per_block = block_values::<S>();
        let first = u128::from(event) + self.alignment.lead as u128;
        let block = (first / per_block as u128) as u64;
        let mut reader = self.alignment.words.skipped(block);
        let mut lead = (first % per_block as u128) as usize;
        let mut done = 0;
        while done < len {
            let end = (lead + len - done).min(Self::GROUPS * S::VALUES);
            read_words(&mut reader, end.div_ceil(per_block), self.alignment.phase, &mut self.words);
            for (input, tile) in inputs.iter().zip(&mut self.inputs) {
                load(input, input_index + done, &mut tile[lead..end]);
            }
            self.sample(end.div_ceil(S::VALUES));
            sink(&self.values[lead..end]);
            done += end - lead;
            lead = 0;
        }
    }

    fn sample(&mut self, groups: usize) {
        vectorised(
            #[inline(always)]
            || {
                // A copy, so that the compiler sees that stores cannot change the parameters.
                let sampler = *self.sampler;
                for group in 0..groups.min(Self::GROUPS) {
                    let words = Block::load(&self.words, group * S::WORDS, S::WORDS);
                    for lane in 0..S::VALUES {
                        let at = group * S::VALUES + lane;
                        let inputs =
                            Inputs { first: self.inputs[0][at], second: self.inputs[1][at] };
                        self.values[at] = S::sample(&sampler, words, inputs, lane);
                    }
                }
            },
        );
    }
}

/// Puts at least `blocks` blocks, displaced by `phase` words, at the start of `words`.
fn read_words(
    reader: &mut Words,
    blocks: usize,
    phase: usize,
    words: &mut [u32; TILE_WORDS + BLOCK_WORDS],
) {
    let mut filled = blocks * BLOCK_WORDS;
    if filled > TILE_WORDS / 4 {
        reader.fill_tile(words);
        filled = TILE_WORDS;
    } else {
        for block in 0..blocks {
            reader.next_block().store(words, block * BLOCK_WORDS);
        }
    }
    if phase != 0 {
        let mut ahead = *reader;
        ahead.next_block().store(words, filled);
        words.copy_within(phase.., 0);
    }
}
