//! The launches of a transform's route.

use super::{
    butterfly::{MAX_RADIX, twiddle_table},
    fading::{Fading, Reversion},
    lanes,
    route::{Pass, Route, radices},
    shared,
    sink::{RowsLaunch, Stored},
    source::SourceLaunch,
};
use crate::{
    gaussian::RowBuffer,
    launch::{Share, Tables, cpu_cores, whole_buffer},
    math::Real,
};
use cubecl::{calculate_cube_count_elemwise, prelude::*, server::Handle};
use std::marker::PhantomData;

pub(super) struct Launcher<'a, F> {
    pub client: &'a Client,
    pub tables: &'a Tables,
    /// Points in a transform.
    pub half: usize,
    pub address_type: AddressType,
    pub route: Route,
    /// The paths that scratch is sized for, in a short last batch too, so that it reuses the buffers.
    pub capacity: usize,
    /// That of a running sum.
    pub reversion: Option<Reversion>,
    pub precision: PhantomData<F>,
}

impl<F: Real> Launcher<'_, F> {
    /// Transforms `count` spectra, and writes the first `steps` steps of each.
    pub(super) fn transform(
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

    /// The cubes and the twiddles of a pass over `count` paths.
    pub(super) fn setup(&self, pass: Pass, count: usize) -> (CubeCount, CubeDim, BufferArg) {
        let dim = CubeDim::new_1d((pass.columns * pass.column_units()) as u32);
        let units = count * pass.width() * pass.column_units();
        let cubes = calculate_cube_count_elemwise(self.client, units, dim);
        (cubes, dim, self.twiddles(&radices(pass.len, MAX_RADIX), true))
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
        let setup = |pass| self.setup(pass, count);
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
                    Fading::arg(self.reversion),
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
        let (client, half) = (self.client, self.half);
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
        let name = if paired { "paired twiddles" } else { "twiddles" };
        self.tables.on_device(name, radices, self.client, || twiddle_table::<F>(radices, paired))
    }

    pub(super) fn scratch(&self, values: usize) -> Handle {
        self.client.empty(values * size_of::<F>())
    }

    pub(super) fn scratch_rows(&self, values: usize) -> RowBuffer {
        RowBuffer::scratch::<F>(self.client, values)
    }

    pub(super) fn buffer(&self, values: &Handle) -> BufferArg {
        whole_buffer(values, size_of::<F>())
    }
}
