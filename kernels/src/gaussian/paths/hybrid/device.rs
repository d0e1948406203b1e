//! The hybrid scheme on a CubeCL device.

use super::{Increments, RiemannLiouville};
use crate::{
    gaussian::{
        Batch, Normals, StoredNormals,
        paths::{
            butterfly::{Point, root_of_unity},
            launcher::Launcher,
            route::Route,
            shared::{FactorsLaunch, convolve},
            sink::{Rows, RowsLaunch, Stored},
            source::{EntriesArgs, FilteredLaunch, SourceLaunch},
        },
    },
    launch::{Blueprint, Share, stored, stored_scalar},
    math::{Real, constant},
};
use cubecl::prelude::*;
use std::marker::PhantomData;

fn rows(batch: &Batch<'_>, steps: usize) -> RowsLaunch {
    RowsLaunch::new(batch.output.first_row, batch.rows.len(), steps, Stored::Value)
}

pub(super) fn launch_motion<F: Real>(motion: &RiemannLiouville, batch: &Batch<'_>) {
    let (client, scheme, count) = (batch.normals.client, &motion.scheme, batch.rows.len());
    let half = scheme.filter.len();
    let launcher = Launcher::<F> {
        client,
        tables: &scheme.tables,
        half,
        address_type: batch.address_type,
        route: Route::new::<F>(client, Blueprint::of(batch.normals.layout, client), half),
        capacity: batch.capacity,
        reversion: None,
        precision: PhantomData,
    };
    let parts = || scheme.filter.iter().flat_map(|z| [z.re, z.im].map(F::rounded)).collect();
    let filter = scheme.tables.on_device::<F>("filter", &[], client, parts);
    let [scale, own] = [motion.scale, motion.scale * scheme.own].map(F::rounded);
    if let Route::Shared(passes) = &launcher.route
        && let [pass] = passes[..]
    {
        let (cubes, dim, twiddles) = launcher.setup(pass, count);
        // SAFETY: it clamps its path to the batch, the tile and the tables are sized from the pass, and it
        // checks each step.
        return unsafe {
            convolve::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                batch.address_type,
                batch.normals.quads(&batch.rows, batch.capacity, batch.inline),
                filter,
                twiddles,
                FactorsLaunch::new(scale, own),
                rows(batch, motion.steps),
                batch.output.buffer(),
                pass,
                batch.output.elem,
            )
        };
    }

    let normals = batch.normals.stored::<F>(&batch.rows, batch.capacity);
    let transformed = |entries| {
        let points = launcher.scratch_rows(batch.capacity * 2 * half);
        launcher.transform(SourceLaunch::new(entries, 0), count, 2 * half, Stored::Point, &points);
        points.buffer()
    };
    let spectra = transformed(EntriesArgs::Twisted(normals()));
    let sums = transformed(EntriesArgs::Filtered(FilteredLaunch::new(spectra, filter)));
    let (cubes, dim, share) = Share::launch(client, count * motion.steps);
    // SAFETY: the items are the batch's steps, and each path has `half` points, no fewer than its steps.
    unsafe {
        untwist::launch_unchecked::<F>(
            client,
            cubes,
            dim,
            batch.address_type,
            sums,
            normals(),
            scale,
            own,
            rows(batch, motion.steps),
            share,
            batch.output.buffer(),
            half,
            batch.output.elem,
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn untwist<F: Real, O: Numeric>(
    sums: &[F],
    normals: &StoredNormals<F>,
    scale: F,
    own: F,
    rows: &Rows,
    share: &Share,
    output: &mut [O],
    #[comptime] half: usize,
    #[define(O)] _stored: ElemType,
) {
    for item in share.start()..share.end() {
        let (first, step) = (item / rows.steps * 2 * half, item % rows.steps);
        let sum = Point::<F>::splat(sums[first + 2 * step], sums[first + 2 * step + 1]);
        let sum = sum.times(root_of_unity::<F>(step, comptime!(4 * half))).re.extract(0usize);
        let value = sum * scale + normals.get(first + half + step) * own;
        output[rows.first * rows.steps + item] = stored_scalar::<F, O>(value);
    }
}

pub(super) fn launch_increments<F: Real>(increments: &Increments, batch: &Batch<'_>) {
    let (client, steps) = (batch.normals.client, increments.steps);
    let (cubes, dim, share) = Share::launch(client, batch.rows.len() * steps.div_ceil(4));
    // SAFETY: the items are the quads that reach into a row, and each vector is checked against its end.
    unsafe {
        scale_quads::launch_unchecked::<F>(
            client,
            cubes,
            dim,
            batch.address_type,
            if steps.is_multiple_of(4) { 4 } else { 1 },
            batch.normals.quads(&batch.rows, batch.capacity, batch.inline),
            F::rounded(increments.deviation),
            rows(batch, steps),
            share,
            batch.output.buffer(),
            batch.normals.size,
            batch.output.elem,
        );
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn scale_quads<F: Real, O: Numeric, N: Size>(
    normals: &Normals<F>,
    deviation: F,
    rows: &Rows,
    share: &Share,
    output: &mut [Vector<O, N>],
    #[comptime] size: usize,
    #[define(O)] _stored: ElemType,
) {
    let quads = rows.steps.div_ceil(4);
    let lanes = N::value().comptime();
    for item in share.start()..share.end() {
        let (path, k) = (item / quads, item % quads);
        let quad = normals.quad(rows.first, path, k, (deviation, deviation), size);
        let mut values = Sequence::<F>::new();
        values.push(quad.a);
        values.push(quad.b);
        values.push(quad.c);
        values.push(quad.d);
        #[unroll]
        for number in 0..comptime!(4 / lanes) {
            let mut vector = Vector::<F, N>::new(constant::<F>(0.0));
            #[unroll]
            for lane in 0..lanes {
                vector.insert(lane, values[comptime!(number * lanes + lane)]);
            }
            let step = 4 * k + number * lanes;
            if step < rows.steps {
                output[((rows.first + path) * rows.steps + step) / lanes] =
                    stored::<F, O, N>(vector);
            }
        }
    }
}
