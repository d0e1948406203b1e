//! The kernel in which a team of units shares a segment, taking its chunks in turn.
//!
//! A large team is the Interleaved blueprint, and a team of one is the Blocked one.

use super::{
    choose::Stride,
    device::Launch,
    inputs::{self, InputViews},
    sampling::{sample_one, sample_vector},
    segments::{SegmentMap, Segments},
};
use crate::{
    engines::{BLOCK_WORDS, Words},
    launch::{CUBE_UNITS, Start, grid_with, stored},
    math::Wide,
    samplers::{Sampler, block_values},
};
use cubecl::prelude::*;

pub(super) fn launch<S: Sampler>(launch: &Launch<'_, S>, segments: Segments, stride: Stride) {
    // A cube holds its place until its last retry ends, so small ones waste less.
    let cube_units = if S::REJECTS { CUBE_UNITS / 4 } else { CUBE_UNITS };
    let (cubes, cube_dim) = grid_with(launch.client, segments.count * stride.team, cube_units);
    let store_size = if stride.vector_lead.is_some() { launch.piece.vector_size() } else { 1 };
    // SAFETY: a unit touches only indices inside its segment, and segments lie inside the output
    // and the inputs, which share its shape. Every loop has a bounded count.
    unsafe {
        draw_in_teams::launch_unchecked::<S>(
            launch.client,
            cubes,
            cube_dim,
            launch.address_type(),
            store_size,
            inputs::vector_size(&launch.buffers.inputs, store_size),
            launch.start(),
            segments.arg,
            (launch.sampler)(),
            inputs::arg(&launch.buffers.inputs),
            launch.output(),
            stride,
            launch.elem_types(),
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_in_teams<S: Sampler, O: Numeric, I: Numeric, Store: Size, Load: Size>(
    start: &Start,
    segments: &SegmentMap,
    sampler: &S,
    tensors: &InputViews<I, Load>,
    output: &mut [Vector<O, Store>],
    #[comptime] stride: Stride,
    #[define(O, I)] _types: [ElemType; 2],
) {
    let per_block = comptime!(block_values::<S>());
    let blocks = comptime!(stride.chunk / per_block);
    let store_size = Store::value().comptime();
    let number = ABSOLUTE_POS / stride.team;
    let member = ABSOLUTE_POS % stride.team;
    if number >= segments.count {
        terminate!();
    }
    let segment = segments.segment(number, per_block);
    let mut reader = start.seek(segment.run, segment.block.plus(Wide::from_index(member * blocks)));

    if comptime!(stride.vector_lead.is_some()) {
        let vectors = comptime!(stride.chunk / store_size);
        let step = comptime!(stride.team * vectors);
        let first = segment.index / store_size;
        let end = first + (segment.end - segment.lead) / store_size;
        let mut at = first + member * vectors;
        // Whole groups of steps need no check on each store. Single steps finish the segment.
        if comptime!(stride.unroll > 1) {
            while at + comptime!((stride.unroll - 1) * step) < end {
                take_steps::<S, O, I, Store, Load>(
                    &mut reader,
                    sampler,
                    tensors,
                    output,
                    at,
                    stride,
                );
                at += comptime!(stride.unroll * step);
            }
        }
        while at < end {
            let single = comptime!(Stride { unroll: 1, ..stride });
            take_steps::<S, O, I, Store, Load>(&mut reader, sampler, tensors, output, at, single);
            at += step;
        }
    } else {
        let mut words = Array::<u32>::new(comptime!((blocks + 2) * BLOCK_WORDS));
        for at in
            range_stepped(member * stride.chunk, segment.end, comptime!(stride.team * stride.chunk))
        {
            read_chunk(&mut reader, words.as_mut_slice(), 0usize, blocks, stride);
            #[unroll]
            for element in 0..stride.chunk {
                let slot = at + element;
                if slot >= segment.lead && slot < segment.end {
                    let index = segment.index + slot - segment.lead;
                    let inputs = inputs::entries::<I, Load, S::Value>(tensors, index, 0usize);
                    let value =
                        sample_one::<S>(sampler, words.as_slice(), inputs, element, stride.phase);
                    output[index] = stored::<S::Value, O, Store>(Vector::new(value));
                }
            }
        }
    }
}

/// Makes `stride.unroll` chunks of vectors, the first at vector `at`.
#[cube]
fn take_steps<S: Sampler, O: Numeric, I: Numeric, Store: Size, Load: Size>(
    reader: &mut Words,
    sampler: &S,
    tensors: &InputViews<I, Load>,
    output: &mut [Vector<O, Store>],
    at: usize,
    #[comptime] stride: Stride,
) {
    let store_size = Store::value().comptime();
    let blocks = comptime!(stride.chunk / block_values::<S>());
    let vectors = comptime!(stride.chunk / store_size);
    let lead = comptime!(stride.vector_lead.unwrap_or(0));
    let chunk_words = comptime!((blocks + 2) * BLOCK_WORDS);
    let mut words = Array::<u32>::new(comptime!(stride.unroll * chunk_words));
    #[unroll]
    for turn in 0..stride.unroll {
        read_chunk(reader, words.as_mut_slice(), turn * chunk_words, blocks, stride);
    }
    #[unroll]
    for turn in 0..stride.unroll {
        #[unroll]
        for vector in 0..vectors {
            let index = at + comptime!(turn * stride.team * vectors + vector);
            let place = comptime!((turn * chunk_words + stride.phase, lead + vector * store_size));
            let values = sample_vector::<S, I, Store, Load>(
                sampler,
                words.as_slice(),
                tensors,
                index,
                place,
            );
            output[index] = stored::<S::Value, O, Store>(values);
        }
    }
}

/// Reads a chunk's words to `words[at..]`, and moves on to the same unit's next chunk.
#[cube]
pub(super) fn read_chunk(
    reader: &mut Words,
    words: &mut [u32],
    #[comptime] at: usize,
    #[comptime] blocks: usize,
    #[comptime] stride: Stride,
) {
    // Compilers drop the words left unused.
    let extra = comptime!(stride.extra_blocks());
    #[unroll]
    for block in 0..blocks - 1 {
        reader.next_block().store(words, at + block * BLOCK_WORDS);
    }
    if comptime!(extra > 0) {
        let mut ahead = reader.fork();
        ahead.next_block();
        #[unroll]
        for more in 0..extra {
            ahead.next_block().store(words, at + (blocks + more) * BLOCK_WORDS);
        }
    }
    let gap = comptime!(((stride.team - 1) * blocks) as u32);
    reader.next_block_then_skip(gap).store(words, at + (blocks - 1) * BLOCK_WORDS);
}
