//! Products with lower triangles that are tensors, and with their inverses, summed in one order on every device.

use super::{
    BATCH_BYTES, DeviceNormals, HostNormals, StoredNormals, TASK_NORMALS, addresses, normal_words,
};
use crate::{
    launch::{
        Buffers, HostInput, Layout, Routine, Share, load, store, stored_scalar, whole_buffer,
    },
    math::{Real, constant, intrinsics::fma, vectorised},
    samplers::Normal,
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use rayon::prelude::*;
use std::{marker::PhantomData, mem::MaybeUninit};

/// A row's products in one launch. Mesa's software Vulkan silently ends a unit's loops after 65,535 turns in all.
const TURN_PRODUCTS: usize = 1 << 15;

/// Each row is `vector + triangle · normals`, or if `inverse` it solves `triangle · row = vector`.
///
/// The inputs are in `F`: the triangles, which the rows take in turn, a vector for each row, and perhaps the normals.
/// Nothing above a diagonal is read. An inverse's output must be in `F` too.
#[derive(Debug)]
pub struct Triangle<F> {
    pub len: usize,
    pub triangles: usize,
    pub inverse: bool,
    pub precision: PhantomData<F>,
}

// SAFETY: the tasks and the batches each cover the layout's rows, and write them whole.
unsafe impl<F: Real> Routine for Triangle<F> {
    fn words(&self, rows: u64) -> u128 {
        if self.inverse { 0 } else { normal_words::<F>(rows, self.len) }
    }

    fn group_words(&self) -> u64 {
        normal_words::<F>(1, 2) as u64
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let (len, standard) = (self.len, Normal::standard());
        let row_bytes = len * layout.storage.size();
        assert_eq!(output.len(), layout.part.events() * row_bytes);
        let buffers = || {
            (
                HostNormals::new(&standard, layout, inputs.get(2), len),
                [(); 3].map(|()| vec![F::NAN; len]),
            )
        };
        let rows = output.par_chunks_mut(row_bytes.max(1)).enumerate();
        rows.with_min_len(TASK_NORMALS.div_ceil((len * len).max(1))).for_each_init(
            buffers,
            |(reader, [entries, normals, values]), (row, output)| {
                load(&inputs[1], row * len, values);
                if !self.inverse {
                    reader.fill(row * len, normals);
                }
                vectorised(
                    #[inline(always)]
                    || {
                        for place in 0..len {
                            load(
                                &inputs[0],
                                (row % self.triangles * len + place) * len,
                                &mut entries[..=place],
                            );
                            let sum = |terms: &[F]| {
                                entries
                                    .iter()
                                    .zip(terms)
                                    .fold(F::rounded(0.0), |sum, (&a, &b)| fma(a, b, sum))
                            };
                            values[place] = match self.inverse {
                                true => (values[place] - sum(&values[..place])) / entries[place],
                                false => sum(&normals[..=place]) + values[place],
                            };
                        }
                    },
                );
                store(values, layout.storage, output);
            },
        );
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (count, len) = (layout.part.events(), self.len);
        if count * len == 0 {
            return;
        }
        let address_type = addresses(client, (count * len).max(self.triangles * len * len));
        let output = || whole_buffer(&buffers.output, layout.storage.size());
        let operands = || {
            let [triangles, vectors] =
                [0, 1].map(|number| linear_view(buffers.inputs[number].clone()));
            OperandsLaunch::new(triangles, vectors, self.triangles, len)
        };
        if self.inverse {
            assert_eq!(layout.storage.size(), size_of::<F>());
            let places = (TURN_PRODUCTS / len).max(1);
            for first in (0..len).step_by(places) {
                let ((cubes, dim, share), end) =
                    (Share::launch(client, count), len.min(first + places));
                // SAFETY: an item is a row of the output and of the vectors. Earlier launches wrote its earlier places.
                unsafe {
                    solve::launch_unchecked::<F>(
                        client,
                        cubes,
                        dim,
                        address_type,
                        operands(),
                        first,
                        end,
                        share,
                        output(),
                    )
                };
            }
            return;
        }
        let normals = DeviceNormals {
            client,
            layout,
            buffers: &buffers,
            given: buffers.inputs.get(2),
            size: len,
        };
        let capacity = (BATCH_BYTES / (len * size_of::<F>())).clamp(1, count);
        for first in (0..count).step_by(capacity) {
            let batch = first..count.min(first + capacity);
            let (cubes, dim, share) = Share::launch(client, batch.len() * len);
            let normals = normals.stored(&batch, capacity)();
            // SAFETY: an item is one of the batch's values, and of its normals.
            unsafe {
                multiply::launch_unchecked::<F>(
                    client,
                    cubes,
                    dim,
                    address_type,
                    operands(),
                    normals,
                    first,
                    share,
                    output(),
                    layout.storage.elem(),
                );
            }
        }
    }
}

#[derive(CubeType, CubeLaunch)]
struct Operands<F: Real> {
    triangles: LinearView<'static, F>,
    vectors: LinearView<'static, F>,
    count: usize,
    len: usize,
}

#[cube]
impl<F: Real> Operands<F> {
    /// Where the entries for a row's value number `place` start.
    fn first_entry(&self, row: usize, place: usize) -> usize {
        (row % self.count * self.len + place) * self.len
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn multiply<F: Real, O: Numeric>(
    operands: &Operands<F>,
    normals: &StoredNormals<F>,
    first_row: usize,
    share: &Share,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    for item in share.start()..share.end() {
        let (row, place) = (first_row + item / operands.len, item % operands.len);
        let (first, at) = (operands.first_entry(row, place), row * operands.len + place);
        let mut sum = constant::<F>(0.0);
        for k in 0..place + 1 {
            sum = fma::<F>(
                operands.triangles.read_unchecked(first + k),
                normals.get(item - place + k),
                sum,
            );
        }
        output[at] = stored_scalar::<F, O>(sum + operands.vectors.read_unchecked(at));
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn solve<F: Real>(
    operands: &Operands<F>,
    first_place: usize,
    end: usize,
    share: &Share,
    output: &mut [F],
) {
    for row in share.start()..share.end() {
        let start = row * operands.len;
        for place in first_place..end {
            let first = operands.first_entry(row, place);
            let mut sum = constant::<F>(0.0);
            for k in 0..place {
                sum =
                    fma::<F>(operands.triangles.read_unchecked(first + k), output[start + k], sum);
            }
            output[start + place] = (operands.vectors.read_unchecked(start + place) - sum)
                / operands.triangles.read_unchecked(first + place);
        }
    }
}
