//! The normals of a draw's events: those of the stream, unless an input gives them.

use crate::{
    elementwise::{Alignment, Tiles, launch_normals},
    engines::BLOCK_WORDS,
    launch::{Buffers, EventWords, HostInput, Layout, load},
    math::{Real, constant},
    samplers::{Normal, Sampler, block_values},
};
use cubecl::{
    prelude::*,
    server::Handle,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use std::ops::Range;

/// The words of `events` events that have `normals` normals each. Normals are made in pairs.
pub(crate) fn normal_words<F: Real>(events: u64, normals: usize) -> u128 {
    (u128::from(events) * (normals * Normal::<F>::WORDS) as u128).div_ceil(2)
}

/// One thread's reader on the host.
pub(crate) struct HostNormals<'a, F: Real> {
    tiles: Tiles<'a, Normal<F>>,
    layout: &'a Layout,
    given: Option<&'a HostInput<'a>>,
    size: usize,
}

impl<'a, F: Real> HostNormals<'a, F> {
    /// An event has `size` normals.
    pub(crate) fn new(
        standard: &'a Normal<F>,
        layout: &'a Layout,
        given: Option<&'a HostInput<'a>>,
        size: usize,
    ) -> Self {
        let tiles = Tiles::new(standard, Alignment::of::<Normal<F>>(layout.position));
        Self { tiles, layout, given, size }
    }

    /// Fills `values` from normal number `first` of the layout's events on.
    pub(crate) fn fill(&mut self, mut first: usize, mut values: &mut [F]) {
        if let Some(given) = self.given {
            return load(given, first, values);
        }
        let run = self.layout.part.run_len * self.size;
        while !values.is_empty() {
            let len = (run - first % run).min(values.len());
            let event = self.tiles.enter(self.layout, first / self.size);
            let piece = values.split_off_mut(..len).expect("a piece fits the values");
            self.tiles.fill(event * self.size as u64 + (first % self.size) as u64, piece);
            first += len;
        }
    }
}

/// Makes the kernel arguments that stand for a batch's normals.
pub(crate) struct DeviceNormals<'a> {
    pub client: &'a Client,
    pub layout: &'a Layout,
    pub buffers: &'a Buffers,
    pub given: Option<&'a TensorBinding>,
    /// Normals in an event.
    pub size: usize,
}

impl DeviceNormals<'_> {
    pub(crate) fn can_draw_inline(&self) -> bool {
        self.given.is_none() && EventWords::suits(self.layout)
    }

    /// Scratch memory is sized for `capacity` events, in a short last batch too, so that it is reused.
    pub(crate) fn stored<F: Real>(
        &self,
        batch: &Range<usize>,
        capacity: usize,
    ) -> impl Fn() -> StoredNormalsLaunch<F> + use<F> {
        let (tensor, first) = match self.given {
            Some(given) => (given.clone(), batch.start * self.size),
            None => {
                let normals = self.client.empty(capacity * self.size * size_of::<F>());
                // SAFETY: the scratch holds `size` normals for each event of the batch.
                unsafe {
                    launch_normals::<F>(
                        self.client,
                        self.layout,
                        self.buffers,
                        batch,
                        self.size,
                        &normals,
                    )
                };
                (flat::<F>(normals), 0)
            }
        };
        move || StoredNormalsLaunch::new(linear_view(tensor.clone()), first)
    }

    /// To be drawn `inline`, an event's size must be a power of two and at least 4.
    pub(crate) fn quads<F: Real>(
        &self,
        batch: &Range<usize>,
        capacity: usize,
        inline: bool,
    ) -> NormalsArgs<F> {
        if inline {
            let blocks = self.size / block_values::<Normal<F>>();
            NormalsArgs::Drawn(EventWords::arg(self.layout, blocks, self.buffers.cursor.as_ref()))
        } else {
            NormalsArgs::Stored(self.stored(batch, capacity)())
        }
    }
}

/// All of a buffer, as a tensor of one axis.
pub(crate) fn flat<F>(values: Handle) -> TensorBinding {
    let len = values.size_in_used() as usize / size_of::<F>();
    // SAFETY: the length is the handle's own.
    unsafe { TensorBinding::from_raw_parts(values, [1].into(), [len].into()) }
}

/// A batch's normals in memory.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct StoredNormals<F: Real> {
    values: LinearView<'static, F>,
    first: usize,
}

#[cube]
impl<F: Real> StoredNormals<F> {
    pub(crate) fn get(&self, index: usize) -> F {
        self.values.read_unchecked(self.first + index)
    }
}

#[allow(dead_code)] // Built through its launch argument.
#[derive(CubeType, CubeLaunch)]
pub(crate) enum Normals<F: Real> {
    Drawn(EventWords),
    Stored(StoredNormals<F>),
}

/// Four consecutive values.
#[derive(CubeType, Clone, Copy)]
pub(crate) struct Quad<F: Real> {
    pub a: F,
    pub b: F,
    pub c: F,
    pub d: F,
}

#[cube]
impl<F: Real> Normals<F> {
    /// Quad `k` of event number `event` of a batch that starts at event `first`. Each pair has its deviation.
    pub(crate) fn quad(
        &self,
        first: usize,
        event: usize,
        k: usize,
        deviations: (F, F),
        #[comptime] size: usize,
    ) -> Quad<F> {
        let (near, far) = deviations;
        match self {
            Normals::Drawn(drawn) => drawn_quad::<F>(drawn, first + event, k, near, far, size),
            Normals::Stored(stored) => {
                let at = event * size + 4 * k;
                Quad::<F> {
                    a: stored.get(at) * near,
                    b: stored.get(at + 1) * near,
                    c: stored.get(at + 2) * far,
                    d: stored.get(at + 3) * far,
                }
            }
        }
    }
}

#[cube]
fn drawn_quad<F: Real>(
    events: &EventWords,
    event: usize,
    k: usize,
    near_std: F,
    far_std: F,
    #[comptime] size: usize,
) -> Quad<F> {
    let blocks = comptime!(2 * Normal::<F>::WORDS / BLOCK_WORDS);
    let mut reader = events.seek(event, k * blocks, comptime!(size / 4 * blocks));
    let near = reader.next_block();
    let far = if comptime!(blocks == 1) { near.second_half() } else { reader.next_block() };
    // Adding -0 changes nothing, so compilers leave the sum out.
    let near_normal = Normal::<F>::new(constant::<F>(-0.0), near_std);
    let far_normal = Normal::<F>::new(constant::<F>(-0.0), far_std);
    Quad::<F> {
        a: near_normal.value(near, 0usize),
        b: near_normal.value(near, 1usize),
        c: far_normal.value(far, 0usize),
        d: far_normal.value(far, 1usize),
    }
}
