//! Element-wise work on a CubeCL device: launches the kernel that [`choose`](super::choose) names.

use super::{
    Alignment,
    choose::{Hardware, Kernel, Piece, SamplerShape},
    relay,
    segments::Segments,
    shifted, teams, tiles,
};
use crate::{
    engines::Words,
    launch::{
        Axis, Blueprint, Buffers, Keyed, Layout, Part, Start, StartLaunch, Storage, cpu_cores,
    },
    math::Real,
    samplers::{Normal, Sampler, SamplerArg, block_values},
};
use cubecl::{prelude::*, server::Handle};
use std::ops::Range;

/// Writes the layout's events to the output from element `first_index` on.
///
/// # Safety
///
/// The output must hold that many elements, the inputs as many, and a cursor two words.
pub(crate) unsafe fn launch<S: Sampler>(
    sampler: &dyn Fn() -> S::RuntimeArg,
    client: &Client,
    layout: &Layout,
    buffers: Buffers,
    first_index: usize,
) {
    let Alignment { words, lead, phase } = Alignment::of::<S>(layout.position);
    let properties = &client.properties().hardware;
    let whole = Piece {
        hardware: Hardware {
            cpu_cores: cpu_cores(client),
            max_vector_size: properties.max_vector_size,
            shared_bytes: properties.max_shared_memory_size,
            has_u64: client.properties().supports_type(u64::elem_type_native()),
        },
        sampler: SamplerShape::of::<S>(),
        engine: layout.position.engine,
        blueprint: Blueprint::of(layout, client),
        element_bytes: layout.storage.size(),
        reads_inputs: !buffers.inputs.is_empty(),
        lead,
        phase,
        part: layout.part.clone(),
        first_index,
    };
    for piece in whole.split() {
        let launch = Launch::<S> { sampler, client, layout, buffers: &buffers, words, piece };
        let segments = |len| Segments::new(&launch.piece, len);
        match launch.piece.kernel() {
            Kernel::Tiles { segment } => tiles::launch(&launch, segments(segment)),
            Kernel::Shifted { segment, tile } => shifted::launch(&launch, segments(segment), tile),
            Kernel::Relay { run, handover } => relay::launch(&launch, run, handover),
            Kernel::Teams { segment, stride } => teams::launch(&launch, segments(segment), stride),
        }
    }
}

/// Draws the standard normals of some of the layout's events, which have `size` each.
///
/// # Safety
///
/// `normals` must hold that many values of `F`, and a cursor two words.
pub(crate) unsafe fn launch_normals<F: Real>(
    client: &Client,
    layout: &Layout,
    buffers: &Buffers,
    events: &Range<usize>,
    size: usize,
    normals: &Handle,
) {
    let (part, mut event) = (&layout.part, events.start);
    while event < events.end {
        let run = (part.run_len - event % part.run_len).min(events.end - event);
        let first = part.locate(event);
        let drawn = match part.axes[..] {
            _ if events.len() == part.events() => part.clone(),
            [axis] if run == part.run_len => Part {
                first,
                run_len: run,
                axes: vec![Axis { len: (events.end - event) / run, ..axis }],
            },
            _ => Part { first, ..Part::whole(run) },
        };
        let later =
            |keyed: Keyed| Keyed { first_run: keyed.first_run + event / part.run_len, ..keyed };
        let layout = Layout {
            part: drawn.scaled(size),
            keyed: layout.keyed.clone().map(later),
            storage: Storage::of::<F>(),
            ..layout.clone()
        };
        let (standard, first_index) =
            (|| Normal::<F>::standard().arg(), (event - events.start) * size);
        // SAFETY: the run's normals lie inside the buffer, by the caller's promise.
        unsafe {
            launch::<Normal<F>>(&standard, client, &layout, buffers.filling(normals), first_index)
        };
        event += drawn.events();
    }
}

/// The arguments that every kernel takes. Only [`launch`] makes one, so its promise holds.
pub(super) struct Launch<'a, S: Sampler> {
    pub sampler: &'a dyn Fn() -> S::RuntimeArg,
    pub client: &'a Client,
    pub layout: &'a Layout,
    pub buffers: &'a Buffers,
    pub piece: Piece,
    words: Words,
}

impl<S: Sampler> Launch<'_, S> {
    fn end_index(&self) -> usize {
        self.piece.first_index + self.piece.part.events()
    }

    pub(super) fn start(&self) -> StartLaunch {
        // The last block may be begun, and a lead and a phase each reach into one more.
        let blocks = self.piece.part.end() / block_values::<S>() as u64 + 3;
        Start::arg(self.layout, self.words, blocks, self.buffers.cursor.as_ref())
    }

    pub(super) fn address_type(&self) -> AddressType {
        self.buffers.address_type(self.end_index())
    }

    pub(super) fn output(&self) -> BufferArg {
        // SAFETY: the output holds every event of the draw, by the promise of `launch`.
        unsafe { BufferArg::from_raw_parts(self.buffers.output.clone(), self.end_index()) }
    }

    pub(super) fn elem_types(&self) -> [ElemType; 2] {
        [self.layout.storage.elem(), self.buffers.input_storage(0).elem()]
    }
}
