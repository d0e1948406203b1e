//! Paths on a CubeCL device: batches, and their scratch memory.

use super::{Paths, Spectrum, Sum, launcher::Launcher, route::Route, sink::Stored, source::*};
use crate::{
    gaussian::{BATCH_BYTES, DeviceNormals, RowBuffer, addresses},
    launch::{Blueprint, Buffers, Layout},
    math::Real,
};
use cubecl::prelude::*;
use std::{marker::PhantomData, ops::Range};

/// Writes the layout's paths `wanted` to `output`, which must hold them.
pub(super) fn launch<F: Real>(
    paths: &Paths<F>,
    client: &Client,
    layout: &Layout,
    buffers: &Buffers,
    wanted: Range<usize>,
    output: &RowBuffer,
) {
    let (count, half) = (wanted.len(), paths.half_size());
    if count == 0 || paths.steps == 0 {
        return;
    }
    let route = Route::new::<F>(client, Blueprint::of(layout, client), half);
    let given = paths.given(&buffers.inputs);
    let normals = DeviceNormals { client, layout, buffers, given, size: 2 * half };
    // A CPU vectorises the normals better on their own.
    let draws_inline = matches!(route, Route::Shared(_)) && normals.can_draw_inline();
    let shared = !matches!(paths.spectrum, Spectrum::HurstPerPath { alike: false, .. });
    let plain = (draws_inline || given.is_some()) && shared;
    let budget = match &route {
        Route::Shared(passes) if plain && passes.len() == 1 => usize::MAX,
        // These have one scratch buffer.
        Route::Shared(passes) if plain && passes.len() == 2 && paths.sum == Sum::None => {
            client.properties().memory.max_page_size.min(4 * BATCH_BYTES as u64) as usize
        }
        _ => BATCH_BYTES,
    };
    let capacity = (budget / (2 * half * size_of::<F>())).clamp(1, count);
    let read = if given.is_some() { wanted.end } else { 1 } * 2 * half;
    let launcher = Launcher {
        client,
        tables: paths.tables(),
        half,
        address_type: addresses(
            client,
            ((output.first_row + count) * paths.steps).max(read).max(wanted.end),
        ),
        route,
        capacity,
        reversion: paths.sum.reversion(),
        precision: PhantomData,
    };
    let batches = Batches { paths, launcher, normals, draws_inline };
    for first in wanted.clone().step_by(capacity) {
        batches
            .launch(first..(first + capacity).min(wanted.end), &output.after(first - wanted.start));
    }
    if let Spectrum::HurstPerPath { .. } = paths.spectrum {
        batches.launcher.mark_invalid(&buffers.inputs[0], count, paths.steps, output);
    }
}

struct Batches<'a, F> {
    paths: &'a Paths<F>,
    launcher: Launcher<'a, F>,
    normals: DeviceNormals<'a>,
    draws_inline: bool,
}

impl<F: Real> Batches<'_, F> {
    fn launch(&self, batch: Range<usize>, output: &RowBuffer) {
        let (launcher, count, steps) = (&self.launcher, batch.len(), self.paths.steps);
        let source = self.noise(&batch);
        if self.paths.sum == Sum::None {
            launcher.transform(source, count, steps, Stored::Value, output);
        } else if launcher.route.is_fused() {
            launcher.transform(source, count, steps, Stored::RunningSum, output);
        } else {
            let noise = launcher.scratch_rows(launcher.capacity * steps);
            launcher.transform(source, count, steps, Stored::Value, &noise);
            launcher.running_sum(&noise.handle, count, steps, launcher.reversion, output);
        }
    }

    fn noise(&self, batch: &Range<usize>) -> SourceLaunch<F> {
        let launcher = &self.launcher;
        let (client, tables, half) = (launcher.client, launcher.tables, launcher.half);
        let mut turns = None;
        let (amplitudes, stride, scale, columns) = match &self.paths.spectrum {
            Spectrum::Shared { embedding, scale } => {
                let columns = launcher.route.first_width();
                let order =
                    (0..columns).flat_map(|column| (column..half).step_by(columns)).chain([half]);
                let rounded = || {
                    let rows = embedding.amplitudes.chunks_exact(half + 1);
                    rows.flat_map(|row| order.clone().map(|k| F::rounded(row[k]))).collect()
                };
                if let rows @ [_, _, ..] = &embedding.turns[..] {
                    let table = tables.on_device("turns", &[], client, || rows.to_vec());
                    turns = Some(RowOrderLaunch::new(table, rows.len() - 1));
                }
                let stride = if turns.is_some() { half + 1 } else { 0 };
                let table = tables.on_device::<F>("amplitudes", &[columns], client, rounded);
                (table, stride, *scale, columns)
            }
            &Spectrum::HurstPerPath { step, slope, alike, .. } => {
                let (distinct, stride) = if alike { (0..1, 0) } else { (batch.clone(), half + 1) };
                let hurst = &self.normals.buffers.inputs[0];
                (launcher.own_amplitudes(hurst, step, slope, &distinct).buffer(), stride, 1.0, 1)
            }
        };
        let noise = NoiseLaunch::new(
            self.normals.quads(batch, launcher.capacity, self.draws_inline),
            amplitudes,
            stride,
            turns.into(),
            F::rounded(scale),
            columns,
        );
        SourceLaunch::new(EntriesArgs::Noise(noise), batch.start)
    }
}
