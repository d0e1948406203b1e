//! A [`Factor`]'s product on a GPU. A cube makes a tile of the output through shared memory, and each of its units an
//! 8 x 8 part in registers. Every sum keeps the host's order.

use super::{Batch, Factor, LinearMap, StoredNormals};
use crate::{
    launch::stored,
    math::{Real, constant, intrinsics::fma},
};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

/// Shorter rows would leave most of a tile unused.
pub(super) const LEAST_LEN: usize = 24;

/// A unit's rows, and its places in each.
const OWN: usize = 8;
const UNITS: usize = 128;
const PLACES: usize = 64;
/// Units that share a row.
const ACROSS: usize = PLACES / OWN;
const ROWS: usize = UNITS / ACROSS * OWN;

type Quad<F> = Vector<F, Const<4>>;

/// The normals of a row that a cube holds at once. Its two tiles fit the shared memory that WebGPU guarantees.
const fn depth<F>() -> usize {
    64 / size_of::<F>()
}

pub(super) fn launch<F: Real>(factor: &Factor, batch: &Batch<'_>) {
    let (client, count) = (batch.normals.client, batch.rows.len());
    let (len, normals) = (factor.row_len(), factor.normals());
    let stride = len.next_multiple_of(PLACES);
    let padded = || {
        let mut table =
            vec![F::rounded(0.0); (1 + normals.next_multiple_of(depth::<F>())) * stride];
        for (padded, column) in table.chunks_mut(stride).zip(factor.numbers().chunks(len)) {
            padded.iter_mut().zip(column).for_each(|(slot, &entry)| *slot = F::rounded(entry));
        }
        table
    };
    let (dim, tiles) = (CubeDim::new_1d(UNITS as u32), count.div_ceil(ROWS) * (stride / PLACES));
    let first_row = batch.output.first_row;
    // SAFETY: the table is padded to whole tiles. Rows and normals past the last read that one, and are not written.
    unsafe {
        multiply_in_tiles::launch_unchecked::<F>(
            client,
            calculate_cube_count_elemwise(client, tiles * UNITS, dim),
            dim,
            batch.address_type,
            if len % 4 == 0 { 4 } else { 1 },
            batch.normals.stored(&batch.rows, batch.capacity)(),
            factor.tables.on_device::<F>("padded factor", &[], client, padded),
            SizesLaunch::new(first_row, count, len, normals, stride, factor.triangular),
            batch.output.buffer(),
            batch.output.elem,
        );
    }
}

#[derive(CubeType, CubeLaunch)]
struct Sizes {
    first_row: usize,
    rows: usize,
    len: usize,
    normals: usize,
    /// Between the table's columns.
    stride: usize,
    #[cube(comptime)]
    triangular: bool,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn multiply_in_tiles<F: Real, O: Numeric, N: Size>(
    normals: &StoredNormals<F>,
    table: &[Quad<F>],
    sizes: &Sizes,
    output: &mut [Vector<O, N>],
    #[define(O)] _stored: ElemType,
) {
    let (depth, quads) = (comptime!(depth::<F>()), comptime!(depth::<F>() / 4));
    // One more quad a row spreads the rows over the banks.
    let mut left = Shared::<[Quad<F>]>::new_slice(ROWS * (quads + 1));
    let mut right = Shared::<[Quad<F>]>::new_slice(depth * PLACES / 4);
    // The last places of a triangular factor have the longest sums, so they start first.
    let (row_tiles, tiles) = (sizes.rows.div_ceil(ROWS), sizes.stride / PLACES);
    let first_row = CUBE_POS % row_tiles * ROWS;
    let first_place = (tiles - 1 - min(CUBE_POS / row_tiles, tiles - 1)) * PLACES;
    let end = if comptime!(sizes.triangular) {
        min(sizes.normals, first_place + PLACES)
    } else {
        sizes.normals
    };
    let unit = UNIT_POS as usize;
    let (down, across) = (unit / ACROSS, unit % ACROSS);

    let mut sums = Array::<F>::new(OWN * OWN);
    #[unroll]
    for at in 0..OWN * OWN {
        sums[at] = constant::<F>(0.0);
    }
    for first in range_stepped(0usize, end, depth) {
        #[unroll]
        for turn in 0..ROWS * quads / UNITS {
            let (row, quad) = ((unit + turn * UNITS) / quads, unit % quads);
            let start = min(first_row + row, sizes.rows - 1) * sizes.normals;
            let mut read = Quad::<F>::empty();
            #[unroll]
            for lane in 0..4usize {
                read.insert(
                    lane,
                    normals.get(start + min(first + 4 * quad + lane, sizes.normals - 1)),
                );
            }
            left[row * (quads + 1) + quad] = read;
        }
        #[unroll]
        for turn in 0..depth * PLACES / 4 / UNITS {
            let at = unit + turn * UNITS;
            let column = (1 + first + at / (PLACES / 4)) * sizes.stride + first_place;
            right[at] = table[column / 4 + at % (PLACES / 4)];
        }
        sync_cube();
        #[unroll(!cfg!(target_family = "wasm"))]
        for quad in 0..quads {
            let mut own = Sequence::<Quad<F>>::new();
            #[unroll]
            for row in 0..OWN {
                own.push(left[(down + row * (ROWS / OWN)) * (quads + 1) + quad]);
            }
            #[unroll]
            for step in 0..4 * OWN / 4 {
                let (k, half) = (comptime!(step / 2), comptime!(step % 2));
                let entries = right[(4 * quad + k) * (PLACES / 4) + half * ACROSS + across];
                #[unroll]
                for at in 0..4 * OWN {
                    let (row, lane) = (comptime!(at / 4), comptime!(at % 4));
                    let sum = comptime!(row * OWN + 4 * half + lane);
                    sums[sum] = fma::<F>(entries.extract(lane), own[row].extract(k), sums[sum]);
                }
            }
        }
        sync_cube();
    }

    let width = N::value().comptime();
    #[unroll]
    for vector in 0..OWN * OWN / width {
        let (own_row, at) = (comptime!(vector * width / OWN), comptime!(vector * width % OWN));
        let row = first_row + down + own_row * (ROWS / OWN);
        let place = first_place + 4 * (at / 4 * ACROSS + across) + at % 4;
        let mean = table[place / 4];
        let mut values = Vector::<F, N>::empty();
        #[unroll]
        for lane in 0..width {
            values.insert(lane, sums[vector * width + lane] + mean.extract(at % 4 + lane));
        }
        if row < sizes.rows && place < sizes.len && CUBE_POS < row_tiles * tiles {
            output[((sizes.first_row + row) * sizes.len + place) / width] =
                stored::<F, O, N>(values);
        }
    }
}
