//! Paths on a CubeCL device: batches, their scratch memory, and the launches of a route.

use super::{
    Paths, Spectrum,
    butterfly::{MAX_RADIX, twiddle_table},
    lanes,
    route::{Pass, Route, radices},
    shared,
    sink::{RowsLaunch, Stored},
    source::*,
};
use crate::{
    cache::Table,
    elementwise::launch_normals,
    layout::{Blueprint, EventWords, Layout, Share, address_type, cpu_cores, whole_buffer},
    math::Real,
    routine::Buffers,
    samplers::{Normal, block_values},
};
use cubecl::{
    calculate_cube_count_elemwise, prelude::*, server::Handle,
    std::tensor::layout::linear::linear_view,
};
use std::ops::Range;

/// Bytes in one scratch buffer, unless a single path needs more. A batch is long enough to hide its
/// launches, and five such buffers stay under 256 MiB.
const BATCH_BYTES: usize = 48 << 20;

pub(super) fn launch<F: Real>(
    paths: &Paths<F>,
    client: &Client,
    layout: &Layout,
    buffers: Buffers,
) {
    let count = layout.part.events();
    if count == 0 || paths.steps == 0 {
        return;
    }
    let half = paths.half_size();
    let route = Route::new::<F>(client, Blueprint::of(layout, client), half);
    // A CPU vectorises the normals better on their own.
    let draws_inline = matches!(route, Route::Shared(_)) && EventWords::suits(layout);
    let plain = draws_inline && matches!(paths.spectrum, Spectrum::Shared { .. });
    let budget = match &route {
        Route::Shared(passes) if plain && passes.len() == 1 => usize::MAX,
        // These have one scratch buffer.
        Route::Shared(passes) if plain && passes.len() == 2 && !paths.summed => {
            (4 * BATCH_BYTES).min(client.properties().memory.max_page_size as usize)
        }
        _ => BATCH_BYTES,
    };
    let batch = (budget / (2 * half * size_of::<F>())).clamp(1, count);

    let launcher = Launcher {
        paths,
        client,
        layout,
        buffers: &buffers,
        address_type: match cpu_cores(client) {
            Some(_) => AddressType::U64,
            None => address_type((count * paths.steps).max(2 * half)),
        },
        route,
        draws_inline,
        capacity: batch,
    };
    for first in (0..count).step_by(batch) {
        launcher.batch(first..(first + batch).min(count));
    }
    if let Spectrum::HurstPerPath { .. } = paths.spectrum {
        launcher.mark_invalid(&buffers.inputs[0], count, paths.steps, &launcher.output(0));
    }
}

/// A buffer that takes rows.
pub(super) struct RowBuffer {
    pub handle: Handle,
    pub elem: ElemType,
    pub first_row: usize,
}

impl RowBuffer {
    pub(super) fn buffer(&self) -> BufferArg {
        whole_buffer(&self.handle, self.elem.size())
    }
}

pub(super) struct Launcher<'a, F> {
    paths: &'a Paths<F>,
    pub client: &'a Client,
    layout: &'a Layout,
    buffers: &'a Buffers,
    pub address_type: AddressType,
    route: Route,
    draws_inline: bool,
    /// The paths that scratch is sized for, in a short last batch too, so that it reuses the buffers.
    capacity: usize,
}

impl<F: Real> Launcher<'_, F> {
    fn batch(&self, batch: Range<usize>) {
        let (count, steps) = (batch.len(), self.paths.steps);
        let source = self.noise(&batch);
        let output = self.output(batch.start);
        if !self.paths.summed {
            self.transform(source, count, steps, Stored::Value, &output);
        } else if self.route.is_fused() {
            self.transform(source, count, steps, Stored::RunningSum, &output);
        } else {
            let noise = self.scratch_rows(self.capacity * steps);
            self.transform(source, count, steps, Stored::Value, &noise);
            self.running_sum(&noise.handle, count, steps, &output);
        }
    }

    fn output(&self, first_row: usize) -> RowBuffer {
        RowBuffer {
            handle: self.buffers.output.clone(),
            elem: self.layout.storage.elem(),
            first_row,
        }
    }

    fn noise(&self, batch: &Range<usize>) -> SourceLaunch<F> {
        let (amplitudes, stride, scale, columns) = match &self.paths.spectrum {
            Spectrum::Shared { embedding, scale } => {
                let (half, columns) = (self.paths.half_size(), self.route.first_width());
                let name =
                    Table::Amplitudes(self.client.service_id(), F::elem_type_native(), columns);
                let order =
                    (0..columns).flat_map(|column| (column..half).step_by(columns)).chain([half]);
                let rounded = || order.map(|k| F::rounded(embedding.amplitudes()[k])).collect();
                (self.paths.tables().uploaded::<F>(name, self.client, rounded), 0, *scale, columns)
            }
            Spectrum::HurstPerPath { step, .. } => {
                let len = self.paths.half_size() + 1;
                let amplitudes = self.scratch_rows(self.capacity * len);
                let hurst = linear_view(self.buffers.inputs[0].clone());
                let entries =
                    EntriesArgs::Covariance(CovarianceLaunch::new(hurst, F::rounded(step.ln())));
                let source = SourceLaunch::new(entries, batch.start);
                self.transform(source, batch.len(), len, Stored::Amplitude, &amplitudes);
                (amplitudes.handle, len, 1.0, 1)
            }
        };
        let noise = NoiseLaunch::new(
            self.normals(batch),
            self.buffer(&amplitudes),
            stride,
            F::rounded(scale),
            columns,
        );
        SourceLaunch::new(EntriesArgs::Noise(noise), batch.start)
    }

    fn normals(&self, batch: &Range<usize>) -> NormalsArgs<F> {
        let (size, cursor) = (2 * self.paths.half_size(), self.buffers.cursor.as_ref());
        if self.draws_inline {
            let blocks = size / block_values::<Normal<F>>();
            return NormalsArgs::Drawn(EventWords::arg(self.layout, blocks, cursor));
        }
        let normals = self.scratch(self.capacity * size);
        // SAFETY: the scratch holds `size` normals for each path of the batch.
        unsafe {
            launch_normals::<F>(self.client, self.layout, self.buffers, batch, size, &normals)
        };
        NormalsArgs::Stored(self.buffer(&normals))
    }

    /// Transforms `count` spectra, and writes the first `steps` steps of each.
    fn transform(
        &self,
        source: SourceLaunch<F>,
        count: usize,
        steps: usize,
        stored: Stored,
        target: &RowBuffer,
    ) {
        let rows = (2 - steps % 2, RowsLaunch::new(target.first_row, count, steps, stored));
        match &self.route {
            Route::Shared(passes) => self.in_shared_memory(passes, source, count, rows, target),
            Route::Lanes => self.in_lanes(source, count, rows, target),
        }
    }

    fn in_shared_memory(
        &self,
        passes: &[Pass],
        source: SourceLaunch<F>,
        count: usize,
        (store_size, rows): (usize, RowsLaunch),
        target: &RowBuffer,
    ) {
        let (client, addresses) = (self.client, self.address_type);
        let setup = |pass: Pass| {
            let dim = CubeDim::new_1d((pass.columns * pass.column_units()) as u32);
            let cubes = calculate_cube_count_elemwise(
                client,
                count * pass.width() * pass.column_units(),
                dim,
            );
            (cubes, dim, self.twiddles(&radices(pass.len, MAX_RADIX), true))
        };
        let first = passes[0];
        let (cubes, dim, twiddles) = setup(first);
        // SAFETY: each kernel clamps its path to `count`, scratch holds `count` paths of `half`
        // points, tiles and twiddles are sized from the pass, and `Rows` checks each step.
        unsafe {
            if first.is_last() {
                return shared::fused_pass::launch_unchecked::<F>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    store_size,
                    source,
                    twiddles,
                    rows,
                    target.buffer(),
                    first,
                    target.elem,
                );
            }
            let mut points = self.scratch(2 * self.capacity * first.half);
            shared::first_pass::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                addresses,
                source,
                twiddles,
                count,
                self.buffer(&points),
                first,
            );
            for &pass in &passes[1..passes.len() - 1] {
                let (cubes, dim, twiddles) = setup(pass);
                let next = self.scratch(2 * self.capacity * pass.half);
                shared::middle_pass::launch_unchecked::<F>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    self.buffer(&points),
                    twiddles,
                    count,
                    self.buffer(&next),
                    pass,
                );
                points = next;
            }
            let last = passes[passes.len() - 1];
            let (cubes, dim, twiddles) = setup(last);
            shared::last_pass::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                addresses,
                store_size,
                self.buffer(&points),
                twiddles,
                rows,
                target.buffer(),
                last,
                target.elem,
            );
        }
    }

    fn in_lanes(
        &self,
        source: SourceLaunch<F>,
        count: usize,
        (store_size, rows): (usize, RowsLaunch),
        target: &RowBuffer,
    ) {
        let (client, half) = (self.client, self.paths.half_size());
        let register = client.properties().hardware.load_width as usize / 8 / size_of::<F>();
        let lanes =
            cpu_cores(client).map_or(1, |_| register.min(half / MAX_RADIX).clamp(1, MAX_RADIX));
        let (cubes, dim, share) = Share::launch(client, count);
        let scratch = self.scratch(Share::units(client, count) * 4 * half);
        let twiddles = self.twiddles(&radices(half, lanes::LANE_RADIX), false);
        // SAFETY: a unit that has a path stays in its own `4 * half` values of scratch, twiddles are
        // sized from the same radices, and `Rows` checks each step.
        unsafe {
            lanes::whole_paths::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                self.address_type,
                lanes,
                store_size,
                source,
                twiddles,
                share,
                self.buffer(&scratch),
                rows,
                target.buffer(),
                half,
                target.elem,
            );
        }
    }

    fn twiddles(&self, radices: &[usize], paired: bool) -> BufferArg {
        let name = Table::Twiddles(
            self.client.service_id(),
            F::elem_type_native(),
            radices.to_vec(),
            paired,
        );
        self.buffer(
            &self
                .paths
                .tables()
                .uploaded(name, self.client, || twiddle_table::<F>(radices, paired)),
        )
    }

    pub(super) fn scratch(&self, values: usize) -> Handle {
        self.client.empty(values * size_of::<F>())
    }

    pub(super) fn scratch_rows(&self, values: usize) -> RowBuffer {
        RowBuffer { handle: self.scratch(values), elem: F::elem_type_native(), first_row: 0 }
    }

    pub(super) fn buffer(&self, values: &Handle) -> BufferArg {
        whole_buffer(values, size_of::<F>())
    }
}
