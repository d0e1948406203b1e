//! The routine of a [`LinearMap`].

use super::{DeviceNormals, HostNormals, normal_words};
use crate::{
    launch::{Buffers, HostInput, Layout, Routine, address_type, cpu_cores, store, whole_buffer},
    math::Real,
    samplers::Normal,
};
use cubecl::{prelude::*, server::Handle};
use rayon::prelude::*;
use rustfft::FftNum;
use std::{fmt::Debug, marker::PhantomData, mem::MaybeUninit, ops::Range, sync::Arc};

/// Bytes in one scratch buffer, unless a single event needs more. A batch is long enough to hide its
/// launches, and five such buffers stay under 256 MiB.
pub(crate) const BATCH_BYTES: usize = 48 << 20;
/// Normals in one thread's task, at the least.
pub(crate) const TASK_NORMALS: usize = 1 << 15;
/// The threads' buffers stay under this, unless one thread's are larger.
pub(crate) const HOST_SCRATCH_BYTES: usize = 256 << 20;

/// Makes each row from its own normals.
///
/// # Safety
///
/// [`launch`](Self::launch) must write all of the batch's rows, and touch nothing outside its buffers.
pub unsafe trait LinearMap: Debug + Send + Sync + 'static {
    /// Its batches are this many times as long as usual, which a map with one scratch buffer can afford.
    const BATCH_SHARES: usize = 1;

    /// The normals of a row, at least one.
    fn normals(&self) -> usize;

    fn row_len(&self) -> usize;

    /// A row's values in its largest scratch buffer.
    fn scratch_len(&self) -> usize {
        self.normals()
    }

    /// Makes whole rows.
    fn apply<F: Real + FftNum>(&self, normals: &[F], rows: &mut [F]);

    /// Whether its one kernel can draw its normals itself, and so needs no batches.
    fn draws_inline<F: Real>(&self, _client: &Client, _layout: &Layout) -> bool {
        false
    }

    /// Queues the batch's rows.
    fn launch<F: Real>(&self, batch: &Batch<'_>);
}

/// `exact` in the precision of a draw.
pub(crate) fn rounded<F: Real, C: FromIterator<F>>(exact: &[f64]) -> C {
    exact.iter().map(|&x| F::rounded(x)).collect()
}

/// A buffer that takes rows.
#[derive(Clone)]
pub(crate) struct RowBuffer {
    pub handle: Handle,
    pub elem: ElemType,
    pub first_row: usize,
}

impl RowBuffer {
    pub(crate) fn output(layout: &Layout, buffers: &Buffers) -> Self {
        Self { handle: buffers.output.clone(), elem: layout.storage.elem(), first_row: 0 }
    }

    pub(crate) fn scratch<F: Real>(client: &Client, values: usize) -> Self {
        Self {
            handle: client.empty(values * size_of::<F>()),
            elem: F::elem_type_native(),
            first_row: 0,
        }
    }

    pub(crate) fn after(&self, rows: usize) -> Self {
        Self { first_row: self.first_row + rows, ..self.clone() }
    }

    pub(crate) fn buffer(&self) -> BufferArg {
        whole_buffer(&self.handle, self.elem.size())
    }
}

/// Some of a launch's rows. Only [`Mapped`] makes one, and its buffers hold them.
pub struct Batch<'a> {
    pub(crate) normals: &'a DeviceNormals<'a>,
    pub(crate) rows: Range<usize>,
    /// The rows that scratch memory is sized for.
    pub(crate) capacity: usize,
    pub(crate) inline: bool,
    pub(crate) output: RowBuffer,
    pub(crate) address_type: AddressType,
}

/// The addresses for buffers of `len` values. Indices that could wrap would keep a CPU's loops scalar.
pub(crate) fn addresses(client: &Client, len: usize) -> AddressType {
    if cpu_cores(client).is_some() { AddressType::U64 } else { address_type(len) }
}

/// A map's rows, computed in `F`. An input, if there is one, gives the normals in `F`.
#[derive(Debug)]
pub struct Mapped<M, F>(Arc<M>, PhantomData<F>);

impl<M: LinearMap, F: Real> Mapped<M, F> {
    pub fn new(map: Arc<M>) -> Self {
        Self(map, PhantomData)
    }

    fn row_bytes(&self) -> usize {
        self.0.scratch_len().max(self.0.row_len()) * size_of::<F>()
    }
}

// SAFETY: the tasks and the batches each cover the layout's rows, which the map writes whole.
unsafe impl<M: LinearMap, F: Real + FftNum> Routine for Mapped<M, F> {
    fn words(&self, rows: u64) -> u128 {
        normal_words::<F>(rows, self.0.normals())
    }

    fn group_words(&self) -> u64 {
        normal_words::<F>(1, 2) as u64
    }

    fn scratch_bytes(&self, _rows: u64) -> u64 {
        self.row_bytes() as u64
    }

    /// The normals, the row, and a transform's points and scratch.
    fn host_scratch_bytes(&self) -> u64 {
        4 * self.row_bytes() as u64
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let (size, len) = (self.0.normals(), self.0.row_len());
        let row_bytes = len * layout.storage.size();
        assert_eq!(output.len(), layout.part.events() * row_bytes);
        if output.is_empty() {
            return;
        }
        let (standard, task_rows) = (Normal::standard(), TASK_NORMALS.div_ceil(size.max(len)));
        let tasks = output.par_chunks_mut(task_rows * row_bytes).enumerate();
        let most_threads = (HOST_SCRATCH_BYTES as u64 / self.host_scratch_bytes()).max(1) as usize;
        let least_tasks = tasks.len().div_ceil(most_threads);
        let buffers =
            || (HostNormals::new(&standard, layout, inputs.first(), size), Vec::new(), Vec::new());
        tasks.with_min_len(least_tasks).for_each_init(
            buffers,
            |(reader, normals, rows), (task, output)| {
                let count = output.len() / row_bytes;
                normals.resize(count * size, F::rounded(0.0));
                rows.resize(count * len, F::rounded(0.0));
                reader.fill(task * task_rows * size, normals);
                self.0.apply(normals, rows);
                store(rows, layout.storage, output);
            },
        );
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (count, size, len) = (layout.part.events(), self.0.normals(), self.0.row_len());
        if count * len == 0 {
            return;
        }
        let normals = &DeviceNormals {
            client,
            layout,
            buffers: &buffers,
            given: buffers.inputs.first(),
            size,
        };
        let inline = normals.can_draw_inline() && self.0.draws_inline::<F>(client, layout);
        let scratch = self.0.scratch_len();
        let bytes =
            (M::BATCH_SHARES * BATCH_BYTES).min(client.properties().memory.max_page_size as usize);
        let capacity =
            if inline { count } else { (bytes / (scratch * size_of::<F>())).clamp(1, count) };
        for first in (0..count).step_by(capacity) {
            self.0.launch::<F>(&Batch {
                normals,
                rows: first..(first + capacity).min(count),
                capacity,
                inline,
                output: RowBuffer::output(layout, &buffers).after(first),
                address_type: addresses(client, count * scratch.max(len)),
            });
        }
    }
}
