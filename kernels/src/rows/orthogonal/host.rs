//! Orthogonal matrices in plain Rust.

use super::{
    LANES, Orthogonal,
    mirror::{Mirror, reflected},
};
use crate::{
    elementwise::{Alignment, Tiles},
    launch::{Layout, store},
    math::{Real, constant, intrinsics::fma, vectorised},
    samplers::Normal,
};
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// Vectors that pass through a mirror together, while it is in the cache.
const TOGETHER: usize = 4;
/// Entries in one thread's task, at the least.
const TASK_ENTRIES: usize = 1 << 12;

pub(super) fn run<F: Real>(shape: &Orthogonal<F>, layout: &Layout, output: &mut [MaybeUninit<u8>]) {
    let (entries, len, lanes) = (shape.entries(), shape.len(), shape.lanes());
    let bytes = entries * layout.storage.size();
    assert_eq!(output.len(), layout.part.events() * bytes);
    if output.is_empty() {
        return;
    }
    let (normal, zeros) = (Normal::standard(), || vec![constant::<F>(0.0); entries]);
    let alignment = Alignment::of::<Normal<F>>(layout.position);
    let buffers = || (Tiles::new(&normal, alignment), zeros(), zeros());
    let matrices = output.par_chunks_mut(bytes).enumerate().with_min_len(TASK_ENTRIES / entries);
    matrices.for_each_init(buffers, |(tiles, vectors, mirrors), (matrix, output)| {
        let first_normal = tiles.enter(layout, matrix) * entries as u64;
        tiles.fill(first_normal, vectors);
        for (axis, (vector, u)) in vectors.chunks_mut(len).zip(mirrors.chunks_mut(len)).enumerate()
        {
            vectorised(
                #[inline(always)]
                || aim(vector, u, axis, lanes),
            );
        }
        let groups = vectors.par_chunks_mut(TOGETHER * len).enumerate();
        groups.with_min_len(TASK_ENTRIES / entries).for_each(|(group, vectors)| {
            vectorised(
                #[inline(always)]
                || reflect(vectors, group * TOGETHER, mirrors, len, lanes),
            );
        });

        let (row_step, column_step) = if shape.rows > shape.columns { (1, len) } else { (len, 1) };
        for (row, entries) in mirrors.chunks_mut(shape.columns).enumerate() {
            for (column, entry) in entries.iter_mut().enumerate() {
                *entry = vectors[row * row_step + column * column_step] * shape.gain;
            }
        }
        store(mirrors, layout.storage, output);
    });
}

/// Turns the normals of vector `axis` into its direction, and writes its mirror to `u`.
#[inline(always)]
fn aim<F: Real>(vector: &mut [F], u: &mut [F], axis: usize, lanes: usize) {
    vector[..axis].fill(constant(0.0));
    let mirror = Mirror::new(dot(vector, vector, lanes), vector[axis]);
    for (at, (entry, u)) in vector.iter_mut().zip(u).enumerate() {
        *entry = mirror.direction(*entry, at, axis);
        *u = mirror.normal(*entry, at, axis);
    }
}

/// Takes the vectors from number `first` on through the mirrors before each.
#[inline(always)]
fn reflect<F: Real>(vectors: &mut [F], first: usize, mirrors: &[F], len: usize, lanes: usize) {
    let last = first + vectors.len() / len - 1;
    for (axis, u) in mirrors.chunks(len).enumerate().take(last).rev() {
        let start = axis / LANES * LANES;
        for vector in vectors.chunks_mut(len).skip((axis + 1).saturating_sub(first)) {
            let (vector, u) = (&mut vector[start..], &u[start..]);
            let overlap = dot(vector, u, lanes);
            for (entry, &u) in vector.iter_mut().zip(u) {
                *entry = reflected(*entry, u, overlap);
            }
        }
    }
}

#[inline(always)]
fn dot<F: Real>(a: &[F], b: &[F], lanes: usize) -> F {
    let mut sums = [constant::<F>(0.0); LANES];
    for (a, b) in a.chunks(LANES).zip(b.chunks(LANES)) {
        for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
            *sum = fma(a, b, *sum);
        }
    }
    for half in (0..lanes.ilog2()).rev().map(|bits| 1 << bits) {
        let (low, high) = sums[..2 * half].split_at_mut(half);
        for (low, &high) in low.iter_mut().zip(&*high) {
            *low += high;
        }
    }
    sums[0]
}
