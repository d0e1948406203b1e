//! Transposes each of some matrices that lie one after another.

use crate::{
    gaussian::addresses,
    launch::{Share, whole_buffer},
    math::Real,
};
use cubecl::{prelude::*, server::Handle};
use rayon::prelude::*;

/// Columns that one unit moves, so that it reads whole memory sectors.
const BAND: usize = 8;

pub(super) fn on_host<T: bytemuck::Pod + Send + Sync>(
    values: &[T],
    height: usize,
    width: usize,
) -> Vec<T> {
    let mut turned = vec![T::zeroed(); values.len()];
    let matrices = values.par_chunks(height * width).zip(turned.par_chunks_mut(height * width));
    matrices.for_each(|(matrix, turned)| transpose::transpose(matrix, turned, width, height));
    turned
}

/// `values` must hold `rows` rows of `width`, in matrices of `height`. The result is as large as `values`.
pub(super) fn on_device<F: Real>(
    client: &Client,
    values: &Handle,
    [rows, height, width]: [usize; 3],
) -> Handle {
    let turned = client.empty(values.size_in_used() as usize);
    let (cubes, dim, share) = Share::launch(client, rows * width.div_ceil(BAND));
    // SAFETY: the items are the rows' bands, each vector is checked against its row's end, and the vectors
    // divide a row.
    unsafe {
        move_bands::launch_unchecked::<F>(
            client,
            cubes,
            dim,
            addresses(client, rows * width),
            1 << width.trailing_zeros().min(2),
            whole_buffer(values, size_of::<F>()),
            height,
            width,
            share,
            whole_buffer(&turned, size_of::<F>()),
        );
    }
    turned
}

/// Neighbouring units take neighbouring rows, and so their stores coalesce.
#[cube(launch_unchecked, address_type = "dynamic")]
fn move_bands<F: Real, N: Size>(
    values: &[Vector<F, N>],
    height: usize,
    width: usize,
    share: &Share,
    turned: &mut [F],
) {
    let bands = width.div_ceil(BAND);
    let lanes = N::value().comptime();
    for item in share.start()..share.end() {
        let (row, band, matrix) = (item % height, item / height % bands, item / height / bands);
        #[unroll]
        for number in 0..comptime!(BAND / lanes) {
            let column = band * BAND + number * lanes;
            if column < width {
                let vector = values[((matrix * height + row) * width + column) / lanes];
                #[unroll]
                for lane in 0..lanes {
                    turned[(matrix * width + column + lane) * height + row] = vector.extract(lane);
                }
            }
        }
    }
}
