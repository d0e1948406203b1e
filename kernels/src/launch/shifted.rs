//! The Interleaved blueprint for long draws that start inside a block.
//!
//! Each of the output's vectors then straddles two blocks. So that neither is drawn twice, a cube
//! samples whole blocks into shared memory, and stores them from there with the lead shifted out.

use super::{
    CUBE_UNITS, Piece, cpu_cores,
    layout::{SegmentMap, Segments, Start},
    sampling::sample_one,
    store::stored,
};
use crate::{
    draw::block_values,
    engines::BLOCK_WORDS,
    math::Wide,
    samplers::{Inputs, Sampler},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

const TILE_UNITS: usize = CUBE_UNITS / 2;
/// The shared memory that WebGPU guarantees.
const TILE_BYTES: usize = 16 << 10;
/// Chunks at a tile's end that the next tile draws again. One would do; eight keep the stores aligned.
const OVERLAP: usize = 8;
/// Shorter runs would leave much of their last tile unused.
const SHORTEST_RUN: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Tile {
    /// Elements that a unit makes in a turn: whole blocks and whole vectors.
    chunk: usize,
    turns: usize,
    lead: usize,
}

impl Tile {
    /// The elements that a tile stores.
    fn len(self) -> usize {
        (self.turns * TILE_UNITS - OVERLAP) * self.chunk
    }
}

/// A draw that reads tensors waits for memory anyway, and one that rejects would wait at the barriers.
pub(super) fn suits<S: Sampler>(piece: &Piece<'_, S>) -> bool {
    cpu_cores(piece.client).is_none()
        && piece.draw.position.engine.leaps()
        && piece.vector_lead() > Some(0)
        && piece.alignment.phase == 0
        && piece.part.run_len >= SHORTEST_RUN
        && piece.buffers.inputs.is_empty()
        && !S::REJECTS
}

pub(super) fn launch<S: Sampler>(piece: &Piece<'_, S>) {
    let chunk = piece.vector_chunk();
    let fitting = TILE_BYTES / (TILE_UNITS * chunk * piece.draw.storage.size());
    let turns = super::chunks_in_flight::<S>(chunk).min(fitting);
    let tile = Tile { chunk, turns, lead: piece.vector_lead().expect("the piece suits") };
    let segments =
        Segments::new(piece, tile.len() * piece.steps(TILE_UNITS, chunk).div_ceil(turns));
    let dim = CubeDim::new_1d(TILE_UNITS as u32);
    // SAFETY: a cube stores only inside its segment, which lies inside the output. The overlap keeps
    // shifted reads inside the tile. Every unit of a cube reaches every barrier.
    unsafe {
        draw_shifted::launch_unchecked::<S>(
            piece.client,
            calculate_cube_count_elemwise(piece.client, segments.count * TILE_UNITS, dim),
            dim,
            piece.address_type(),
            piece.vector_size(),
            piece.start(),
            segments.arg,
            (piece.sampler)(),
            piece.output(),
            tile,
            piece.draw.storage.elem(),
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_shifted<S: Sampler, O: Numeric, Store: Size>(
    start: &Start,
    segments: &SegmentMap,
    sampler: &S,
    output: &mut [Vector<O, Store>],
    #[comptime] tile: Tile,
    #[define(O)] _output_type: ElemType,
) {
    let per_block = comptime!(block_values::<S>());
    let blocks = comptime!(tile.chunk / per_block);
    let store_size = Store::value().comptime();
    let vectors = comptime!(tile.chunk / store_size);
    let kept = comptime!(tile.len() / store_size);
    let unit = UNIT_POS as usize;
    if CUBE_POS >= segments.count {
        terminate!();
    }
    let segment = segments.segment(CUBE_POS, per_block);
    let mut reader = start.seek(segment.block.plus(Wide::from_index(unit * blocks)));
    let mut sampled =
        Shared::<[Vector<O, Store>]>::new_slice(comptime!(tile.turns * TILE_UNITS * vectors));
    let mut words = Array::<u32>::new(comptime!(tile.turns * blocks * BLOCK_WORDS));
    let first = segment.index / store_size;
    let end = first + (segment.end - segment.lead) / store_size;

    for at in range_stepped(first, end, kept) {
        #[unroll]
        for block in 0..comptime!(tile.turns * blocks) {
            let skipped_chunks = comptime!(match block + 1 {
                read if read == tile.turns * blocks => TILE_UNITS - 1 - OVERLAP,
                read if read % blocks == 0 => TILE_UNITS - 1,
                _ => 0,
            });
            reader
                .next_block_then_skip(comptime!((skipped_chunks * blocks) as u32))
                .store(words.as_mut_slice(), block * BLOCK_WORDS);
        }
        #[unroll]
        for vector in 0..comptime!(tile.turns * vectors) {
            let mut values = Vector::<S::Value, Store>::empty();
            #[unroll]
            for lane in 0..store_size {
                let element = comptime!(vector * store_size + lane);
                let none = Inputs::<S::Value>::none();
                values.insert(
                    lane,
                    sample_one::<S>(sampler, words.as_slice(), none, element, 0usize),
                );
            }
            let slot = comptime!(vector / vectors * TILE_UNITS * vectors + vector % vectors);
            sampled[slot + unit * vectors] = stored::<S::Value, O, Store>(values);
        }
        sync_cube();
        let len = min(kept, end - at);
        #[unroll]
        for turn in 0..comptime!(tile.turns * vectors) {
            let slot = turn * TILE_UNITS + unit;
            if slot < len {
                output[at + slot] = shifted::<O, Store>(&sampled, slot, tile.lead);
            }
        }
        sync_cube();
    }
}

/// The vector that starts `lead` elements into vector `slot`.
#[cube]
fn shifted<O: Numeric, N: Size>(
    vectors: &Shared<[Vector<O, N>]>,
    slot: usize,
    #[comptime] lead: usize,
) -> Vector<O, N> {
    let size = N::value().comptime();
    let first = vectors[slot + comptime!(lead / size)];
    let second = vectors[slot + comptime!(lead / size + 1)];
    let mut values = Vector::<O, N>::empty();
    #[unroll]
    for lane in 0..size {
        let from = comptime!(lead % size + lane);
        if comptime!(from < size) {
            values.insert(lane, first.extract(from));
        } else {
            values.insert(lane, second.extract(comptime!(from - size)));
        }
    }
    values
}
