//! The Interleaved blueprint for long draws that start inside a block.
//!
//! Each of the output's vectors then straddles two blocks. So that neither is drawn twice, a cube
//! samples whole blocks into shared memory, and stores them from there with the lead shifted out.

use super::{
    choose::{OVERLAP, TILE_UNITS, Tile},
    device::Launch,
    sampling::sample_one,
    segments::{SegmentMap, Segments},
};
use crate::{
    engines::BLOCK_WORDS,
    launch::{Start, stored},
    math::Wide,
    samplers::{Inputs, Sampler, block_values},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

pub(super) fn launch<S: Sampler>(launch: &Launch<'_, S>, segments: Segments, tile: Tile) {
    let dim = CubeDim::new_1d(TILE_UNITS as u32);
    // SAFETY: a cube stores only inside its segment, which lies inside the output. The overlap keeps
    // shifted reads inside the tile. Every unit of a cube reaches every barrier.
    unsafe {
        draw_shifted::launch_unchecked::<S>(
            launch.client,
            calculate_cube_count_elemwise(launch.client, segments.count * TILE_UNITS, dim),
            dim,
            launch.address_type(),
            launch.piece.vector_size(),
            launch.start(),
            segments.arg,
            (launch.sampler)(),
            launch.output(),
            tile,
            launch.layout.storage.elem(),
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
    let mut reader = start.seek(segment.run, segment.block.plus(Wide::from_index(unit * blocks)));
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
    // CubeCL's C++ copies the vector at each insert, and clang takes exponential time over sixteen
    // such copies. A cast folds them away. Only bytes have so many lanes, and a `u32` holds them.
    if comptime!(size > 8) {
        Vector::<O, N>::cast_from(straddling::<O, u32, N>(first, second, lead))
    } else {
        straddling::<O, O, N>(first, second, lead)
    }
}

/// The last lanes of `first` and then the first lanes of `second`, as `T`.
#[cube]
fn straddling<O: Numeric, T: Numeric, N: Size>(
    first: Vector<O, N>,
    second: Vector<O, N>,
    #[comptime] lead: usize,
) -> Vector<T, N> {
    let size = N::value().comptime();
    let mut values = Vector::<T, N>::empty();
    #[unroll]
    for lane in 0..size {
        let from = comptime!(lead % size + lane);
        let source = if comptime!(from < size) { first } else { second };
        values.insert(lane, T::cast_from(source.extract(comptime!(from % size))));
    }
    values
}
