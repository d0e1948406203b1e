//! Draws that another kernel makes in its own registers.

mod formula;
mod numbers;
mod sampler;

use crate::{
    engines::{BLOCK_WORDS, Engine, Position, Words},
    launch::{Blueprint, Layout, Routine},
    math::Wide,
};
use cubecl::prelude::*;
use sampler::InlineSampler;

/// A whole draw as a sampler's name and numbers, which is how it passes through Burn's fusion.
///
/// Its first element is the first of a Philox block, since other starts and engines are costly to seek.
#[derive(Clone, Debug)]
pub struct Inline {
    /// It decides the kernel's code. The other fields are run-time values.
    pub name: &'static str,
    /// Seed, stream and offset.
    pub position: [u64; 3],
    pub parameters: Vec<f64>,
}

impl Inline {
    /// The job as an inline draw, if it has a closed form and that would be faster.
    pub fn of(routine: &dyn Routine, layout: &Layout, client: &Client) -> Option<Self> {
        let Position { engine, seed, stream, offset } = layout.position;
        // On a CPU, our own kernel makes many blocks in each instruction.
        let suits = Blueprint::of(layout, client) == Blueprint::Interleaved
            && engine == Engine::Philox
            && layout.keyed.is_none()
            && layout.part.axes.is_empty()
            && layout.part.run_len > 0;
        let sampler = InlineSampler::of(routine).filter(|_| suits)?;
        let values = sampler.block_values() as u64;
        let aligned = offset % BLOCK_WORDS as u64 == 0 && layout.part.first % values == 0;
        aligned.then(|| Self {
            name: sampler.name(),
            position: [seed, stream, offset + layout.part.first / values * BLOCK_WORDS as u64],
            parameters: sampler.parameters(),
        })
    }

    /// Whether [`of`](Self::of) can give this name.
    pub fn is_name(name: &str) -> bool {
        InlineSampler::NAMES.contains(&name) || formula::is_name(name)
    }
}

/// An [`Inline`] draw in a kernel. A unit takes a *chunk* of its elements: a whole number of blocks.
#[derive(CubeType, CubeLaunch)]
pub struct InlineDraw {
    words: Words,
    sampler: InlineSampler,
}

impl InlineDraw {
    /// Takes the fields of an [`Inline`].
    pub fn new(name: &str, [seed, stream, offset]: [u64; 3], parameters: &[f64]) -> Self {
        Self {
            words: Words::new(Position { engine: Engine::Philox, seed, stream, offset }),
            sampler: InlineSampler::named(name, parameters),
        }
    }

    /// The elements that one block makes.
    pub fn block_values(&self) -> usize {
        self.sampler.block_values()
    }

    pub fn arg(&self) -> InlineDrawLaunch {
        InlineDrawLaunch::new(self.words.arg(), self.sampler.arg())
    }
}

#[cube]
impl InlineDraw {
    /// Stores the `blocks` blocks of chunk number `chunk` in `words[at..]`.
    pub fn read_chunk(
        &self,
        chunk: usize,
        words: &mut [u32],
        #[comptime] at: usize,
        #[comptime] blocks: usize,
    ) {
        let mut reader = self.words.seek(Wide::from_index(chunk * blocks));
        #[unroll]
        for block in 0..blocks {
            reader.next_block().store(words, at + block * BLOCK_WORDS);
        }
    }

    /// A vector of values in their stored type. `place` gives where its chunk starts in `words`, and the
    /// number of its first element in the chunk. `first` and `second` are the sampler's inputs.
    pub fn vector<O: Numeric, N: Size>(
        &self,
        words: &[u32],
        first: Vector<O, N>,
        second: Vector<O, N>,
        #[comptime] place: (usize, usize),
    ) -> Vector<O, N> {
        self.sampler.vector::<O, N>(words, first, second, place)
    }
}
