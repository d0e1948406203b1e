//! Uniformly random orthogonal matrices, as products of random reflections (Stewart, 1980).
//!
//! Vector `j` starts as a random direction in the axes from `j` on. Mirror `j` is the reflection that takes
//! axis `j` there, and vector `j` passes through mirrors `j - 1` down to 0. So nothing is factorised, and no
//! vector waits for another.
//!
//! A dot product is [`LANES`] partial sums, each in order, which are then added by halves. Every device
//! keeps that order.

mod device;
mod host;
mod mirror;

use crate::{
    launch::{Buffers, HostInput, Layout, Routine},
    math::Real,
    samplers::Normal,
};
use cubecl::prelude::Client;
use std::mem::MaybeUninit;

const LANES: usize = 256;

/// Each event is a matrix whose rows or columns, whichever are fewer, are orthogonal and of length `gain`.
#[derive(Clone, Copy, Debug)]
pub struct Orthogonal<F> {
    pub rows: usize,
    pub columns: usize,
    pub gain: F,
}

impl<F: Real> Orthogonal<F> {
    /// The orthogonal vectors in a matrix.
    fn count(&self) -> usize {
        self.rows.min(self.columns)
    }

    /// The entries of each vector.
    fn len(&self) -> usize {
        self.rows.max(self.columns)
    }

    fn entries(&self) -> usize {
        self.rows * self.columns
    }

    /// Lanes past a short vector's end would only add zeros.
    fn lanes(&self) -> usize {
        self.len().next_power_of_two().min(LANES)
    }
}

// SAFETY: every matrix is written whole, and the launches state why they stay inside their buffers.
unsafe impl<F: Real> Routine for Orthogonal<F> {
    /// A matrix's normals are its vectors, one after another. Those before each one's own axis go unused.
    fn words(&self, matrices: u64) -> u128 {
        u128::from(matrices) * self.entries() as u128 * Normal::<F>::standard().words(1)
    }

    fn group_words(&self) -> u64 {
        Normal::<F>::standard().group_words()
    }

    fn scratch_bytes(&self, _matrices: u64) -> u64 {
        self.entries() as u64 * size_of::<F>() as u64
    }

    fn host_scratch_bytes(&self) -> u64 {
        2 * self.scratch_bytes(1)
    }

    fn run(&self, layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::run(self, layout, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { device::launch(self, client, layout, &buffers) };
    }
}
