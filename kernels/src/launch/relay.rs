//! The Interleaved blueprint for engines that cannot leap.
//!
//! Each unit steps through one long run of the stream, a few blocks at a time, and hands them to
//! its neighbours through shared memory. They sample and store them side by side, so that the stores
//! still coalesce.

use super::{
    CUBE_UNITS, Piece, SPLIT_LEN, cpu_cores,
    layout::Start,
    operands::{self, Operands},
    sampling::sample_vector,
    store::stored,
};
use crate::{
    draw::block_values,
    engines::{BLOCK_WORDS, Block},
    math::Wide,
    samplers::Sampler,
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

const RELAY_UNITS: usize = CUBE_UNITS / 2;
/// Blocks that a unit hands over at a time: a cache line of `f32` values.
const HANDED: usize = 8;
/// Few runs, since each starts with a costly seek.
const RUNS: usize = 1 << 16;

pub(super) fn suits<S: Sampler>(piece: &Piece<'_, S>) -> bool {
    cpu_cores(piece.client).is_none()
        && piece.vector_lead() == Some(0)
        && piece.alignment.phase == 0
        && piece.part.axes.is_empty()
        && piece.part.run_len >= SPLIT_LEN / 2
}

pub(super) fn launch<S: Sampler>(piece: &Piece<'_, S>) {
    let per_block = block_values::<S>();
    let blocks = piece.part.run_len / per_block;
    // A power of two leaves the fewest set bits in a seek.
    let run = blocks.div_ceil(RUNS).next_power_of_two().max(HANDED);
    let first_block = (piece.part.first + piece.alignment.lead as u64) / per_block as u64;
    let store_size = piece.vector_size().min(per_block);
    let dim = CubeDim::new_1d(RELAY_UNITS as u32);
    // SAFETY: only blocks below `blocks` are read from the inputs or stored, and tile indices are
    // below its length. Every unit of a cube reaches every barrier.
    unsafe {
        draw_in_relay::launch_unchecked::<S>(
            piece.client,
            calculate_cube_count_elemwise(piece.client, blocks.div_ceil(run), dim),
            dim,
            piece.address_type(),
            store_size,
            operands::vector_size(&piece.buffers.inputs, store_size),
            piece.start(),
            RunsLaunch::new(Wide::from(first_block).arg(), blocks, run, piece.first_index),
            (piece.sampler)(),
            operands::arg(&piece.buffers.inputs),
            piece.output(),
            piece.elem_types(),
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
    tensors: &Operands<I, Load>,
    output: &mut [Vector<O, Store>],
    #[define(O, I)] _types: [ElemType; 2],
) {
    let store_size = Store::value().comptime();
    let vectors = comptime!(block_values::<S>() / store_size);
    let unit = UNIT_POS as usize;
    // One spare slot a unit spreads the rows over the banks.
    let mut tile = Shared::<[Vector<u32, Const<4>>]>::new_slice(RELAY_UNITS * (HANDED + 1));
    let mut reader = start.seek(runs.first_block.plus(Wide::from_index(ABSOLUTE_POS * runs.len)));
    let mut words = Array::<u32>::new(BLOCK_WORDS);

    for done in range_stepped(0usize, runs.len, HANDED) {
        for slot in 0..HANDED {
            tile[unit * (HANDED + 1) + slot] = reader.next_block().vector();
        }
        sync_cube();
        for turn in 0..HANDED {
            let owner = turn * (RELAY_UNITS / HANDED) + unit / HANDED;
            let block = (CUBE_POS * RELAY_UNITS + owner) * runs.len + done + unit % HANDED;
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
