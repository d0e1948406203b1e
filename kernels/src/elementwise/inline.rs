//! Draws that another kernel makes in its own registers.

use super::sampling::sample_one;
use crate::{
    engines::BLOCK_WORDS,
    families::samplers::{Inputs, Sampler, SamplerArg, block_values},
    launch::{
        Axis, Blueprint, Compiled, EventWords, Expand, Given, InlineSampler, Layout, Part, Routine,
        Sample, Stored, Width, inline_vector, stored,
    },
};
use cubecl::{prelude::*, server::Handle};
use std::{
    any::{Any, TypeId, type_name},
    fmt,
    hash::{Hash, Hasher},
    rc::Rc,
    sync::Arc,
};

/// The most elements that one block makes.
const MOST_BLOCK_VALUES: usize = 2 * BLOCK_WORDS;

/// A draw each of whose runs starts a Philox block, since other starts and engines are costly to seek.
#[derive(Clone)]
pub struct Inline {
    sampler: InlineSampler,
    /// Its events are blocks.
    blocks: Layout,
}

impl Inline {
    /// The job as an inline draw, if it has a closed form and that would be faster.
    pub fn of(routine: &dyn Routine, layout: &Layout, client: &Client) -> Option<Self> {
        let Part { first, run_len, ref axes } = layout.part;
        // On a CPU, our own kernel makes many blocks in each instruction.
        let suits = Blueprint::of(layout, client) == Blueprint::Interleaved
            && EventWords::suits(layout)
            && layout.part.events() > 0
            // A chunk, which is as long as the block of any draw in its kernel, may not span two runs.
            && (axes.is_empty() || run_len % MOST_BLOCK_VALUES == 0);
        let sampler = suits.then(|| routine.inline())??;
        let values = sampler.block_values;
        let in_blocks = |events: u64| (events % values as u64 == 0).then(|| events / values as u64);
        let axes = axes.iter().map(|axis| Some(Axis { stride: in_blocks(axis.stride)?, ..*axis }));
        let (first, axes) = (in_blocks(first)?, axes.collect::<Option<_>>()?);
        let part = Part { first, run_len: run_len.div_ceil(values), axes };
        Some(Self { sampler, blocks: Layout { part, keyed: layout.keyed.clone(), ..*layout } })
    }

    /// The elements that one block makes.
    pub fn block_values(&self) -> usize {
        self.sampler.block_values
    }

    /// `cursor` is that of the job's [`Buffers`](crate::launch::Buffers).
    pub fn arg(&self, cursor: Option<&Handle>) -> InlineDrawLaunch {
        InlineDrawLaunch::new(EventWords::arg(&self.blocks, 1, cursor), self.sampler.clone())
    }
}

/// An [`Inline`] draw in a kernel. A unit takes a *chunk* of its elements: a whole number of blocks.
#[derive(CubeType, CubeLaunch)]
pub struct InlineDraw {
    words: EventWords,
    sampler: InlineSampler,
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
        let mut reader = self.words.seek(chunk * blocks, 0usize, 1usize);
        #[unroll]
        for block in 0..blocks {
            reader.next_block().store(words, at + block * BLOCK_WORDS);
        }
    }

    /// A vector of values in their stored type. `place` gives where its chunk starts in `words`, and the
    /// number of its first element in the chunk. `first` and `second` are the sampler's inputs.
    pub fn vector<I: Numeric, O: Numeric, N: Size>(
        &self,
        words: &[u32],
        first: Vector<I, N>,
        second: Vector<I, N>,
        #[comptime] place: (usize, usize),
    ) -> Vector<O, N> {
        inline_vector::<I, O, N>(&self.sampler, words, first, second, place)
    }
}

pub(super) fn erased<S: SamplerArg>(sampler: S) -> InlineSampler {
    let register = move |launcher: &mut KernelLauncher| {
        Compiled(Arc::new(CodeOf::<S>(S::register(sampler.arg(), launcher))))
    };
    InlineSampler { block_values: block_values::<S>(), register: Arc::new(register) }
}

struct CodeOf<S: Sampler>(S::CompilationArg);

/// CubeCL's cache on disk tells kernels apart by this.
impl<S: Sampler> fmt::Debug for CodeOf<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(type_name::<S>()).field(&self.0).finish()
    }
}

impl<S: Sampler> Expand for CodeOf<S> {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| self.0 == other.0)
    }

    fn hash_into(&self, mut state: &mut dyn Hasher) {
        (TypeId::of::<S>(), &self.0).hash(&mut state);
    }

    fn expand(&self, builder: &mut KernelBuilder) -> Sample {
        let sampler = S::expand(&self.0, builder);
        Rc::new(move |scope, words, [first, second], place| {
            sample::expand::<S, Given, Stored, Width>(scope, &sampler, words, first, second, place)
        })
    }
}

#[cube]
fn sample<S: Sampler, I: Numeric, O: Numeric, N: Size>(
    sampler: &S,
    words: &[u32],
    first: Vector<I, N>,
    second: Vector<I, N>,
    #[comptime] place: (usize, usize),
) -> Vector<O, N> {
    let first = Vector::<S::Value, N>::cast_from(first);
    let second = Vector::<S::Value, N>::cast_from(second);
    let mut values = Vector::<S::Value, N>::empty();
    #[unroll]
    for lane in 0..N::value().comptime() {
        let mut inputs = Inputs::<S::Value>::none();
        inputs.first = first.extract(lane);
        inputs.second = second.extract(lane);
        values.insert(lane, sample_one::<S>(sampler, words, inputs, place.1 + lane, place.0));
    }
    stored::<S::Value, O, N>(values)
}
