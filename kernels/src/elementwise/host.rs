//! Element-wise draws in plain Rust.
//!
//! Work goes a tile at a time through three loops (engine, sampler, store) that the compiler
//! vectorises for each instruction set. The processor's own set is chosen at run time.

use super::{Alignment, Batch};
use crate::{
    engines::{BLOCK_WORDS, TILE_WORDS, Words},
    launch::{HostInput, Layout, load, store},
    samplers::{Sampler, block_values},
};
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// Elements in one thread's task: long enough to pay for waking it.
const TASK_VALUES: usize = 1 << 15;

pub(crate) fn fill<S: Sampler>(
    sampler: &S,
    layout: &Layout,
    inputs: &[HostInput<'_>],
    output: &mut [MaybeUninit<u8>],
) {
    let (size, alignment) = (layout.storage.size(), Alignment::of::<S>(layout.position));
    in_tasks(layout, output, &|mut index, mut output| {
        let mut tiles = Tiles::new(sampler, alignment);
        while !output.is_empty() {
            let len = (layout.part.run_len - index % layout.part.run_len).min(output.len() / size);
            let event = tiles.enter(layout, index);
            tiles.run(event, len, inputs, index, |values| {
                let target = output.split_off_mut(..values.len() * size);
                store(values, layout.storage, target.expect("a run fits its task"));
            });
            index += len;
        }
    });
}

type Task<'a> = dyn Fn(usize, &mut [MaybeUninit<u8>]) + Sync + 'a;

/// Gives each task its first element's index and its bytes. Not generic, so that the threads' code is compiled once.
fn in_tasks(layout: &Layout, output: &mut [MaybeUninit<u8>], task: &Task<'_>) {
    let size = layout.storage.size();
    assert_eq!(output.len(), layout.part.events() * size);
    let tasks = output.par_chunks_mut(TASK_VALUES * size).enumerate();
    tasks.for_each(|(number, output)| task(number * TASK_VALUES, output));
}

/// The buffers that one thread draws through.
pub(crate) struct Tiles<'a, S: Sampler> {
    sampler: &'a S,
    alignment: Alignment,
    batch: Batch<S>,
}

impl<'a, S: Sampler> Tiles<'a, S> {
    const GROUPS: usize = TILE_WORDS / S::WORDS;

    pub(crate) fn new(sampler: &'a S, alignment: Alignment) -> Self {
        Self { sampler, alignment, batch: Batch::new() }
    }

    /// Turns to the stream of the part's event `index`, and gives that event's number there.
    pub(crate) fn enter(&mut self, layout: &Layout, index: usize) -> u64 {
        if let Some(keyed) = &layout.keyed {
            let row = (keyed.first_run + index / layout.part.run_len) / keyed.runs_a_key;
            self.alignment.words = self.alignment.words.resumed(&keyed.states, row);
        }
        layout.part.locate(index)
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
            read_words(
                &mut reader,
                end.div_ceil(per_block),
                self.alignment.phase,
                &mut self.batch.words,
            );
            for (input, tile) in inputs.iter().zip(&mut self.batch.inputs) {
                load(input, input_index + done, &mut tile[lead..end]);
            }
            self.sample(end.div_ceil(S::VALUES));
            sink(&self.batch.values[lead..end]);
            done += end - lead;
            lead = 0;
        }
    }

    /// Fills `values` from `event` on, for a sampler that reads no tensor.
    pub(crate) fn fill(&mut self, event: u64, mut values: &mut [S::Value]) {
        self.run(event, values.len(), &[], 0, |drawn| {
            values
                .split_off_mut(..drawn.len())
                .expect("as many as asked for")
                .copy_from_slice(drawn);
        });
    }

    fn sample(&mut self, groups: usize) {
        self.batch.sample(self.sampler, groups);
        if S::REJECTS {
            self.batch.retry(self.sampler, groups);
        }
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
