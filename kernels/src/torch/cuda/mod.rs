//! PyTorch's CUDA generator: a grid of threads that each have a Philox stream, and fill a tensor in turns.
//!
//! In a turn, a thread makes `rows * run` values. Its `run` neighbouring values come next to those of the
//! next thread, and a row has those of every thread.

mod device;
mod floats;
mod host;
mod integers;

pub use floats::{Below, Exponential, MirroredExponential, Normal, Uniform};
pub use integers::{Remainder, WIDE_SPAN, WideRemainder};

use crate::{
    engines::BLOCK_WORDS,
    launch::{Buffers, HostInput, Layout, Routine},
    samplers::{SamplerArg, block_values},
};
use cubecl::prelude::Client;
use std::mem::MaybeUninit;

/// Threads in one of PyTorch's blocks.
pub const BLOCK_THREADS: usize = 256;

/// Where a thread's values of one turn go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Pattern {
    rows: usize,
    /// 1, 2, 4 or 8.
    run: usize,
    /// The Philox blocks that they come from.
    blocks: usize,
}

/// One of PyTorch's kernels. It reads only the seed and the offset of its position.
#[derive(Clone, Copy, Debug)]
pub struct Threads<S> {
    sampler: S,
    /// The most that the card holds: a multiple of [`BLOCK_THREADS`].
    card: usize,
    pattern: Pattern,
}

impl<S: SamplerArg> Threads<S> {
    /// The kernel of every distribution: a block's values go to as many rows.
    pub fn new(sampler: S, card: usize) -> Self {
        assert!(card > 0 && card.is_multiple_of(BLOCK_THREADS));
        Self { sampler, card, pattern: Pattern { rows: block_values::<S>(), run: 1, blocks: 1 } }
    }

    fn threads(&self, len: usize) -> usize {
        len.next_multiple_of(BLOCK_THREADS).clamp(BLOCK_THREADS, self.card)
    }
}

impl Threads<Below<f32>> {
    /// Dropout's kernel, for `len` elements of this size. It takes the widest vectors that divide them.
    pub fn dropout(kept: Below<f32>, card: usize, len: usize, element_bytes: usize) -> Self {
        let widest = (16 / element_bytes).clamp(1, 8).ilog2();
        match 1usize << len.trailing_zeros().min(widest) {
            1 => Self::new(kept, card),
            run => {
                let pattern = Pattern { rows: 1, run, blocks: run.div_ceil(BLOCK_WORDS) };
                Self { pattern, ..Self::new(kept, card) }
            }
        }
    }
}

// SAFETY: the turns' rows cover the output exactly once, and both twins stop at its end.
unsafe impl<S: SamplerArg> Routine for Threads<S> {
    /// How far PyTorch moves its offset. Dropout with a run of two reads further.
    fn words(&self, events: u64) -> u128 {
        let turn = self.threads(events as usize) * block_values::<S>();
        u128::from(events.div_ceil(turn as u64)) * BLOCK_WORDS as u128
    }

    fn run(&self, layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::run(self, layout, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { device::launch(self, client, layout, &buffers) };
    }
}
