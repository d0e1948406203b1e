//! Permutations as a keyed bijection, so that every element is computed alone.
//!
//! An index is a cell of a grid just large enough for `n`. Rounds alternately rotate each row and
//! each column by a hash of its number. Unlike a Feistel network's exclusive-or, a rotation can be
//! odd. The few cells past `n` are mapped again until they land inside.

use super::keys::{for_each_row, key_bytes, key_of, key_words, stored_keys};
use crate::{
    engines::{Block, TILE_WORDS},
    launch::{Buffers, HostInput, Layout, Routine, Share, address_type, store, whole_buffer},
    math::{
        intrinsics::{mul_hi, wrapping_add, wrapping_mul},
        vectorised,
    },
};
use cubecl::prelude::*;
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// Each row is a permutation of `0..len`.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Bijection {
    len: u32,
    /// The grid has `2^column_bits` columns.
    column_bits: u32,
    rows: u32,
    double_rounds: u32,
}

impl Bijection {
    /// For `len` of at most 2^31.
    pub fn new(len: u32) -> Self {
        let column_bits = (len.max(4).ilog2() / 2).max(1);
        // Two cells keep their distance through a double round with a chance of about one in the
        // grid's side. This many make that 2^-64, and two more mix them first.
        let double_rounds = 2 + 64u32.div_ceil(column_bits);
        Self { len, column_bits, rows: len.div_ceil(1 << column_bits).max(2), double_rounds }
    }
}

/// MurmurHash3's finaliser, twice, each time after adding a key.
#[cube]
#[inline(always)]
fn hash(x: u32, first_key: u32, second_key: u32) -> u32 {
    scramble(wrapping_add(scramble(wrapping_add(x, first_key)), second_key))
}

#[cube]
#[inline(always)]
fn scramble(x: u32) -> u32 {
    let x = wrapping_mul(x ^ (x >> 16), 0x85eb_ca6bu32);
    let x = wrapping_mul(x ^ (x >> 13), 0xc2b2_ae35u32);
    x ^ (x >> 16)
}

#[cube]
impl Bijection {
    #[inline(always)]
    fn double_round(&self, cell: u32, key: Block, round: u32) -> u32 {
        // The golden ratio sets the rounds' inputs far apart.
        let salt = wrapping_mul(round, 0x9e37_79b9u32);
        let mask = (1u32 << self.column_bits) - 1;
        let row = cell >> self.column_bits;
        let column = wrapping_add(cell, hash(row, wrapping_add(key.a, salt), key.b)) & mask;
        let moved = row + mul_hi(hash(column, wrapping_add(key.c, salt), key.d), self.rows);
        (select(moved >= self.rows, wrapping_add(moved, !self.rows + 1), moved) << self.column_bits)
            | column
    }

    /// The element at `index`. The walk ends, since a bijection's cycle returns to `index`.
    #[inline(always)]
    pub fn at(&self, key: Block, index: u32) -> u32 {
        let mut cell = index;
        loop {
            for round in 0..self.double_rounds {
                cell = self.double_round(cell, key, round);
            }
            if cell < self.len {
                break;
            }
        }
        cell
    }
}

// SAFETY: every row is written whole, and a launch has one item for each element.
unsafe impl Routine for Bijection {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        key_bytes(rows)
    }

    fn run(&self, layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let size = layout.storage.size();
        let fill = |(): &mut (), _, key, row: &mut [MaybeUninit<u8>]| {
            row.par_chunks_mut(TILE_WORDS * size).enumerate().with_min_len(16).for_each(
                |(tile, output)| {
                    let mut cells: [u32; TILE_WORDS] =
                        std::array::from_fn(|at| (tile * TILE_WORDS + at) as u32);
                    let cells = &mut cells[..output.len() / size];
                    vectorised(
                        #[inline(always)]
                        || {
                            for round in 0..self.double_rounds {
                                cells
                                    .iter_mut()
                                    .for_each(|cell| *cell = self.double_round(*cell, key, round));
                            }
                        },
                    );
                    cells
                        .iter_mut()
                        .filter(|cell| **cell >= self.len)
                        .for_each(|cell| *cell = self.at(key, *cell));
                    store(cells, layout.storage, output);
                },
            );
        };
        for_each_row(layout, output, self.len as usize, || (), fill);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let elements = layout.part.events() * self.len as usize;
        if elements == 0 {
            return;
        }
        let keys = whole_buffer(&stored_keys(client, layout, &buffers), size_of::<u32>());
        let (cubes, dim, share) = Share::launch(client, elements);
        let bijection =
            BijectionLaunch::new(self.len, self.column_bits, self.rows, self.double_rounds);
        let output = whole_buffer(&buffers.output, layout.storage.size());
        // SAFETY: the items are the output's elements, and each row has a key.
        unsafe {
            permute::launch_unchecked(
                client,
                cubes,
                dim,
                address_type(4 * elements),
                bijection,
                keys,
                share,
                output,
                layout.storage.elem(),
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn permute<O: Numeric>(
    bijection: &Bijection,
    keys: &[u32],
    share: &Share,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    let len = bijection.len as usize;
    for element in share.start()..share.end() {
        output[element] =
            O::cast_from(bijection.at(key_of(keys, element / len), (element % len) as u32));
    }
}
