//! Classes in a weighted random order, all at once (Efraimidis and Spirakis, 2006).
//!
//! Each class finishes a race after an exponential time whose rate is its weight. The finishing order is
//! that of draws without replacement.

mod device;
mod finish;

use super::keys::{for_each_row, key_bytes, key_words};
use crate::{
    engines::{BLOCK_WORDS, Block, TILE_WORDS},
    launch::{Buffers, HostInput, Layout, Routine, load, store},
    math::{Real, constant, vectorised},
};
use cubecl::prelude::Client;
use finish::{block, class_or_none, finishing_time};
use std::{marker::PhantomData, mem::MaybeUninit};

/// Each row is the first `draws` of its `classes`. The input is the rows' entries, read in precision `P`.
#[derive(Clone, Copy, Debug)]
pub struct Race<P> {
    pub classes: usize,
    /// At most `classes`.
    pub draws: usize,
    /// Whether the entries are logits, or weights.
    pub logits: bool,
    pub precision: PhantomData<P>,
}

impl<P: Real> Race<P> {
    /// Sets `runners` to a row's finishing times, each with its class.
    fn time(&self, entries: &HostInput<'_>, row: usize, key: Block, runners: &mut Vec<(u64, u32)>) {
        runners.clear();
        let (mut loaded, mut words) = ([constant::<P>(0.0); TILE_WORDS], [0; TILE_WORDS]);
        let mut times = [0u64; TILE_WORDS];
        for first in (0..self.classes).step_by(TILE_WORDS) {
            let len = TILE_WORDS.min(self.classes - first);
            load(entries, row * self.classes + first, &mut loaded[..len]);
            vectorised(
                #[inline(always)]
                || {
                    let blocks = words[..len.next_multiple_of(BLOCK_WORDS)].as_chunks_mut().0;
                    for (number, words) in blocks.iter_mut().enumerate() {
                        *words = block(key, first / BLOCK_WORDS + number).into();
                    }
                    let tile = times.iter_mut().zip(&loaded[..len]).zip(&words);
                    // Two loops, so that each vectorises.
                    if self.logits {
                        for ((time, &entry), &word) in tile {
                            *time = finishing_time(entry, word, true).into();
                        }
                    } else {
                        for ((time, &entry), &word) in tile {
                            *time = finishing_time(entry, word, false).into();
                        }
                    }
                },
            );
            runners.extend(times[..len].iter().copied().zip(first as u32..));
        }
    }
}

// SAFETY: every row is written whole, and the launches state why they stay inside their buffers.
unsafe impl<P: Real> Routine for Race<P> {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        key_bytes(rows).max(self.classes as u64 * size_of::<u64>() as u64)
    }

    fn host_scratch_bytes(&self) -> u64 {
        self.classes as u64 * size_of::<(u64, u32)>() as u64
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let buffers = || (Vec::new(), Vec::new());
        for_each_row(
            layout,
            output,
            self.draws,
            buffers,
            |(runners, classes), row, key, output| {
                self.time(&inputs[0], row, key, runners);
                runners.select_nth_unstable(self.draws - 1);
                let first = &mut runners[..self.draws];
                first.sort_unstable();
                let (winner, _) = first[0];
                let class =
                    |&(time, class): &(u64, u32)| class_or_none(winner.into(), time.into(), class);
                classes.clear();
                classes.extend(first.iter().map(class));
                store(classes, layout.storage, output);
            },
        );
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { device::launch(self, client, layout, &buffers) };
    }
}
