//! Which kernel fills an element-wise draw, and in what steps. It is arithmetic alone, with no device.

use crate::{
    engines::{Block, Engine, TILE_WORDS},
    launch::{Blueprint, CUBE_UNITS, Part, VECTOR_BYTES},
    samplers::{Sampler, block_values},
};

/// Units that keep a large GPU busy. A draw takes more steps a unit only once it has these.
const BUSY_UNITS: usize = 1 << 18;
/// Blocks that a GPU unit draws before it samples any, so that their multiplications overlap.
const BLOCKS_IN_FLIGHT: usize = 8;
/// From this length on, a ragged end is worth a launch of its own, to keep vector stores for the rest.
const SPLIT_LEN: usize = 1 << 18;
/// The fewest elements that are worth waking a CPU core for.
const CORE_VALUES: usize = 1 << 14;

/// Units in a cube of the shifted kernel.
pub(super) const TILE_UNITS: usize = CUBE_UNITS / 2;
/// The shared memory that WebGPU guarantees.
const TILE_BYTES: usize = 16 << 10;
/// Chunks at a tile's end that the next tile draws again. One would do; eight keep the stores aligned.
pub(super) const OVERLAP: usize = 8;
/// Shorter runs would leave much of their last tile unused.
const SHORTEST_SHIFTED_RUN: usize = 1 << 17;

/// Blocks that a relay's unit hands over at a time: a cache line of `f32` values.
pub(super) const HANDED: usize = 8;
/// A relay has few runs, since each starts with a costly seek.
const RELAY_RUNS: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Hardware {
    /// `None` on a GPU.
    pub cpu_cores: Option<usize>,
    pub max_vector_size: usize,
    pub shared_bytes: usize,
    /// Without it each wide product is spelled out, and a browser may take minutes over a kernel with many.
    pub has_u64: bool,
}

/// The constants of a [`Sampler`].
#[derive(Clone, Copy, Debug)]
pub(super) struct SamplerShape {
    block_values: usize,
    /// Given if it rejects.
    retry_loops: Option<usize>,
    light: bool,
}

impl SamplerShape {
    pub(super) fn of<S: Sampler>() -> Self {
        let retry_loops = S::REJECTS.then_some(S::RETRY_LOOPS);
        Self { block_values: block_values::<S>(), retry_loops, light: S::LIGHT }
    }
}

/// What one kernel launch fills, and all that the choice depends on.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub hardware: Hardware,
    pub sampler: SamplerShape,
    pub engine: Engine,
    pub blueprint: Blueprint,
    pub element_bytes: usize,
    pub reads_inputs: bool,
    /// See [`Alignment`](super::Alignment), for this and the next.
    pub lead: usize,
    pub phase: usize,
    pub part: Part,
    /// Where its first element goes in the output.
    pub first_index: usize,
}

/// A kernel and its settings. A `segment` counts the elements that one unit, team or cube takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    Tiles { segment: usize },
    Shifted { segment: usize, tile: Tile },
    Relay { run: usize, handover: Handover },
    Teams { segment: usize, stride: Stride },
}

/// The shape of a unit's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stride {
    /// Units in a team.
    pub team: usize,
    /// Elements that a unit makes in a step: a whole number of blocks.
    pub chunk: usize,
    /// Steps whose words are read together.
    pub unroll: usize,
    /// The lead that every run shares, if runs also hold whole vectors. Chunks then follow the
    /// output's vectors, and otherwise the engine's blocks.
    pub vector_lead: Option<usize>,
    /// See [`Alignment`](super::Alignment).
    pub phase: usize,
}

impl Stride {
    /// A lead and a phase each reach into one more block.
    pub(super) fn extra_blocks(self) -> usize {
        usize::from(self.phase != 0) + usize::from(self.vector_lead > Some(0))
    }
}

/// What a cube of the shifted kernel holds in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    /// Elements that a unit makes in a turn: whole blocks and whole vectors.
    pub chunk: usize,
    pub turns: usize,
    pub lead: usize,
}

impl Tile {
    /// The elements that a tile stores.
    pub(super) fn len(self) -> usize {
        (self.turns * TILE_UNITS - OVERLAP) * self.chunk
    }
}

/// How a cube of the relay kernel shares its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handover {
    pub units: usize,
    /// See [`Stride`], for this and the next.
    pub lead: usize,
    pub phase: usize,
}

impl Handover {
    /// A lead and a phase each reach into one more block.
    pub(super) fn extra_blocks(self) -> usize {
        usize::from(self.lead != 0) + usize::from(self.phase != 0)
    }

    /// A unit's blocks in shared memory. An odd number spreads the units over the banks.
    pub(super) fn slots(self) -> usize {
        (HANDED + self.extra_blocks()) | 1
    }
}

impl Piece {
    /// The launches that fill this: none, itself, or its whole vectors and then its ragged end.
    pub(super) fn split(self) -> impl Iterator<Item = Self> {
        let len = self.part.events();
        let long = len >= SPLIT_LEN && self.part.axes.is_empty() && !self.suits_tiles();
        let ragged = if long { len % self.vector_chunk() } else { 0 };
        let body = len - ragged;
        let end = (ragged > 0).then(|| Self {
            part: Part { first: self.part.first + body as u64, ..Part::whole(ragged) },
            first_index: self.first_index + body,
            ..self
        });
        let part = Part { run_len: self.part.run_len - ragged, ..self.part };
        (len > 0).then_some(Self { part, ..self }).into_iter().chain(end)
    }

    pub(super) fn kernel(&self) -> Kernel {
        if self.suits_tiles() {
            return Kernel::Tiles { segment: self.blocked_len() };
        }
        let interleaved = match self.blueprint {
            Blueprint::Blocked => None,
            Blueprint::Interleaved if self.engine.leaps() => {
                Some(self.shifted().unwrap_or_else(|| self.large_teams()))
            }
            Blueprint::Interleaved => self.relay(),
        };
        interleaved.unwrap_or_else(|| Kernel::Teams {
            segment: self.blocked_len(),
            stride: self.lone_stride(),
        })
    }

    fn suits_tiles(&self) -> bool {
        self.blueprint == Blueprint::Blocked
            && self.hardware.cpu_cores.is_some()
            && self.phase == 0
            && self.part.run_len >= TILE_WORDS / 4
    }

    /// A draw that reads tensors waits for memory anyway, and one that rejects would wait at the barriers.
    fn shifted(&self) -> Option<Kernel> {
        let suits = self.hardware.cpu_cores.is_none()
            && self.phase == 0
            && self.part.run_len >= SHORTEST_SHIFTED_RUN
            && !self.reads_inputs
            && self.sampler.retry_loops.is_none();
        let lead = self.vector_lead().filter(|&lead| suits && lead > 0)?;
        let chunk = self.vector_chunk();
        let fitting = TILE_BYTES / (TILE_UNITS * chunk * self.element_bytes);
        let tile = Tile { chunk, turns: self.chunks_in_flight(chunk).min(fitting), lead };
        let segment = tile.len() * self.steps(TILE_UNITS, chunk).div_ceil(tile.turns);
        Some(Kernel::Shifted { segment, tile })
    }

    fn relay(&self) -> Option<Kernel> {
        let suits = self.hardware.cpu_cores.is_none()
            && self.part.axes.is_empty()
            && self.part.run_len >= SPLIT_LEN / 2;
        let lead = self.vector_lead().filter(|_| suits)?;
        let handover = Handover { units: CUBE_UNITS / 2, lead, phase: self.phase };
        let fitting = self.hardware.shared_bytes / (handover.slots() * size_of::<Block>());
        let blocks = self.part.run_len / self.sampler.block_values;
        Some(Kernel::Relay {
            handover: Handover { units: 1 << fitting.min(handover.units).ilog2(), ..handover },
            // A power of two leaves the fewest set bits in a seek.
            run: blocks.div_ceil(RELAY_RUNS).next_power_of_two().max(HANDED),
        })
    }

    fn large_teams(&self) -> Kernel {
        let lone = self.lone_stride();
        // A lone run always takes a whole cube, so that its length picks no new kernel.
        let team = match self.part.axes.is_empty() {
            true => CUBE_UNITS,
            false => self.part.run_len.div_ceil(lone.chunk).next_power_of_two().min(CUBE_UNITS),
        };
        let steps = self.steps(team, lone.chunk);
        let unroll = match steps >= BLOCKS_IN_FLIGHT && lone.vector_lead.is_some() {
            true => self.chunks_in_flight(lone.chunk),
            false => 1,
        };
        Kernel::Teams {
            segment: team * lone.chunk * steps,
            stride: Stride { team, unroll, ..lone },
        }
    }

    /// The steps of a team of one.
    fn lone_stride(&self) -> Stride {
        let vector_lead = self.vector_lead();
        let chunk = vector_lead.map_or(self.sampler.block_values, |_| self.vector_chunk());
        Stride { team: 1, chunk, unroll: 1, vector_lead, phase: self.phase }
    }

    fn chunks_in_flight(&self, chunk: usize) -> usize {
        let plain = (BLOCKS_IN_FLIGHT * self.sampler.block_values / chunk).max(1);
        if self.hardware.has_u64 { self.sampler.retry_loops.unwrap_or(plain) } else { 1 }
    }

    pub(super) fn vector_size(&self) -> usize {
        if self.sampler.retry_loops.is_some() && !self.hardware.has_u64 {
            return 1;
        }
        (VECTOR_BYTES / self.element_bytes).min(self.hardware.max_vector_size)
    }

    /// The fewest elements that are whole blocks and whole vectors.
    fn vector_chunk(&self) -> usize {
        self.vector_size().max(self.sampler.block_values)
    }

    /// See [`Stride::vector_lead`].
    fn vector_lead(&self) -> Option<usize> {
        let per_block = self.sampler.block_values as u64;
        let lead = (self.part.first + self.lead as u64) % per_block;
        let whole_vectors = (self.part.run_len | self.first_index) % self.vector_chunk() == 0;
        // A short draw is not worth compiling a kernel for its lead.
        let worthwhile = lead == 0 || self.part.events() >= SPLIT_LEN / 2;
        let shared = self.part.axes.iter().all(|axis| axis.stride % per_block == 0);
        (whole_vectors && worthwhile && shared).then_some(lead as usize)
    }

    /// The length that gives each core, or each unit of a GPU, one run.
    fn blocked_len(&self) -> usize {
        let events = self.part.events();
        let len = match self.hardware.cpu_cores {
            Some(cores) => events.div_ceil(cores).max(CORE_VALUES),
            None => events.div_ceil(BUSY_UNITS),
        };
        len.next_multiple_of(2 * TILE_WORDS)
    }

    /// The chunks that each unit of a GPU team takes. Few keep the stores close together, and many
    /// spread the cost of seeking.
    fn steps(&self, team: usize, chunk: usize) -> usize {
        let most = match self.engine {
            Engine::Philox if self.sampler.light => 4,
            // Short units even out the retries.
            Engine::Philox if self.sampler.retry_loops.is_some() => 8,
            Engine::Philox => 32,
            _ => 64,
        };
        let wanted =
            (self.part.events() / (chunk * BUSY_UNITS)).min(self.part.run_len / (team * chunk));
        1 << wanted.clamp(1, most).ilog2()
    }
}

#[cfg(test)]
mod tests;
