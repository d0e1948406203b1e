//! The Interleaved blueprint for engines that cannot leap.
//!
//! Each unit steps through one long run of the stream, a few blocks at a time, and hands them to
//! its neighbours through shared memory. They sample and store them side by side, so that the stores
//! still coalesce.

use super::{
    choose::HANDED,
    device::Launch,
    inputs::{self, InputViews},
    sampling::sample_vector,
};
use crate::{
    engines::{BLOCK_WORDS, Block},
    layout::{Start, stored},
    math::Wide,
    samplers::{Sampler, block_values},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

/// Each of a cube's `units` units steps through `run` blocks.
pub(super) fn launch<S: Sampler>(launch: &Launch<'_, S>, units: usize, run: usize) {
    let (piece, per_block) = (&launch.piece, block_values::<S>());
    let blocks = piece.part.run_len / per_block;
    let first_block = (piece.part.first + piece.lead as u64) / per_block as u64;
    let store_size = piece.vector_size().min(per_block);
    let dim = CubeDim::new_1d(units as u32);
    // SAFETY: only blocks below `blocks` are read from the inputs or stored, and tile indices are
    // below its length. Every unit of a cube reaches every barrier.
    unsafe {
        draw_in_relay::launch_unchecked::<S>(
            launch.client,
            calculate_cube_count_elemwise(launch.client, blocks.div_ceil(run), dim),
            dim,
            launch.address_type(),
            store_size,
            inputs::vector_size(&launch.buffers.inputs, store_size),
            launch.start(),
            RunsLaunch::new(Wide::from(first_block).arg(), blocks, run, piece.first_index),
            (launch.sampler)(),
            inputs::arg(&launch.buffers.inputs),
            launch.output(),
            units,
            launch.elem_types(),
        );
    }
}

/// The draw's blocks, cut into a run for each unit.
#[derive(CubeType, CubeLaunch)]
struct Runs {
    first_block: Wide,
    blocks: usize,
    len: usize,
    first_index: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_in_relay<S: Sampler, O: Numeric, I: Numeric, Store: Size, Load: Size>(
    start: &Start,
    runs: &Runs,
    sampler: &S,
    tensors: &InputViews<I, Load>,
    output: &mut [Vector<O, Store>],
    #[comptime] units: usize,
    #[define(O, I)] _types: [ElemType; 2],
) {
    let store_size = Store::value().comptime();
    let vectors = comptime!(block_values::<S>() / store_size);
    let unit = UNIT_POS as usize;
    // One spare slot a unit spreads the rows over the banks.
    let mut tile = Shared::<[Vector<u32, Const<4>>]>::new_slice(comptime!(units * (HANDED + 1)));
    let mut reader = start.seek(runs.first_block.plus(Wide::from_index(ABSOLUTE_POS * runs.len)));
    let mut words = Array::<u32>::new(BLOCK_WORDS);

    for done in range_stepped(0usize, runs.len, HANDED) {
        for slot in 0..HANDED {
            tile[unit * (HANDED + 1) + slot] = reader.next_block().vector();
        }
        sync_cube();
        for turn in 0..HANDED {
            let owner = turn * comptime!(units / HANDED) + unit / HANDED;
            let block = (CUBE_POS * units + owner) * runs.len + done + unit % HANDED;
            if block < runs.blocks {
                let handed = tile[owner * (HANDED + 1) + unit % HANDED];
                Block::new(
                    handed.extract(0usize),
                    handed.extract(1usize),
                    handed.extract(2usize),
                    handed.extract(3usize),
                )
                .store(words.as_mut_slice(), 0usize);
                #[unroll]
                for vector in 0..vectors {
                    let index = runs.first_index / store_size + block * vectors + vector;
                    let place = comptime!((0, vector * store_size));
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
        sync_cube();
    }
}
