//! Short permutations, by Fisher and Yates's shuffle in its inside-out form.

use super::keys::{Keys, for_each_batch, key_bytes, key_words};
use crate::{
    engines::Block,
    launch::{Buffers, HostInput, Layout, Routine, Share, address_type, store, whole_buffer},
    math::{Wide, vectorised},
    samplers::derived,
};
use cubecl::prelude::*;
use std::mem::MaybeUninit;

/// Rows whose places the host draws together, a row in each lane.
const LANES: usize = 64;

/// Each row is a permutation of `0..len`. One unit makes a whole row.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub len: usize,
}

/// Where elements `2 * pair` and `2 * pair + 1` enter their row, each at or before its own index.
#[cube]
#[inline(always)]
fn places(key: Block, pair: u32) -> (u32, u32) {
    let words = derived(key, pair, 0u32);
    (below(words.a, words.b, 2 * pair + 1), below(words.c, words.d, 2 * pair + 2))
}

/// The 64-bit fraction of two words, times `bound`, rounded down.
#[cube]
#[inline(always)]
fn below(low: u32, high: u32, bound: u32) -> u32 {
    Wide::new(Wide::product(low, bound).high, 0u32).plus_product(high, bound).high
}

impl Shuffle {
    fn shuffle_rows(&self, keys: &[Block], rows: &mut [u32]) {
        let words: [[u32; LANES]; 4] = std::array::from_fn(|word| {
            std::array::from_fn(|lane| keys.get(lane).map_or(0, |&key| <[u32; 4]>::from(key)[word]))
        });
        let mut drawn = [[0; LANES]; 2];
        for pair in 0..self.len.div_ceil(2) {
            vectorised(
                #[inline(always)]
                || {
                    for lane in 0..keys.len().next_multiple_of(16).min(LANES) {
                        let [a, b, c, d] = &words;
                        let key = Block::new(a[lane], b[lane], c[lane], d[lane]);
                        (drawn[0][lane], drawn[1][lane]) = places(key, pair as u32);
                    }
                },
            );
            for (element, drawn) in (2 * pair..self.len).zip(&drawn) {
                for (row, &place) in rows.chunks_exact_mut(self.len).zip(drawn) {
                    row[element] = row[place as usize];
                    row[place as usize] = element as u32;
                }
            }
        }
    }
}

// SAFETY: every row is written whole, and a launch has one item for each row.
unsafe impl Routine for Shuffle {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        key_bytes(rows)
    }

    fn run(&self, layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        for_each_batch(layout, output, self.len, LANES, |keys, output| {
            let mut rows = vec![0; keys.len() * self.len];
            for (keys, rows) in keys.chunks(LANES).zip(rows.chunks_mut(LANES * self.len)) {
                self.shuffle_rows(keys, rows);
            }
            store(&rows, layout.storage, output);
        });
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let rows = layout.part.events();
        if rows * self.len == 0 {
            return;
        }
        let (cubes, dim, share) = Share::launch(client, rows);
        // SAFETY: the items are the output's rows, and no place lies past its element.
        unsafe {
            shuffle::launch_unchecked(
                client,
                cubes,
                dim,
                address_type(rows * self.len.max(4)),
                Keys::args(client, layout, &buffers)(),
                share,
                self.len,
                whole_buffer(&buffers.output, layout.storage.size()),
                layout.storage.elem(),
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn shuffle<O: Numeric>(
    keys: &Keys,
    share: &Share,
    len: usize,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    for row in share.start()..share.end() {
        let key = keys.of(row);
        for even in range_stepped(0usize, len, 2usize) {
            let (first, second) = places(key, (even / 2) as u32);
            enter::<O>(output, row * len, even, first as usize);
            if even + 1 < len {
                enter::<O>(output, row * len, even + 1, second as usize);
            }
        }
    }
}

#[cube]
fn enter<O: Numeric>(output: &mut [O], row: usize, element: usize, place: usize) {
    if place < element {
        output[row + element] = output[row + place];
    }
    output[row + place] = O::cast_from(element);
}
