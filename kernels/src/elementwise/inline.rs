//! Draws that another kernel makes in its own registers.

use super::{Alignment, choose::Stride, sampling::sample_one, teams::read_chunk};
use crate::{
    engines::{BLOCK_WORDS, Engine, Position, Words},
    families::samplers::{Inputs, Sampler, SamplerArg, block_values},
    launch::{
        Axis, Blueprint, Compiled, EventWords, Expand, Given, InlineSampler, Layout, Part, Place,
        Routine, Sample, Stored, Width, inline_vector, stored,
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

/// A draw whose runs all start at the same place in a block, from an engine that leaps.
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
            && layout.position.engine.leaps()
            && layout.part.events() > 0
            // A chunk, which is as long as the block of any draw in its kernel, may not span two runs.
            && (axes.is_empty() || run_len % MOST_BLOCK_VALUES == 0);
        let mut sampler = suits.then(|| routine.inline(layout.position))??;
        let (values, first) = (sampler.block_values as u64, first + sampler.lead as u64);
        sampler.lead = (first % values) as usize;
        let in_blocks = |axis: &Axis| {
            (axis.stride % values == 0).then(|| Axis { stride: axis.stride / values, ..*axis })
        };
        let axes = axes.iter().map(in_blocks).collect::<Option<_>>()?;
        let part = Part { first: first / values, run_len: run_len.div_ceil(values as usize), axes };
        Some(Self { sampler, blocks: Layout { part, keyed: layout.keyed.clone(), ..*layout } })
    }

    /// The elements that one block makes.
    pub fn block_values(&self) -> usize {
        self.sampler.block_values
    }

    /// The fewest elements of a chunk, where two units may each make a block to use half of it.
    pub fn least_chunk(&self) -> usize {
        self.block_values() / if self.sampler.halves && !self.seeks_once() { 2 } else { 1 }
    }

    /// Room for the words of a chunk of this many elements. A lead and a phase each reach into one more block.
    pub fn chunk_words(&self, chunk: usize) -> usize {
        (chunk.div_ceil(self.block_values()) + 2) * BLOCK_WORDS
    }

    /// Whether a unit seeks only its first chunk, since that is costly and going on is cheap.
    fn seeks_once(&self) -> bool {
        self.blocks.position.engine != Engine::Philox && self.blocks.part.axes.is_empty()
    }

    /// For teams of `team` units, which take chunks of `chunk` elements in turn. `cursor` is that of the job's
    /// [`Buffers`](crate::launch::Buffers).
    pub fn arg(&self, cursor: Option<&Handle>, team: usize, chunk: usize) -> InlineDrawLaunch {
        let InlineSampler { lead, phase, block_values, .. } = self.sampler;
        let stride = Stride { team, chunk, unroll: 1, vector_lead: Some(lead), phase };
        let reading = Reading {
            stride,
            blocks: chunk.div_ceil(block_values),
            halved: chunk < block_values,
            seeks_once: self.seeks_once(),
        };
        InlineDrawLaunch::new(
            EventWords::arg(&self.blocks, 1, cursor),
            self.sampler.clone(),
            reading,
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reading {
    stride: Stride,
    /// In a chunk.
    blocks: usize,
    /// Whether a chunk is only half of its block.
    halved: bool,
    seeks_once: bool,
}

/// An [`Inline`] draw in a kernel. A unit takes a *chunk* of its elements: a whole number of blocks, or half of one.
#[derive(CubeType, CubeLaunch)]
pub struct InlineDraw {
    words: EventWords,
    sampler: InlineSampler,
    #[cube(comptime)]
    reading: Reading,
}

#[cube]
impl InlineDraw {
    /// A reader at chunk number `chunk`.
    pub fn seek(&self, chunk: usize) -> Words {
        let (blocks, halved) = (comptime!(self.reading.blocks), comptime!(self.reading.halved));
        self.words.seek(chunk * blocks / comptime!(1 + usize::from(halved)), 0usize, 1usize)
    }

    /// Stores the words of chunk number `chunk` in `words[at..]`. `reader` must have started at this unit's first
    /// chunk, and have been given for each since.
    pub fn read_chunk(
        &self,
        reader: &mut Words,
        chunk: usize,
        words: &mut [u32],
        #[comptime] at: usize,
    ) {
        let (blocks, stride) = (comptime!(self.reading.blocks), comptime!(self.reading.stride));
        if comptime!(self.reading.seeks_once) {
            read_chunk(reader, words, at, blocks, stride);
        } else {
            let mut fresh = self.seek(chunk);
            read_chunk(&mut fresh, words, at, blocks, stride);
        }
        if comptime!(self.reading.halved) {
            let half = comptime!(BLOCK_WORDS / 2);
            #[unroll]
            for word in 0..comptime!((1 + stride.extra_blocks()) * BLOCK_WORDS - half) {
                words[at + word] =
                    select(chunk % 2 == 1, words[at + word + half], words[at + word]);
            }
        }
    }

    /// A vector of values in their stored type.
    pub fn vector<I: Numeric, O: Numeric, N: Size>(
        &self,
        words: &[u32],
        inputs: &Sequence<Vector<I, N>>,
        #[comptime] place: Place,
    ) -> Vector<O, N> {
        let stride = comptime!(self.reading.stride);
        let word = comptime!(place.word + stride.phase);
        let element = comptime!(place.element + stride.vector_lead.unwrap_or(0));
        inline_vector::<I, O, N>(
            &self.sampler,
            words,
            inputs,
            comptime!(Place { word, element, ..place }),
        )
    }
}

pub(super) fn erased<S: SamplerArg>(sampler: S, position: Position) -> InlineSampler {
    let register = move |launcher: &mut KernelLauncher| {
        Compiled(Arc::new(CodeOf::<S>(S::register(sampler.arg(), launcher))))
    };
    let Alignment { lead, phase, .. } = Alignment::of::<S>(position);
    let halves = S::WORDS < BLOCK_WORDS;
    InlineSampler {
        block_values: block_values::<S>(),
        halves,
        lead,
        phase,
        register: Arc::new(register),
    }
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
        Rc::new(move |scope, words, given, place| {
            let mut inputs = Sequence::__expand_new(scope);
            given.into_iter().for_each(|input| inputs.__expand_push_method(scope, input));
            sample::expand::<S, Given, Stored, Width>(scope, &sampler, words, &inputs, place)
        })
    }
}

#[cube]
fn sample<S: Sampler, I: Numeric, O: Numeric, N: Size>(
    sampler: &S,
    words: &[u32],
    inputs: &Sequence<Vector<I, N>>,
    #[comptime] place: Place,
) -> Vector<O, N> {
    let mut values = Vector::<S::Value, N>::empty();
    #[unroll]
    for lane in 0..N::value().comptime() {
        let entries = Inputs::<S::Value> {
            first: entry::<I, S::Value, N>(inputs, 0usize, lane),
            second: entry::<I, S::Value, N>(inputs, 1usize, lane),
            third: entry::<I, S::Value, N>(inputs, 2usize, lane),
            fourth: entry::<I, S::Value, N>(inputs, 3usize, lane),
        };
        let word = comptime!(place.word + lane * place.lane_words.unwrap_or(0));
        let element = comptime!(place.element + if place.lane_words.is_some() { 0 } else { lane });
        values.insert(lane, sample_one::<S>(sampler, words, entries, element, word));
    }
    stored::<S::Value, O, N>(values)
}

/// A lane of input `number`, or 0 if there is no such input.
#[cube]
fn entry<I: Numeric, V: Numeric, N: Size>(
    inputs: &Sequence<Vector<I, N>>,
    #[comptime] number: usize,
    #[comptime] lane: usize,
) -> V {
    let count = inputs.len();
    if comptime!(number < count) {
        V::cast_from(inputs[number].extract(lane))
    } else {
        V::from_int(0)
    }
}
