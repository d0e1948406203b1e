//! A row that a team holds in its registers, with its dropout's mask.

use crate::{
    elementwise::inputs::vector_size,
    engines::{BLOCK_WORDS, Block, Words},
    families::perturbations::Dropout,
    launch::{
        Blueprint, Buffers, CUBE_UNITS, Fold, Layout, PartMap, Start, Team, across_team, cpu_cores,
        stored,
    },
    math::{Real, Wide, constant},
    samplers::SamplerArg,
};
use cubecl::{prelude::*, std::tensor::layout::linear::LinearView};

/// The blocks of a row that a unit takes, while the team can grow instead.
const TURNS: usize = 4;
/// A unit's mask fits one word.
const MOST_TURNS: usize = u32::BITS as usize / BLOCK_WORDS;
/// A larger team leaves each unit too few registers.
const MOST_UNITS: usize = 512;

/// Which way a kernel runs. A backward pass has the output's gradient as one more input, the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    Forward,
    Backward,
}

/// Rows whose elements are the layout's events.
#[derive(Clone, Copy, Debug)]
pub struct DroppedRows<F: Real> {
    pub len: usize,
    /// `None` if it drops nothing.
    pub dropout: Option<Dropout<F>>,
}

fn most_units(client: &Client) -> usize {
    1 << MOST_UNITS.min(client.properties().hardware.max_units_per_cube as usize).ilog2()
}

impl<F: Real> DroppedRows<F> {
    /// Whether these kernels can run on the device.
    pub fn suit(&self, client: &Client, layout: &Layout) -> bool {
        cpu_cores(client).is_none()
            && Blueprint::of(layout, client) == Blueprint::Interleaved
            && layout.position.engine.leaps()
            && layout.part.events() > 0
            && layout.part.run_len % self.len == 0
            && self.len <= most_units(client) * MOST_TURNS * BLOCK_WORDS
    }

    pub(super) fn team(&self, client: &Client) -> Team {
        let units = self.len.div_ceil(TURNS * BLOCK_WORDS).min(most_units(client));
        Team::new(client, units, CUBE_UNITS / 2)
    }

    /// The size of the vectors that `tensors` can be read in.
    pub(super) fn width(&self, tensors: &[TensorBinding]) -> usize {
        if self.len % BLOCK_WORDS == 0 { vector_size(tensors, BLOCK_WORDS) } else { 1 }
    }

    pub(super) fn arg(&self, client: &Client, layout: &Layout, buffers: &Buffers) -> RowsLaunch<F> {
        let (part, team) = (&layout.part, self.team(client));
        let lead = layout.position.offset % BLOCK_WORDS as u64;
        let steps = part.axes.iter().map(|axis| axis.stride).chain([self.len as u64]);
        let aligned = steps.chain([part.first + lead]).all(|step| step % BLOCK_WORDS as u64 == 0);
        let (words, blocks) = (Words::new(layout.position), part.end() / BLOCK_WORDS as u64 + 3);
        let turns = self.len.div_ceil(team.units * BLOCK_WORDS);
        RowsLaunch::new(
            Start::arg(layout, words, blocks, buffers.cursor.as_ref()),
            PartMap::arg(part, lead as usize),
            self.dropout.map(|dropout| dropout.arg()).into(),
            part.events() / self.len,
            self.len,
            Holding { team, values: turns * BLOCK_WORDS, aligned },
        )
    }
}

/// How a team holds a row. Its members take its blocks in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Holding {
    pub team: Team,
    /// Those of each unit.
    pub values: usize,
    /// Whether each row starts a block of words.
    aligned: bool,
}

/// [`DroppedRows`] on the device. A unit's values past the row's end repeat its last ones.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Rows<F: Real> {
    start: Start,
    part: PartMap,
    dropout: ComptimeOption<Dropout<F>>,
    pub count: usize,
    pub len: usize,
    #[cube(comptime)]
    pub holding: Holding,
}

#[cube]
pub(super) fn is_set(bits: u32, #[comptime] at: usize) -> bool {
    bits & comptime!(1u32 << at) != 0
}

#[cube]
impl<F: Real> Rows<F> {
    /// The number of this unit's team.
    pub(super) fn team(&self) -> usize {
        ABSOLUTE_POS / comptime!(self.holding.team.units)
    }

    /// The column of this unit's value number `at`.
    fn column(&self, #[comptime] at: usize) -> usize {
        let units = comptime!(self.holding.team.units);
        let first = comptime!(at / BLOCK_WORDS * BLOCK_WORDS * units + at % BLOCK_WORDS);
        ABSOLUTE_POS % units * BLOCK_WORDS + first
    }

    /// `value`, or 0 past the row's end.
    pub(super) fn within(&self, value: F, #[comptime] at: usize) -> F {
        select(self.column(at) < self.len, value, constant::<F>(0.0))
    }

    /// The sum over the row of what each unit has summed.
    pub(super) fn total(&self, sum: F) -> F {
        across_team::<F>(sum, Fold::Sum, comptime!(self.holding.team))
    }

    pub(super) fn read<I: Numeric, V: Numeric, N: Size>(
        &self,
        tensor: &LinearView<'static, Vector<I, N>>,
        row: usize,
    ) -> Array<V> {
        let width = N::value().comptime();
        let mut values = Array::<V>::new(comptime!(self.holding.values));
        #[unroll]
        for vector in 0..comptime!(self.holding.values / width) {
            let column = min(self.column(comptime!(vector * width)), self.len - width);
            let read = tensor.read_unchecked((row * self.len + column) / width);
            #[unroll]
            for lane in 0..width {
                values[vector * width + lane] = V::cast_from(read.extract(lane));
            }
        }
        values
    }

    pub(super) fn write<O: Numeric, N: Size>(
        &self,
        values: &Array<F>,
        output: &mut [Vector<O, N>],
        row: usize,
    ) {
        let width = N::value().comptime();
        #[unroll]
        for vector in 0..comptime!(self.holding.values / width) {
            let column = self.column(comptime!(vector * width));
            let mut joined = Vector::<F, N>::empty();
            #[unroll]
            for lane in 0..width {
                joined.insert(lane, values[vector * width + lane]);
            }
            if column < self.len {
                output[(row * self.len + column) / width] = stored::<F, O, N>(joined);
            }
        }
    }

    /// A bit for each of this unit's values that is dropped.
    pub(super) fn mask(&self, row: usize) -> u32 {
        let mut mask = 0u32;
        #[comptime]
        if let ComptimeOption::Some(dropout) = &self.dropout {
            let units = comptime!(self.holding.team.units);
            let run = self.part.run_of(row * self.len, self.part.run_len);
            let word = self.part.locate(run, row * self.len - run * self.part.run_len);
            let block = word.shifted_right(comptime!(BLOCK_WORDS.ilog2()));
            let mut reader =
                self.start.seek(run, block.plus(Wide::from_index(ABSOLUTE_POS % units)));
            #[unroll]
            for turn in 0..comptime!(self.holding.values / BLOCK_WORDS) {
                let mut ahead = reader.fork();
                let mut bits =
                    hits::<F>(dropout, reader.next_block_then_skip(comptime!(units as u32 - 1)));
                if comptime!(!self.holding.aligned) {
                    ahead.next_block();
                    bits |= hits::<F>(dropout, ahead.next_block()) << 4;
                    bits = (bits >> (word.low & 3)) & 15;
                }
                mask |= bits << comptime!((turn * BLOCK_WORDS) as u32);
            }
        }
        mask
    }

    /// Value number `at` after the dropout.
    pub(super) fn dropped(&self, value: F, mask: u32, #[comptime] at: usize) -> F {
        #[comptime]
        match &self.dropout {
            ComptimeOption::Some(dropout) => {
                select(is_set(mask, at), constant::<F>(0.0), value * dropout.scale)
            }
            ComptimeOption::None => value,
        }
    }
}

#[cube]
fn hits<F: Real>(dropout: &Dropout<F>, words: Block) -> u32 {
    select(dropout.dropped.hits(words.a), 1u32, 0u32)
        | select(dropout.dropped.hits(words.b), 2u32, 0u32)
        | select(dropout.dropped.hits(words.c), 4u32, 0u32)
        | select(dropout.dropped.hits(words.d), 8u32, 0u32)
}
