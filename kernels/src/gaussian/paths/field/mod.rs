//! Stationary fields, as the paths' map applied along each axis in turn.
//!
//! A field's normals lie with its first axis innermost. The first pass scales them by the amplitudes of the
//! whole embedding, and later passes by 1. Between two passes, a transposition brings the next axis innermost.

mod embedding;
mod mixture;
mod transpose;
mod waves;

pub use embedding::FieldEmbedding;
pub use mixture::Mixture;
pub use waves::Waves;

use super::{Paths, Spectrum, Sum, device, host};
use crate::{
    gaussian::{BATCH_BYTES, RowBuffer, flat},
    launch::{Buffers, HostInput, Layout, Part, Routine, Storage},
    math::Real,
};
use cubecl::prelude::Client;
use rustfft::FftNum;
use std::mem::MaybeUninit;

/// One axis's transform.
#[derive(Debug)]
struct Pass<F> {
    paths: Paths<F>,
    /// The lines of one field.
    lines: usize,
    /// The lines of a matrix that is transposed after it: the later axes' normals.
    height: usize,
}

/// A routine whose events are fields, computed in `F`.
#[derive(Debug)]
pub struct Field<F> {
    passes: Vec<Pass<F>>,
    /// The values of a field.
    len: usize,
    /// The length of the first pass's table.
    amplitudes: usize,
}

impl<F: Real> Field<F> {
    /// The embedding must reach this grid.
    pub fn new(embedding: &FieldEmbedding, grid: &[usize], scale: f64) -> Self {
        assert_eq!(embedding.axes.len(), grid.len());
        let pass = |axis: usize| {
            let later = embedding.axes[axis + 1..].iter();
            let height: usize = later.map(|later| 2 * later.half_size()).product();
            let (embedding, scale) =
                (embedding.axes[axis].clone(), if axis == 0 { scale } else { 1.0 });
            let paths = Paths::new(Spectrum::Shared { embedding, scale }, grid[axis], Sum::None);
            Pass { paths, lines: height * grid[..axis].iter().product::<usize>(), height }
        };
        let (len, amplitudes) = (grid.iter().product(), embedding.axes[0].amplitudes.len());
        Self { passes: (0..grid.len()).map(pass).collect(), len, amplitudes }
    }

    /// The most that lies between two passes of one field.
    fn field_bytes(&self) -> u64 {
        let values = self.passes.iter().map(|pass| pass.lines * pass.paths.steps);
        values.fold(1, usize::max) as u64 * size_of::<F>() as u64
    }

    fn batch_len(&self) -> usize {
        (BATCH_BYTES as u64 / self.field_bytes()).max(1) as usize
    }

    /// The layout of an axis's lines, and the first of those of field `first`. Only the first axis draws.
    fn lines(&self, axis: usize, layout: &Layout, first: usize, count: usize) -> (Layout, usize) {
        let lines = self.passes[axis].lines;
        let (part, first) = match axis {
            0 => (layout.part.scaled(lines), first * lines),
            _ => (Part::whole(count * lines), 0),
        };
        let storage =
            if axis + 1 == self.passes.len() { layout.storage } else { Storage::of::<F>() };
        (Layout { part, storage, ..layout.clone() }, first)
    }
}

// SAFETY: the batches cover the fields, the last pass writes their lines whole, and each earlier pass has
// scratch memory for all of its own.
unsafe impl<F: Real + FftNum> Routine for Field<F> {
    fn words(&self, fields: u64) -> u128 {
        u128::from(fields) * self.passes[0].paths.words(self.passes[0].lines as u64)
    }

    fn group_words(&self) -> u64 {
        self.passes[0].paths.group_words()
    }

    fn scratch_bytes(&self, _fields: u64) -> u64 {
        let amplitudes = self.amplitudes as u64 * size_of::<F>() as u64;
        let lines = self.passes.iter().map(|pass| pass.paths.scratch_bytes(1));
        lines.fold(self.field_bytes().max(amplitudes), u64::max)
    }

    fn host_scratch_bytes(&self) -> u64 {
        3 * self.scratch_bytes(1)
    }

    fn run(&self, layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let field_bytes = self.len * layout.storage.size();
        assert_eq!(output.len(), layout.part.events() * field_bytes);
        let batches = output.chunks_mut((self.batch_len() * field_bytes).max(1));
        for (first, output) in (0..).step_by(self.batch_len()).zip(batches) {
            let count = output.len() / field_bytes;
            let mut normals = None::<Vec<F>>;
            for (axis, pass) in self.passes.iter().enumerate() {
                let (layout, first) = self.lines(axis, layout, first, count);
                let given = normals.take();
                let input = given.as_ref().map(|values| HostInput {
                    bytes: bytemuck::cast_slice(values),
                    storage: Storage::of::<F>(),
                    broadcast: Vec::new(),
                });
                let run = |output: &mut _| {
                    host::run(&pass.paths, &layout, input.as_slice(), first, output)
                };
                if axis + 1 == self.passes.len() {
                    run(output);
                } else {
                    let mut lines = vec![F::rounded(0.0); count * pass.lines * pass.paths.steps];
                    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut lines);
                    // SAFETY: the two have one layout, and a pass writes only initialised bytes.
                    run(unsafe { &mut *(std::ptr::from_mut(bytes) as *mut [MaybeUninit<u8>]) });
                    drop(given);
                    normals = Some(transpose::on_host(&lines, pass.height, pass.paths.steps));
                }
            }
        }
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let fields = if self.len == 0 { 0 } else { layout.part.events() };
        let capacity = self.batch_len().min(fields).max(1);
        for first in (0..fields).step_by(capacity) {
            let (count, mut buffers) = (capacity.min(fields - first), buffers.clone());
            for (axis, pass) in self.passes.iter().enumerate() {
                let (lines, start) = self.lines(axis, layout, first, count);
                let (wanted, steps) = (start..start + count * pass.lines, pass.paths.steps);
                if axis + 1 == self.passes.len() {
                    let output = RowBuffer::output(layout, &buffers).after(first * pass.lines);
                    device::launch(&pass.paths, client, &lines, &buffers, wanted, &output);
                } else {
                    let made = RowBuffer::scratch::<F>(client, capacity * pass.lines * steps);
                    device::launch(&pass.paths, client, &lines, &buffers, wanted, &made);
                    buffers.inputs.clear();
                    let sizes = [count * pass.lines, pass.height, steps];
                    buffers.inputs.push(flat::<F>(transpose::on_device::<F>(
                        client,
                        &made.handle,
                        sizes,
                    )));
                }
            }
        }
    }
}
