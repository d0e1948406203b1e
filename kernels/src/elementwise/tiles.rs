//! The Blocked blueprint on a CPU: each core takes its run a tile at a time, in loops that LLVM
//! vectorises.

use super::{
    device::Launch,
    inputs::{self, InputViews},
    segments::{SegmentMap, Segments},
};
use crate::{
    engines::{Block, TILE_WORDS},
    launch::{Start, grid, stored_scalar},
    samplers::{Sampler, block_values, draw},
};
use cubecl::prelude::*;

pub(super) fn launch<S: Sampler>(launch: &Launch<'_, S>, segments: Segments) {
    let (cubes, cube_dim) = grid(launch.client, segments.count);
    // SAFETY: a unit touches only indices inside its segment, and segments lie inside the output
    // and the inputs, which share its shape. Every loop has a bounded count.
    unsafe {
        draw_in_tiles::launch_unchecked::<S>(
            launch.client,
            cubes,
            cube_dim,
            // Indices that could wrap would keep the loops from being vectorised.
            AddressType::U64,
            launch.client.properties().hardware.load_width as usize / 32,
            launch.start(),
            segments.arg,
            (launch.sampler)(),
            inputs::arg(&launch.buffers.inputs),
            launch.output(),
            launch.elem_types(),
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_in_tiles<S: Sampler, O: Numeric, I: Numeric, Register: Size>(
    start: &Start,
    segments: &SegmentMap,
    sampler: &S,
    tensors: &InputViews<I, Const<1>>,
    output: &mut [O],
    #[define(O, I)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS < segments.count {
        let segment = segments.segment(ABSOLUTE_POS, comptime!(block_values::<S>()));
        let mut reader = start.seek(segment.run, segment.block);
        let lanes = Register::value().comptime();
        let mut vectors = Array::<Vector<u32, Register>>::new(TILE_WORDS / lanes);
        let groups = comptime!(TILE_WORDS / S::WORDS);
        let tile_values = comptime!(groups * S::VALUES);

        for tile in range_stepped(0usize, segment.end, tile_values) {
            reader.fill_vectors::<Register>(vectors.as_mut_slice());
            let words = vectors.as_slice().with_vector_size::<Const<1>>().downcast::<u32>();
            // Wraps below zero in a first tile with a lead, whose leading slots are not written.
            let first = segment.index + tile - segment.lead;
            if tile >= segment.lead && tile + tile_values <= segment.end {
                for group in 0..groups {
                    #[unroll]
                    for lane in 0..S::VALUES {
                        write::<S, O, I>(sampler, words, tensors, output, first, group, lane);
                    }
                }
            } else {
                for group in 0..groups {
                    #[unroll]
                    for lane in 0..S::VALUES {
                        let slot = tile + group * S::VALUES + lane;
                        if slot >= segment.lead && slot < segment.end {
                            write::<S, O, I>(sampler, words, tensors, output, first, group, lane);
                        }
                    }
                }
            }
        }
    }
}

/// Writes one value of the tile that starts at index `first`.
#[cube]
fn write<S: Sampler, O: Numeric, I: Numeric>(
    sampler: &S,
    words: &[u32],
    tensors: &InputViews<I, Const<1>>,
    output: &mut [O],
    first: usize,
    group: usize,
    #[comptime] lane: usize,
) {
    let index = first + group * S::VALUES + lane;
    let inputs = inputs::entries::<I, Const<1>, S::Value>(tensors, index, 0usize);
    let words = Block::load(words, group * S::WORDS, S::WORDS);
    output[index] = stored_scalar::<S::Value, O>(draw::<S>(sampler, words, inputs, lane));
}
