//! `mean + factor · normals`, summed in one order on every device. A matrix product of Burn's would
//! round differently on each.

use super::{Batch, LinearMap, StoredNormals, factor_tiles, rounded};
use crate::{
    launch::{Share, Tables, cpu_cores, stored_scalar},
    math::{Real, constant, intrinsics::fma, vectorised},
};
use cubecl::prelude::*;
use std::sync::Arc;

/// Rows that share each load of the factor.
const ROWS: usize = 8;

#[derive(derive_more::Debug)]
#[debug("Factor({len} x {})", self.normals())]
pub struct Factor {
    /// The mean, and then a column for each normal.
    numbers: Vec<f64>,
    len: usize,
    /// Whether all above the diagonal is 0.
    pub(super) triangular: bool,
    pub(super) tables: Tables,
}

impl Factor {
    /// There must be a mean and a column. `entry` takes a row and a column.
    pub fn new(mean: Vec<f64>, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let (len, mut numbers) = (mean.len(), mean);
        assert!(len > 0 && columns > 0);
        numbers.extend((0..columns * len).map(|at| entry(at % len, at / len)));
        let mut columns = numbers[len..].chunks(len).enumerate();
        let triangular = columns.all(|(k, column)| column.iter().take(k).all(|&x| x == 0.0));
        Self { numbers, len, triangular, tables: Tables::default() }
    }

    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }
}

// SAFETY: a launch has an item or a tile for each place in each group of the batch's rows.
unsafe impl LinearMap for Factor {
    const BATCH_SHARES: usize = 4;

    fn normals(&self) -> usize {
        self.numbers.len() / self.len - 1
    }

    fn row_len(&self) -> usize {
        self.len
    }

    fn apply<F: Real>(&self, normals: &[F], rows: &mut [F]) {
        let (len, size) = (self.len, self.normals());
        let numbers: Arc<[F]> = self.tables.on_host("factor", &[], || rounded(&self.numbers));
        let (mean, columns) = numbers.split_at(len);
        rows.fill(F::rounded(0.0));
        vectorised(
            #[inline(always)]
            || {
                for (normals, rows) in normals.chunks(ROWS * size).zip(rows.chunks_mut(ROWS * len))
                {
                    for (k, column) in columns.chunks_exact(len).enumerate() {
                        for (number, row) in rows.chunks_exact_mut(len).enumerate() {
                            let normal = normals[number * size + k];
                            for (sum, &entry) in row.iter_mut().zip(column) {
                                *sum = fma(entry, normal, *sum);
                            }
                        }
                    }
                    for row in rows.chunks_exact_mut(len) {
                        row.iter_mut().zip(mean).for_each(|(sum, &mean)| *sum += mean);
                    }
                }
            },
        );
    }

    fn launch<F: Real>(&self, batch: &Batch<'_>) {
        let (client, count) = (batch.normals.client, batch.rows.len());
        if cpu_cores(client).is_none() && self.len >= factor_tiles::LEAST_LEN {
            return factor_tiles::launch::<F>(self, batch);
        }
        let (cubes, dim, share) = Share::launch(client, count.div_ceil(ROWS) * self.len);
        // SAFETY: a row past the batch's last reads that one's normals, and is not written.
        unsafe {
            multiply::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                batch.address_type,
                batch.normals.stored(&batch.rows, batch.capacity)(),
                self.tables.on_device::<F>("factor", &[], client, || rounded(&self.numbers)),
                SizesLaunch::new(batch.output.first_row, count, self.len, self.normals()),
                share,
                batch.output.buffer(),
                batch.output.elem,
            );
        }
    }
}

#[derive(CubeType, CubeLaunch)]
struct Sizes {
    first_row: usize,
    rows: usize,
    len: usize,
    normals: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn multiply<F: Real, O: Numeric>(
    normals: &StoredNormals<F>,
    numbers: &[F],
    sizes: &Sizes,
    share: &Share,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    let mut sums = Array::<F>::new(ROWS);
    for item in share.start()..share.end() {
        let (first, place) = (item / sizes.len * ROWS, item % sizes.len);
        #[unroll]
        for row in 0..ROWS {
            sums[row] = constant::<F>(0.0);
        }
        for k in 0..sizes.normals {
            let entry = numbers[(k + 1) * sizes.len + place];
            #[unroll]
            for row in 0..ROWS {
                let normal = normals.get(min(first + row, sizes.rows - 1) * sizes.normals + k);
                sums[row] = fma::<F>(entry, normal, sums[row]);
            }
        }
        #[unroll]
        for row in 0..ROWS {
            if first + row < sizes.rows {
                let at = (sizes.first_row + first + row) * sizes.len + place;
                output[at] = stored_scalar::<F, O>(sums[row] + numbers[place]);
            }
        }
    }
}
