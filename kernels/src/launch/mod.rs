//! Element-wise draws on a CubeCL device: which unit writes which index.

mod cursor;
mod layout;
mod operands;
mod relay;
mod sampling;
mod share;
mod shifted;
mod store;
mod teams;
mod tiles;

pub use cursor::CursorUpdate;
pub(crate) use layout::{EventWords, Start, StartLaunch};
pub(crate) use share::Share;
pub(crate) use store::{stored, stored_scalar};

use crate::{
    draw::{Alignment, Buffers, Draw, Part, block_values},
    engines::{Engine, TILE_WORDS},
    samplers::Sampler,
};
use cubecl::{calculate_cube_count_elemwise, prelude::*, server::Handle};
use layout::Segments;
use teams::Stride;

/// How a launch shares the output among its units. Values do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blueprint {
    /// Neighbouring units write neighbouring vectors, so that a GPU's stores coalesce.
    Interleaved,
    /// Each unit writes one long run, so that CPU cores share no cache line.
    Blocked,
}

impl Blueprint {
    pub(crate) fn of(draw: &Draw, client: &Client) -> Self {
        draw.blueprint.unwrap_or(match cpu_cores(client) {
            Some(_) => Self::Blocked,
            None => Self::Interleaved,
        })
    }
}

/// Units in a GPU cube.
pub(crate) const CUBE_UNITS: usize = 256;
/// The widest store that GPUs make in one instruction, in bytes.
const VECTOR_BYTES: usize = 16;
/// Units that keep a large GPU busy. A draw takes more steps a unit only once it has these.
const BUSY_UNITS: usize = 1 << 18;
/// Blocks that a GPU unit draws before it samples any, so that their multiplications overlap.
const BLOCKS_IN_FLIGHT: usize = 8;
/// From this length on, a ragged end is worth a launch of its own, to keep vector stores for the rest.
const SPLIT_LEN: usize = 1 << 18;
/// The fewest elements that are worth waking a CPU core for.
const CORE_VALUES: usize = 1 << 14;

fn chunks_in_flight<S: Sampler>(chunk: usize) -> usize {
    match S::REJECTS {
        true => S::RETRY_LOOPS,
        false => (BLOCKS_IN_FLIGHT * block_values::<S>() / chunk).max(1),
    }
}

pub(crate) fn cpu_cores(client: &Client) -> Option<usize> {
    client.properties().hardware.num_cpu_cores.map(|cores| cores as usize)
}

/// The cubes that hold `units` independent units.
pub(crate) fn grid(client: &Client, units: usize) -> (CubeCount, CubeDim) {
    grid_with(client, units, CUBE_UNITS)
}

/// [`grid`], with cubes of `gpu_units` on a GPU.
fn grid_with(client: &Client, units: usize, gpu_units: usize) -> (CubeCount, CubeDim) {
    let per_cube = cpu_cores(client).map_or(gpu_units, |cores| cores.min(units));
    let dim = CubeDim::new_1d(per_cube as u32);
    (calculate_cube_count_elemwise(client, units, dim), dim)
}

/// The narrowest addresses for buffers of `len` elements, leaving room for units past the end.
pub(crate) fn address_type(len: usize) -> AddressType {
    AddressType::from_len(len.saturating_add(len / 2))
}

pub(crate) fn whole_buffer(handle: &Handle, elem_size: usize) -> BufferArg {
    // SAFETY: the length is the handle's own.
    unsafe { BufferArg::from_raw_parts(handle.clone(), handle.size_in_used() as usize / elem_size) }
}

/// One kernel launch: a part of the draw, and where in the buffers it goes.
struct Piece<'a, S: Sampler> {
    sampler: &'a dyn Fn() -> S::RuntimeArg,
    client: &'a Client,
    draw: &'a Draw,
    buffers: &'a Buffers,
    alignment: Alignment,
    part: Part,
    first_index: usize,
}

/// Writes the draw to the output from element `first_index` on.
pub(crate) fn fill<S: Sampler>(
    sampler: &dyn Fn() -> S::RuntimeArg,
    client: &Client,
    draw: &Draw,
    buffers: Buffers,
    first_index: usize,
) {
    let len = draw.part.events();
    if len == 0 {
        return;
    }
    let piece = |part, first_index| Piece::<S> {
        sampler,
        client,
        draw,
        buffers: &buffers,
        alignment: Alignment::of::<S>(draw.position),
        part,
        first_index,
    };
    let whole = piece(draw.part.clone(), first_index);
    let ragged = len % whole.vector_chunk();
    if ragged != 0 && len >= SPLIT_LEN && draw.part.axes.is_empty() && !whole.suits_tiles() {
        let (first, body) = (draw.part.first, len - ragged);
        piece(Part { first, ..Part::whole(body) }, first_index).launch();
        piece(Part { first: first + body as u64, ..Part::whole(ragged) }, first_index + body)
            .launch();
    } else {
        whole.launch();
    }
}

impl<S: Sampler> Piece<'_, S> {
    fn vector_size(&self) -> usize {
        let widest = self.client.properties().hardware.max_vector_size;
        (VECTOR_BYTES / self.draw.storage.size()).min(widest)
    }

    /// The fewest elements that are whole blocks and whole vectors.
    fn vector_chunk(&self) -> usize {
        self.vector_size().max(block_values::<S>())
    }

    /// See [`Stride::vector_lead`].
    fn vector_lead(&self) -> Option<usize> {
        let per_block = block_values::<S>() as u64;
        let lead = (self.part.first + self.alignment.lead as u64) % per_block;
        let whole_vectors = (self.part.run_len | self.first_index) % self.vector_chunk() == 0;
        // A short draw is not worth compiling a kernel for its lead.
        let worthwhile = lead == 0 || self.part.events() >= SPLIT_LEN / 2;
        let shared = self.part.axes.iter().all(|axis| axis.stride % per_block == 0);
        (whole_vectors && worthwhile && shared).then_some(lead as usize)
    }

    fn suits_tiles(&self) -> bool {
        Blueprint::of(self.draw, self.client) == Blueprint::Blocked
            && cpu_cores(self.client).is_some()
            && self.alignment.phase == 0
            && self.part.run_len >= TILE_WORDS / 4
    }

    /// The length that gives each core, or each unit of a GPU, one run.
    fn blocked_len(&self) -> usize {
        let events = self.part.events();
        let len = match cpu_cores(self.client) {
            Some(cores) => events.div_ceil(cores).max(CORE_VALUES),
            None => events.div_ceil(BUSY_UNITS),
        };
        len.next_multiple_of(2 * TILE_WORDS)
    }

    /// The chunks that each unit of a GPU team takes. Few keep the stores close together, and many
    /// spread the cost of seeking.
    fn steps(&self, team: usize, chunk: usize) -> usize {
        let most = match self.draw.position.engine {
            Engine::Philox if S::LIGHT => 4,
            Engine::Philox => 32,
            _ => 64,
        };
        let wanted =
            (self.part.events() / (chunk * BUSY_UNITS)).min(self.part.run_len / (team * chunk));
        1 << wanted.clamp(1, most).ilog2()
    }

    fn launch(&self) {
        if self.suits_tiles() {
            return tiles::launch(self, Segments::new(self, self.blocked_len()));
        }
        let vector_lead = self.vector_lead();
        let chunk = if vector_lead.is_some() { self.vector_chunk() } else { block_values::<S>() };
        let interleaved = Blueprint::of(self.draw, self.client) == Blueprint::Interleaved;
        let engine = self.draw.position.engine;
        let stride = Stride { team: 1, chunk, unroll: 1, vector_lead, phase: self.alignment.phase };
        if interleaved && shifted::suits(self) {
            shifted::launch(self);
        } else if interleaved && engine.leaps() {
            // A lone run always takes a whole cube, so that its length picks no new kernel.
            let team = match self.part.axes.is_empty() {
                true => CUBE_UNITS,
                false => self.part.run_len.div_ceil(chunk).next_power_of_two().min(CUBE_UNITS),
            };
            let steps = self.steps(team, chunk);
            let unroll = match steps >= BLOCKS_IN_FLIGHT && vector_lead.is_some() {
                true => chunks_in_flight::<S>(chunk),
                false => 1,
            };
            teams::launch(
                self,
                Segments::new(self, team * chunk * steps),
                Stride { team, unroll, ..stride },
            );
        } else if interleaved && relay::suits(self) {
            relay::launch(self);
        } else {
            teams::launch(self, Segments::new(self, self.blocked_len()), stride);
        }
    }

    fn end_index(&self) -> usize {
        self.first_index + self.part.events()
    }

    fn start(&self) -> StartLaunch {
        Start::arg(self.alignment.words, self.buffers.cursor.as_ref())
    }

    fn address_type(&self) -> AddressType {
        let input_size = self.buffers.input_storage(0).size();
        let inputs = self.buffers.inputs.iter();
        let spans = inputs.map(|input| input.handle.size() as usize / input_size);
        address_type(spans.fold(self.end_index(), usize::max))
    }

    fn output(&self) -> BufferArg {
        // SAFETY: the output holds every event of the draw, by the contract of `Buffers`.
        unsafe { BufferArg::from_raw_parts(self.buffers.output.clone(), self.end_index()) }
    }

    fn elem_types(&self) -> [ElemType; 2] {
        [self.draw.storage.elem(), self.buffers.input_storage(0).elem()]
    }
}
