//! Stationary Gaussian paths by circulant embedding (Davies and Harte, 1987).
//!
//! A path of up to `N + 1` steps is the start of a periodic one of `M = 2N`. That is the inverse
//! Fourier transform of a Hermitian spectrum: `M` normals, scaled by the square roots of the
//! circulant's eigenvalues. The real transform of size `M` runs as a complex one of size `N`.

mod butterfly;
mod continuation;
mod covariance;
mod density;
mod device;
mod embedding;
mod fading;
mod field;
mod host;
mod hybrid;
mod invalid;
mod lanes;
mod launcher;
mod long;
mod reverting;
mod route;
mod running_sum;
mod shared;
mod sink;
mod slope;
mod source;

pub use continuation::Autoregression;
pub use covariance::fgn_autocovariance;
pub use embedding::{Embedding, NegativeEigenvalue, fractional_lags, half_size};
pub use fading::Reversion;
pub use field::{Field, FieldEmbedding, Mixture, Waves};
pub use hybrid::{Hybrid, Increments, RiemannLiouville};

use super::{RowBuffer, normal_words};
use crate::{
    launch::{Buffers, HostInput, Layout, Routine, Tables},
    math::Real,
};
use cubecl::prelude::Client;
use std::{marker::PhantomData, mem::MaybeUninit, sync::Arc};

/// Where the circulant's eigenvalues come from.
#[derive(Clone, Debug)]
pub enum Spectrum {
    /// One embedding for every path, with a factor on the values.
    Shared { embedding: Arc<Embedding>, scale: f64 },
    /// Fractional Gaussian noise whose Hurst exponents, one a path, are the draw's input. With `slope`, each path is
    /// instead its derivative in its exponent. If `alike`, the exponents are all one, and it is embedded once.
    HurstPerPath { step: f64, tables: Arc<Tables>, slope: bool, alike: bool },
}

/// How a path's steps are added up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sum {
    None,
    Running,
    Reverting(Reversion),
}

impl Sum {
    fn reversion(self) -> Option<Reversion> {
        if let Self::Reverting(reversion) = self { Some(reversion) } else { None }
    }
}

/// A routine whose events are paths, computed in `F`. An input beyond the spectrum's gives the normals in `F`.
#[derive(Clone, Debug)]
pub struct Paths<F> {
    spectrum: Spectrum,
    steps: usize,
    sum: Sum,
    precision: PhantomData<F>,
}

impl<F: Real> Paths<F> {
    /// A shared embedding must reach this many steps.
    pub fn new(spectrum: Spectrum, steps: usize, sum: Sum) -> Self {
        if let Spectrum::Shared { embedding, .. } = &spectrum {
            assert!(embedding.half_size() >= half_size(steps));
        }
        Self { spectrum, steps, sum, precision: PhantomData }
    }

    fn tables(&self) -> &Tables {
        match &self.spectrum {
            Spectrum::Shared { embedding, .. } => &embedding.tables,
            Spectrum::HurstPerPath { tables, .. } => tables,
        }
    }

    fn half_size(&self) -> usize {
        match &self.spectrum {
            Spectrum::Shared { embedding, .. } => embedding.half_size(),
            Spectrum::HurstPerPath { .. } => half_size(self.steps),
        }
    }

    fn given<'a, T>(&self, inputs: &'a [T]) -> Option<&'a T> {
        inputs.get(usize::from(matches!(self.spectrum, Spectrum::HurstPerPath { .. })))
    }
}

// SAFETY: every path is written whole, and each kernel states why it stays inside its buffers.
unsafe impl<F: Real + realfft::FftNum> Routine for Paths<F> {
    fn words(&self, paths: u64) -> u128 {
        normal_words::<F>(paths, 2 * self.half_size())
    }

    fn group_words(&self) -> u64 {
        normal_words::<F>(1, 2) as u64
    }

    fn scratch_bytes(&self, _paths: u64) -> u64 {
        (2 * self.half_size() * size_of::<F>()) as u64
    }

    fn host_scratch_bytes(&self) -> u64 {
        host::thread_bytes(self) as u64
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        assert_eq!(output.len(), layout.part.events() * self.steps * layout.storage.size());
        host::run(self, layout, inputs, 0, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let output = RowBuffer::output(layout, &buffers);
        device::launch(self, client, layout, &buffers, 0..layout.part.events(), &output);
    }
}
