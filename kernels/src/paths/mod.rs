//! Stationary Gaussian paths by circulant embedding (Davies and Harte, 1987).
//!
//! A path of up to `N + 1` steps is the start of a periodic one of `M = 2N`. That is the inverse
//! Fourier transform of a Hermitian spectrum: `M` normals, scaled by the square roots of the
//! circulant's eigenvalues. The real transform of size `M` runs as a complex one of size `N`.

mod butterfly;
mod covariance;
mod device;
mod embedding;
mod host;
mod invalid;
mod lanes;
mod long;
mod route;
mod running_sum;
mod shared;
mod sink;
mod source;

pub use covariance::fgn_autocovariance;
pub use embedding::{Embedding, NegativeEigenvalue, half_size};

use crate::{
    cache::Tables,
    layout::{HostInput, Layout},
    math::Real,
    routine::{Buffers, Nothing, Routine},
    samplers::{Normal, Sampler},
};
use cubecl::prelude::Client;
use std::{marker::PhantomData, mem::MaybeUninit, sync::Arc};

/// Where the circulant's eigenvalues come from.
#[derive(Clone, Debug)]
pub enum Spectrum {
    /// One embedding for every path, with a factor on the values.
    Shared { embedding: Arc<Embedding>, scale: f64 },
    /// Fractional Gaussian noise whose Hurst exponents, one a path, are the draw's input.
    HurstPerPath { step: f64, tables: Arc<Tables> },
}

/// A routine whose events are paths, computed in `F`.
#[derive(Clone, Debug)]
pub struct Paths<F> {
    spectrum: Spectrum,
    steps: usize,
    /// Whether to store the running sum of each path.
    summed: bool,
    precision: PhantomData<F>,
}

impl<F: Real> Paths<F> {
    /// A shared embedding must have been made for this many steps.
    pub fn new(spectrum: Spectrum, steps: usize, summed: bool) -> Self {
        if let Spectrum::Shared { embedding, .. } = &spectrum {
            assert_eq!(embedding.half_size(), half_size(steps));
        }
        Self { spectrum, steps, summed, precision: PhantomData }
    }

    /// Counts the words of such paths, for an output with no element.
    pub fn none(steps: usize) -> Nothing {
        let group_words = Normal::<F>::WORDS as u64;
        Nothing { event_words: half_size(steps) as u64 * group_words, group_words }
    }

    fn tables(&self) -> &Tables {
        match &self.spectrum {
            Spectrum::Shared { embedding, .. } => &embedding.tables,
            Spectrum::HurstPerPath { tables, .. } => tables,
        }
    }

    fn half_size(&self) -> usize {
        half_size(self.steps)
    }
}

// SAFETY: every path is written whole, and each kernel states why it stays inside its buffers.
unsafe impl<F: Real + realfft::FftNum> Routine for Paths<F> {
    fn words(&self, paths: u64) -> u128 {
        u128::from(paths) * (self.half_size() * Normal::<F>::WORDS) as u128
    }

    fn group_words(&self) -> u64 {
        Normal::<F>::WORDS as u64
    }

    fn scratch_bytes(&self, _paths: u64) -> u64 {
        (2 * self.half_size() * size_of::<F>()) as u64
    }

    fn host_scratch_bytes(&self) -> u64 {
        host::thread_bytes(self) as u64
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::run(self, layout, inputs, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        device::launch(self, client, layout, buffers);
    }
}
