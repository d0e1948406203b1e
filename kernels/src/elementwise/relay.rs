//! The Interleaved blueprint for engines that cannot leap.
//!
//! Each unit steps through one long run of the stream, a few blocks at a time, and hands them to
//! its neighbours through shared memory. They sample and store them side by side, so that the stores
//! still coalesce.

use super::{
    choose::{HANDED, Handover},
    device::Launch,
    inputs::{self, InputViews},
    sampling::sample_vector,
};
use crate::{
    engines::BLOCK_WORDS,
    launch::{Start, stored},
    math::Wide,
    samplers::{Sampler, block_values},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

/// Each unit steps through `run` blocks.
pub(super) fn launch<S: Sampler>(launch: &Launch<'_, S>, run: usize, handover: Handover) {
    let (piece, per_block) = (&launch.piece, block_values::<S>());
    let blocks = piece.part.run_len / per_block;
    let first_block = (piece.part.first + piece.lead as u64) / per_block as u64;
    let store_size = piece.vector_size().min(per_block);
    let dim = CubeDim::new_1d(handover.units as u32);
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
            handover,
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
    #[comptime] handover: Handover,
    #[define(O, I)] _types: [ElemType; 2],
) {
    let store_size = Store::value().comptime();
    let vectors = comptime!(block_values::<S>() / store_size);
    let unit = UNIT_POS as usize;
    let units = comptime!(handover.units);
    let slots = comptime!(handover.slots());
    let extra = comptime!(handover.extra_blocks());
    let mut tile = Shared::<[Vector<u32, Const<4>>]>::new_slice(comptime!(units * slots));
    let mut reader =
        start.seek(0usize, runs.first_block.plus(Wide::from_index(ABSOLUTE_POS * runs.len)));
    let mut words = Array::<u32>::new(comptime!((1 + extra) * BLOCK_WORDS));
    for slot in 0..extra {
        tile[unit * slots + HANDED + slot] = reader.next_block().vector();
    }

    for done in range_stepped(0usize, runs.len, HANDED) {
        // The blocks that the last turn only reached into are this turn's first.
        #[unroll]
        for slot in 0..extra {
            tile[unit * slots + slot] = tile[unit * slots + HANDED + slot];
        }
        for slot in 0..HANDED {
            tile[unit * slots + extra + slot] = reader.next_block().vector();
        }
        sync_cube();
        for turn in 0..HANDED {
            let owner = turn * comptime!(units / HANDED) + unit / HANDED;
            let block = (CUBE_POS * units + owner) * runs.len + done + unit % HANDED;
            if block < runs.blocks {
                #[unroll]
                for next in 0..1 + extra {
                    let handed = tile[owner * slots + unit % HANDED + next];
                    #[unroll]
                    for word in 0..BLOCK_WORDS {
                        words[next * BLOCK_WORDS + word] = handed.extract(word);
                    }
                }
                #[unroll]
                for vector in 0..vectors {
                    let index = runs.first_index / store_size + block * vectors + vector;
                    let place = comptime!((handover.phase, handover.lead + vector * store_size));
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
