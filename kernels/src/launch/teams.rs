//! The kernel in which a team of units shares a segment, taking its chunks in turn.
//!
//! A team the size of a cube is the Interleaved blueprint, and a team of one is the Blocked one.
//! It uses only 32-bit integers.

use super::{
    Piece, grid,
    layout::{SegmentMap, Segments, Start},
    operands::{self, Operands},
    store::stored,
};
use crate::{
    draw::block_values,
    engines::{BLOCK_WORDS, Block, Words},
    math::Wide,
    samplers::Sampler,
};
use cubecl::prelude::*;

/// The shape of a unit's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stride {
    /// Units in a team.
    pub team: usize,
    /// Elements that a unit makes in a step: a whole number of blocks.
    pub chunk: usize,
    /// Whether every chunk lies wholly in the output and on a vector boundary.
    pub aligned: bool,
    /// See [`Alignment`](crate::draw::Alignment).
    pub phase: usize,
}

pub(super) fn launch<S: Sampler>(piece: &Piece<'_, S>, segments: Segments, stride: Stride) {
    let (cubes, cube_dim) = grid(piece.client, segments.count * stride.team);
    let store_size = if stride.aligned { piece.vector_size() } else { 1 };
    // SAFETY: a unit touches only indices inside its segment, and segments lie inside the output
    // and the inputs, which share its shape. Every loop has a bounded count.
    unsafe {
        draw_in_teams::launch_unchecked::<S>(
            piece.client,
            cubes,
            cube_dim,
            piece.address_type(),
            store_size,
            operands::vector_size(&piece.buffers.inputs, store_size),
            piece.start(),
            segments.arg,
            piece.sampler.arg(),
            operands::arg(&piece.buffers.inputs),
            piece.output(),
            stride,
            piece.elem_types(),
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_in_teams<S: Sampler, O: Numeric, I: Numeric, Store: Size, Load: Size>(
    start: &Start,
    segments: &SegmentMap,
    sampler: &S,
    tensors: &Operands<I, Load>,
    output: &mut [Vector<O, Store>],
    #[comptime] stride: Stride,
    #[define(O, I)] _types: [ElemType; 2],
) {
    let per_block = comptime!(block_values::<S>());
    let blocks = comptime!(stride.chunk / per_block);
    let store_size = Store::value().comptime();
    let load_size = Load::value().comptime();
    let number = ABSOLUTE_POS / stride.team;
    let member = ABSOLUTE_POS % stride.team;
    if number >= segments.count {
        terminate!();
    }
    let segment = segments.segment(number, per_block);
    let mut reader = start.seek(segment.block.plus(Wide::from_index(member * blocks)));
    let mut words = Array::<u32>::new(comptime!((blocks + 1) * BLOCK_WORDS));
    let step = comptime!(stride.team * stride.chunk);

    for at in range_stepped(member * stride.chunk, segment.end, step) {
        read_chunk(&mut reader, words.as_mut_slice(), blocks, stride);
        if stride.aligned {
            let first = segment.index + at;
            #[unroll]
            for vector in 0..stride.chunk / store_size {
                let mut values = Vector::<S::Value, Store>::empty();
                #[unroll]
                for lane in 0..store_size {
                    let element = comptime!(vector * store_size + lane);
                    let load = first / load_size + element / load_size;
                    values.insert(
                        lane,
                        value::<S, I, Load>(
                            sampler,
                            words.as_slice(),
                            tensors,
                            load,
                            element,
                            stride,
                        ),
                    );
                }
                output[first / store_size + vector] = stored::<S::Value, O, Store>(values);
            }
        } else {
            #[unroll]
            for element in 0..stride.chunk {
                let slot = at + element;
                if slot >= segment.lead && slot < segment.end {
                    let index = segment.index + slot - segment.lead;
                    let value = value::<S, I, Load>(
                        sampler,
                        words.as_slice(),
                        tensors,
                        index,
                        element,
                        stride,
                    );
                    output[index] = stored::<S::Value, O, Store>(Vector::new(value));
                }
            }
        }
    }
}

/// Reads a chunk's words, and moves on to the same unit's next chunk.
#[cube]
fn read_chunk(
    reader: &mut Words,
    words: &mut [u32],
    #[comptime] blocks: usize,
    #[comptime] stride: Stride,
) {
    #[unroll]
    for block in 0..blocks {
        reader.next_block().store(words, block * BLOCK_WORDS);
    }
    if comptime!(stride.phase != 0) {
        let mut ahead = reader.seek(Wide::constant(0u64));
        ahead.next_block().store(words, blocks * BLOCK_WORDS);
    }
    if comptime!(stride.team > 1) {
        reader.leap(comptime!(((stride.team - 1) * blocks) as u32));
    }
}

/// The chunk's value number `element`, whose inputs are in vector `load` of the tensors.
#[cube]
fn value<S: Sampler, I: Numeric, Load: Size>(
    sampler: &S,
    words: &[u32],
    tensors: &Operands<I, Load>,
    load: usize,
    #[comptime] element: usize,
    #[comptime] stride: Stride,
) -> S::Value {
    let group =
        Block::load(words, comptime!(stride.phase + element / S::VALUES * S::WORDS), S::WORDS);
    let width = Load::value().comptime();
    let inputs = operands::inputs::<I, Load, S::Value>(tensors, load, element % width);
    S::sample(sampler, group, inputs, comptime!(element % S::VALUES))
}
