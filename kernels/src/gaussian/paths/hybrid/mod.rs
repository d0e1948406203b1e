//! Riemann-Liouville motion by the hybrid scheme with κ = 1 (Bennedsen, Lunde and Pakkanen, 2017).
//!
//! A path has `2N` normals. The first `N` are its Brownian increments, which are convolved with the kernel's
//! mean over each step. The others add what that leaves out of the newest step.
//!
//! Point `j` is twisted by `e^(πi j / 2N)`, so that a circular convolution of only `N` points wraps around
//! into the imaginary parts, and leaves the real parts causal.

mod device;

use super::route::Route;
use crate::{
    gaussian::{Batch, LinearMap},
    launch::{Blueprint, Layout, Tables},
    math::{Real, vectorised},
};
use cubecl::prelude::*;
use rustfft::{Fft, FftNum, FftPlanner, num_complex::Complex};
use std::{f64::consts::FRAC_PI_2, sync::Arc};

/// The scheme for unit steps.
#[derive(derive_more::Debug)]
#[debug("Hybrid({})", filter.len())]
pub struct Hybrid {
    /// The transform of the twisted kernel, over `N`.
    filter: Vec<Complex<f64>>,
    /// The deviation of what each step adds alone.
    own: f64,
    tables: Tables,
}

impl Hybrid {
    /// `N`, for paths of this many steps.
    pub fn points(steps: usize) -> usize {
        steps.max(4).next_power_of_two()
    }

    /// The kernel's mean over the step `back` before the newest.
    fn weight(hurst: f64, back: usize) -> f64 {
        let (power, k) = (hurst + 0.5, back as f64 + 1.0);
        // `k^power - (k - 1)^power`, without cancelling.
        (2.0 * hurst).sqrt() / power * (-k.powf(power) * (power * (-1.0 / k).ln_1p()).exp_m1())
    }

    fn own(hurst: f64) -> f64 {
        (hurst - 0.5).abs() / (hurst + 0.5)
    }

    pub fn new(hurst: f64, points: usize) -> Self {
        let weight = |j: usize| twist(j, points) * (Self::weight(hurst, j) / points as f64);
        let mut filter: Vec<_> = (0..points).map(weight).collect();
        FftPlanner::new().plan_fft_inverse(points).process(&mut filter);
        Self { filter, own: Self::own(hurst), tables: Tables::default() }
    }

    /// The rows of the covariance of a path's values.
    pub fn covariance(hurst: f64, steps: usize) -> Vec<f64> {
        let weights: Vec<_> = (0..steps).map(|back| Self::weight(hurst, back)).collect();
        let mut rows: Vec<_> =
            weights.iter().flat_map(|a| weights.iter().map(move |b| a * b)).collect();
        rows[0] += Self::own(hurst).powi(2);
        for at in (steps..steps * steps).filter(|at| at % steps > 0) {
            rows[at] += rows[at - steps - 1];
        }
        rows
    }
}

fn twist(j: usize, points: usize) -> Complex<f64> {
    Complex::cis(FRAC_PI_2 * j as f64 / points as f64)
}

struct HostPlan<F> {
    transform: Arc<dyn Fft<F>>,
    twists: Vec<Complex<F>>,
    filter: Vec<Complex<F>>,
}

impl<F: Real + FftNum> HostPlan<F> {
    fn new(Hybrid { filter, .. }: &Hybrid) -> Self {
        let rounded = |z: Complex<f64>| Complex::new(F::rounded(z.re), F::rounded(z.im));
        Self {
            transform: FftPlanner::new().plan_fft_inverse(filter.len()),
            twists: (0..filter.len()).map(|j| rounded(twist(j, filter.len()))).collect(),
            filter: filter.iter().copied().map(rounded).collect(),
        }
    }
}

#[derive(Debug)]
pub struct RiemannLiouville {
    scheme: Arc<Hybrid>,
    steps: usize,
    scale: f64,
}

impl RiemannLiouville {
    /// The scheme must have been made for this many steps.
    pub fn new(scheme: Arc<Hybrid>, steps: usize, scale: f64) -> Self {
        assert_eq!(scheme.filter.len(), Hybrid::points(steps));
        Self { scheme, steps, scale }
    }
}

// SAFETY: each kernel states why it stays inside its buffers, and the last writes every step.
unsafe impl LinearMap for RiemannLiouville {
    fn normals(&self) -> usize {
        2 * self.scheme.filter.len()
    }

    fn row_len(&self) -> usize {
        self.steps
    }

    fn apply<F: Real + FftNum>(&self, normals: &[F], rows: &mut [F]) {
        let plan =
            self.scheme.tables.on_host("plan", &[], || Arc::new(HostPlan::<F>::new(&self.scheme)));
        let HostPlan { transform, twists, filter } = &*plan;
        let (scale, own) = (F::rounded(self.scale), F::rounded(self.scale * self.scheme.own));
        let mut points = twists.clone();
        let mut scratch = vec![points[0]; transform.get_inplace_scratch_len()];
        vectorised(
            #[inline(always)]
            || {
                for (normals, row) in
                    normals.chunks_exact(self.normals()).zip(rows.chunks_exact_mut(self.steps))
                {
                    let (driving, alone) = normals.split_at(points.len());
                    for ((point, twist), &normal) in points.iter_mut().zip(twists).zip(driving) {
                        *point = twist.scale(normal);
                    }
                    transform.process_with_scratch(&mut points, &mut scratch);
                    for (point, &gain) in points.iter_mut().zip(filter) {
                        *point = (*point * gain).conj();
                    }
                    transform.process_with_scratch(&mut points, &mut scratch);
                    for (((value, &point), &twist), &normal) in
                        row.iter_mut().zip(&points).zip(twists).zip(alone)
                    {
                        *value = (point * twist).re * scale + normal * own;
                    }
                }
            },
        );
    }

    fn draws_inline<F: Real>(&self, client: &Client, layout: &Layout) -> bool {
        Route::new::<F>(client, Blueprint::of(layout, client), self.scheme.filter.len()).is_fused()
    }

    fn launch<F: Real>(&self, batch: &Batch<'_>) {
        device::launch_motion::<F>(self, batch);
    }
}

/// The Brownian increments that drive the [`RiemannLiouville`] paths of the same words.
#[derive(Debug)]
pub struct Increments {
    pub steps: usize,
    pub deviation: f64,
}

// SAFETY: a launch has an item for each four steps of the batch.
unsafe impl LinearMap for Increments {
    fn normals(&self) -> usize {
        2 * Hybrid::points(self.steps)
    }

    fn row_len(&self) -> usize {
        self.steps
    }

    fn apply<F: Real>(&self, normals: &[F], rows: &mut [F]) {
        let deviation = F::rounded(self.deviation);
        for (normals, row) in
            normals.chunks_exact(self.normals()).zip(rows.chunks_exact_mut(self.steps))
        {
            row.iter_mut().zip(normals).for_each(|(value, &normal)| *value = normal * deviation);
        }
    }

    fn draws_inline<F: Real>(&self, client: &Client, layout: &Layout) -> bool {
        Blueprint::of(layout, client) == Blueprint::Interleaved
    }

    fn launch<F: Real>(&self, batch: &Batch<'_>) {
        device::launch_increments::<F>(self, batch);
    }
}
