//! A sum of waves on a CubeCL device.

use super::{LINES, Waves};
use crate::{
    gaussian::{Batch, LinearMap, RowBuffer, StoredNormals, rounded},
    launch::{Share, stored_scalar},
    math::{Real, constant, intrinsics::fma},
};
use cubecl::prelude::*;

pub(super) fn launch<F: Real>(field: &Waves, batch: &Batch<'_>) {
    let (client, count) = (batch.normals.client, batch.rows.len());
    let numbers = || field.tables.on_device::<F>("waves", &[], client, || rounded(&field.numbers));
    let [outer, middle, inner] = field.counts;
    let mut values = RowBuffer::scratch::<F>(client, batch.capacity * field.normals());
    let (cubes, dim, share) = Share::launch(client, count * field.normals());
    // SAFETY: the items are the batch's normals, and there is an amplitude for each triple of frequencies.
    unsafe {
        scale::launch_unchecked::<F>(
            client,
            cubes,
            dim,
            batch.address_type,
            batch.normals.stored(&batch.rows, batch.capacity)(),
            numbers(),
            CountsLaunch::new(outer, middle, inner),
            share,
            values.buffer(),
        );
    }
    for (number, pass) in field.passes.iter().enumerate() {
        let sums = if number + 1 == field.passes.len() {
            batch.output.clone()
        } else {
            RowBuffer::scratch::<F>(client, batch.capacity * pass.len())
        };
        let (cubes, dim, share) =
            Share::launch(client, count * pass.lines.div_ceil(LINES) * pass.side);
        // SAFETY: a pass reads what the one before it wrote. A line past a field's last reads that one's values,
        // and is not written.
        unsafe {
            sum_waves::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                batch.address_type,
                values.buffer(),
                numbers(),
                SizesLaunch::new(sums.first_row, pass.start, pass.waves, pass.lines, pass.side),
                share,
                sums.buffer(),
                sums.elem,
            );
        }
        values = sums;
    }
}

#[derive(CubeType, CubeLaunch)]
struct Counts {
    outer: usize,
    middle: usize,
    inner: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn scale<F: Real>(
    normals: &StoredNormals<F>,
    amplitudes: &[F],
    counts: &Counts,
    share: &Share,
    scaled: &mut [F],
) {
    for item in share.start()..share.end() {
        let line = item / counts.inner;
        let (outer, middle) = (line / counts.middle % counts.outer, line % counts.middle);
        let first = (outer / 2 * (counts.middle / 2) + middle / 2) * (counts.inner / 2);
        scaled[item] = normals.get(item) * amplitudes[first + item % counts.inner / 2];
    }
}

/// A [`Pass`](super::Pass), and where its first field goes.
#[derive(CubeType, CubeLaunch)]
struct Sizes {
    first_field: usize,
    start: usize,
    waves: usize,
    lines: usize,
    side: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn sum_waves<F: Real, O: Numeric>(
    values: &[F],
    numbers: &[F],
    sizes: &Sizes,
    share: &Share,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    let groups = sizes.lines.div_ceil(LINES);
    let mut sums = Array::<F>::new(LINES);
    for item in share.start()..share.end() {
        let (group, point) = (item / sizes.side, item % sizes.side);
        let (field, first) = (group / groups, group % groups * LINES);
        #[unroll]
        for line in 0..LINES {
            sums[line] = constant::<F>(0.0);
        }
        for wave in 0..sizes.waves {
            let height = numbers[sizes.start + wave * sizes.side + point];
            let row = (field * sizes.waves + wave) * sizes.lines;
            #[unroll]
            for line in 0..LINES {
                let value = values[row + min(first + line, sizes.lines - 1)];
                sums[line] = fma::<F>(height, value, sums[line]);
            }
        }
        #[unroll]
        for line in 0..LINES {
            if first + line < sizes.lines {
                let at = (sizes.first_field + field) * sizes.lines + first + line;
                output[at * sizes.side + point] = stored_scalar::<F, O>(sums[line]);
            }
        }
    }
}
