//! The grid on a CubeCL device. A unit stands for as many threads as fill one vector.

use super::{Pattern, Threads};
use crate::{
    elementwise::sample_one,
    engines::{BLOCK_WORDS, Block, philox4x32},
    launch::{Buffers, Layout, Share, address_type, stored},
    math::Wide,
    samplers::{Inputs, Sampler, SamplerArg},
};
use cubecl::prelude::*;

/// Turns in one item, which share the set-up of Philox's keys.
const ITEM_TURNS: usize = 4;

#[derive(CubeType, CubeLaunch)]
struct Grid {
    seed: Wide,
    first_block: Wide,
    threads: usize,
    turns: usize,
    len: usize,
}

/// # Safety
///
/// The output must hold the layout's events.
pub(super) unsafe fn launch<S: SamplerArg>(
    grid: &Threads<S>,
    client: &Client,
    layout: &Layout,
    buffers: &Buffers,
) {
    let (len, pattern) = (layout.part.events(), grid.pattern);
    if len == 0 {
        return;
    }
    let widest =
        (16 / layout.storage.size()).min(4).min(client.properties().hardware.max_vector_size);
    let vector_size = if len.is_multiple_of(widest) { widest } else { 1 };
    let threads = grid.threads(len);
    let turn_len = threads * pattern.rows * pattern.run;
    let turns = len.div_ceil(turn_len);
    let items = threads / unit_threads(pattern, vector_size) * turns.div_ceil(ITEM_TURNS);
    let (cubes, dim, share) = Share::launch(client, items);
    let [seed, first_block] = [layout.position.seed, layout.position.offset / BLOCK_WORDS as u64];
    // SAFETY: a vector is stored only if it starts before `len`, which is a multiple of its size.
    unsafe {
        draw_as_threads::launch_unchecked::<S>(
            client,
            cubes,
            dim,
            address_type(turns * turn_len),
            vector_size,
            GridLaunch::new(
                Wide::from(seed).arg(),
                Wide::from(first_block).arg(),
                threads,
                turns,
                len,
            ),
            share,
            grid.sampler.arg(),
            BufferArg::from_raw_parts(buffers.output.clone(), len),
            pattern,
            layout.storage.elem(),
        );
    }
}

fn unit_threads(pattern: Pattern, vector_size: usize) -> usize {
    (vector_size / pattern.run).max(1)
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_as_threads<S: Sampler, O: Numeric, N: Size>(
    grid: &Grid,
    share: &Share,
    sampler: &S,
    output: &mut [Vector<O, N>],
    #[comptime] pattern: Pattern,
    #[define(O)] _stored: ElemType,
) {
    let size = N::value().comptime();
    let members = comptime!(unit_threads(pattern, size));
    let width = grid.threads / members;
    for item in share.start()..share.end() {
        let first_turn = item / width * ITEM_TURNS;
        for turn in first_turn..min(first_turn + ITEM_TURNS, grid.turns) {
            take_turn::<S, O, N>(grid, sampler, output, item % width * members, turn, pattern);
        }
    }
}

#[cube]
fn take_turn<S: Sampler, O: Numeric, N: Size>(
    grid: &Grid,
    sampler: &S,
    output: &mut [Vector<O, N>],
    thread: usize,
    turn: usize,
    #[comptime] pattern: Pattern,
) {
    let size = N::value().comptime();
    let members = comptime!(unit_threads(pattern, size));
    let thread_words = comptime!(pattern.blocks * BLOCK_WORDS);
    let mut words = Array::<u32>::new(comptime!(members * thread_words));
    #[unroll]
    for block in 0..pattern.blocks {
        let number = grid.first_block.plus(Wide::from_index(turn * pattern.blocks + block));
        #[unroll]
        for member in 0..members {
            let counter = Block::new(number.low, number.high, (thread + member) as u32, 0u32);
            philox4x32(counter, grid.seed)
                .store(words.as_mut_slice(), member * thread_words + block * BLOCK_WORDS);
        }
    }

    // Every value comes before the first branch, so that the two of a pair share their work.
    let row_vectors = comptime!(members * pattern.run / size);
    let mut vectors = Sequence::<Vector<S::Value, N>>::new();
    #[unroll]
    for number in 0..comptime!(pattern.rows * row_vectors) {
        let mut values = Vector::<S::Value, N>::empty();
        #[unroll]
        for lane in 0..size {
            let at = comptime!(number % row_vectors * size + lane);
            let element = comptime!(number / row_vectors + at % pattern.run);
            let first_word = comptime!(at / pattern.run * thread_words);
            let inputs = Inputs::<S::Value>::none();
            values.insert(
                lane,
                sample_one::<S>(sampler, words.as_slice(), inputs, element, first_word),
            );
        }
        vectors.push(values);
    }
    #[unroll]
    for number in 0..comptime!(pattern.rows * row_vectors) {
        let row = turn * pattern.rows + comptime!(number / row_vectors);
        let at =
            (row * grid.threads + thread) * pattern.run + comptime!(number % row_vectors * size);
        if at < grid.len {
            // A bf16 value that crosses a branch needs a library function, which the CPU runtime may lack.
            output[at / size] = stored::<S::Value, O, N>(vectors[number]);
        }
    }
}
