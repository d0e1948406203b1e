//! The grid in plain Rust, a tile of threads at a time.

use super::{Pattern, Threads};
use crate::{
    elementwise::Batch,
    engines::{BLOCK_WORDS, Block, TILE_WORDS, philox4x32},
    launch::{Layout, store},
    math::{Wide, vectorised},
    samplers::{SamplerArg, block_values},
};
use rayon::prelude::*;
use std::mem::MaybeUninit;

pub(super) fn run<S: SamplerArg>(
    grid: &Threads<S>,
    layout: &Layout,
    output: &mut [MaybeUninit<u8>],
) {
    let (len, size) = (layout.part.events(), layout.storage.size());
    assert_eq!(output.len(), len * size);
    let Pattern { rows, run, blocks } = grid.pattern;
    let (row_bytes, tile_threads) =
        (grid.threads(len) * run * size, TILE_WORDS / BLOCK_WORDS / blocks);
    let (seed, first_block) =
        (layout.position.seed.into(), layout.position.offset / BLOCK_WORDS as u64);

    output.par_chunks_mut(rows * row_bytes).enumerate().for_each(|(turn, output)| {
        let (mut batch, mut gathered) = (Batch::<S>::new(), Vec::new());
        let tiles = output.len().min(row_bytes).div_ceil(tile_threads * run * size);
        let mut rows: Vec<_> = output
            .chunks_mut(row_bytes)
            .map(|row| row.chunks_mut(tile_threads * run * size))
            .collect();
        for tile in 0..tiles {
            for block in 0..blocks {
                let number = Wide::from(first_block + (turn * blocks + block) as u64);
                let words = batch.words[..TILE_WORDS].chunks_exact_mut(blocks * BLOCK_WORDS);
                let mut drawn = [[0; BLOCK_WORDS]; TILE_WORDS / BLOCK_WORDS];
                read_threads(seed, number, tile * tile_threads, &mut drawn[..tile_threads]);
                for (words, drawn) in words.zip(drawn) {
                    words[block * BLOCK_WORDS..][..BLOCK_WORDS].copy_from_slice(&drawn);
                }
            }
            batch.sample(&grid.sampler, TILE_WORDS / S::WORDS);
            for (row, target) in rows.iter_mut().map_while(Iterator::next).enumerate() {
                let place = |at: usize| {
                    (at >> run.ilog2()) * blocks * block_values::<S>() + row + (at & (run - 1))
                };
                gathered.clear();
                gathered.extend((0..target.len() / size).map(|at| batch.values[place(at)]));
                store(&gathered, layout.storage, target);
            }
        }
    });
}

/// Block `number` of each thread from `first` on.
fn read_threads(seed: Wide, number: Wide, first: usize, blocks: &mut [[u32; BLOCK_WORDS]]) {
    vectorised(
        #[inline(always)]
        || {
            for (at, block) in blocks.iter_mut().enumerate() {
                let thread = first.wrapping_add(at) as u32;
                *block = philox4x32(Block::new(number.low, number.high, thread, 0), seed).into();
            }
        },
    );
}
