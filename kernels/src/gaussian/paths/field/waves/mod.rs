//! A field as a sum of waves, for a [`Mixture`] that has no circulant embedding.
//!
//! A circulant's frequencies are evenly spaced, so it must be many correlation lengths long. These crowd towards 0,
//! and a few dozen more than the grid's serve any length. Each has a cosine and a sine along each axis, and each
//! product of those has a normal. A pass sums the outermost axis's waves, and leaves its points innermost.

mod device;
mod quadrature;

use super::Mixture;
use crate::{
    gaussian::{Batch, LinearMap, rounded},
    launch::Tables,
    math::{Real, dot, intrinsics::fma, vectorised},
};
use quadrature::Quadrature;
use rayon::prelude::*;
use rustfft::FftNum;
use std::sync::Arc;

/// Lines that share each load of a wave.
const LINES: usize = 8;
/// An axis ends at the last frequency with this share of the variance.
const LEAST_SHARE: f64 = 1e-18;
/// Variances below this share become 0, before their roots reach the slow subnormal numbers.
const LEAST_VARIANCE: f64 = 1e-40;

#[derive(derive_more::Debug)]
#[debug("Waves({counts:?})")]
pub struct Waves {
    /// The amplitude of each triple of frequencies, and then each axis's waves.
    numbers: Vec<f64>,
    /// The waves of each axis. A flat grid has one on a first axis of one point.
    counts: [usize; 3],
    passes: Vec<Pass>,
    tables: Tables,
}

/// RowOrder `[waves, lines]` into `[lines, side]`.
#[derive(Clone, Copy)]
struct Pass {
    /// Where its waves lie among the numbers.
    start: usize,
    waves: usize,
    lines: usize,
    side: usize,
}

/// One axis's frequencies, each with its share of every term's variance.
fn spectrum(mixture: &Mixture, axis: usize, side: usize) -> Vec<(f64, Vec<f64>)> {
    let rates = || mixture.terms.iter().map(|term| term.rates[axis]);
    let rule = Quadrature::new(side, rates().fold(f64::INFINITY, f64::min));
    let shares: Vec<_> = rates().map(|rate| rule.shares(rate)).collect();
    let of_terms = |(k, frequency)| (frequency, shares.iter().map(|shares| shares[k]).collect());
    let mut spectrum: Vec<(f64, Vec<f64>)> = rule.frequencies().enumerate().map(of_terms).collect();
    let weights: Vec<_> = mixture.terms.iter().map(|term| term.weight).collect();
    let last = spectrum.iter().rposition(|(_, shares)| dot(shares, &weights) > LEAST_SHARE);
    spectrum.truncate(last.expect("the shares sum to 1") + 1);
    spectrum
}

impl Waves {
    /// The most host memory that its numbers take.
    pub fn host_bytes(grid: &[usize]) -> u64 {
        let nodes = |&side: &usize| Quadrature::most_nodes(side) as u64;
        let waves: u64 = grid.iter().map(|side| 2 * nodes(side) * *side as u64).sum();
        (grid.iter().map(nodes).product::<u64>() + waves) * size_of::<f64>() as u64
    }

    /// The grid must have the mixture's two or three axes, and a point.
    pub fn new(mixture: &Mixture, grid: &[usize], variance: f64) -> Self {
        let flat = 3 - grid.len();
        let spectra: [_; 3] = std::array::from_fn(|axis| match axis.checked_sub(flat) {
            Some(axis) => spectrum(mixture, axis, grid[axis]),
            None => vec![(0.0, vec![1.0; mixture.terms.len()])],
        });
        let counts =
            std::array::from_fn(|axis| if axis < flat { 1 } else { 2 * spectra[axis].len() });
        let [outer, middle, inner] = &spectra;
        let amplitudes = outer.len() * middle.len() * inner.len();
        let waves: usize = grid.iter().zip(&counts[flat..]).map(|(side, count)| side * count).sum();

        let mut numbers = Vec::with_capacity(amplitudes + waves);
        numbers.resize(amplitudes, 0.0);
        numbers.par_chunks_mut(inner.len()).enumerate().for_each(|(line, amplitudes)| {
            let shares = outer[line / middle.len()].1.iter().zip(&middle[line % middle.len()].1);
            let weights: Vec<_> =
                shares.zip(&mixture.terms).map(|((a, b), term)| a * b * term.weight).collect();
            for (amplitude, (_, shares)) in amplitudes.iter_mut().zip(inner) {
                let share = dot(&weights, shares);
                *amplitude =
                    if share < LEAST_VARIANCE { 0.0 } else { share.sqrt() * variance.sqrt() };
            }
        });

        let (mut passes, mut len) = (Vec::new(), counts.iter().product::<usize>());
        for (&side, spectrum) in grid.iter().zip(&spectra[flat..]) {
            let waves = 2 * spectrum.len();
            passes.push(Pass { start: numbers.len(), waves, lines: len / waves, side });
            len = len / waves * side;
            for (frequency, _) in spectrum {
                let angles = (0..side).map(|point| frequency * point as f64);
                numbers.extend(angles.clone().map(f64::cos).chain(angles.map(f64::sin)));
            }
        }
        Self { numbers, counts, passes, tables: Tables::default() }
    }

    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    fn scaled<F: Real + FftNum>(&self, normals: &[F], amplitudes: &[F]) -> Vec<F> {
        let [_, middle, inner] = self.counts;
        let mut scaled = normals.to_vec();
        for (line, values) in scaled.chunks_exact_mut(inner).enumerate() {
            let first = (line / middle / 2 * (middle / 2) + line % middle / 2) * (inner / 2);
            for (pair, &amplitude) in
                values.as_chunks_mut::<2>().0.iter_mut().zip(&amplitudes[first..])
            {
                *pair = pair.map(|normal| normal * amplitude);
            }
        }
        scaled
    }
}

impl Pass {
    fn len(self) -> usize {
        self.lines * self.side
    }

    fn run<F: Real + FftNum>(self, numbers: &[F], values: &[F]) -> Vec<F> {
        let waves = &numbers[self.start..][..self.waves * self.side];
        let mut sums = vec![F::rounded(0.0); self.len()];
        sums.par_chunks_mut(LINES * self.side).enumerate().for_each(|(group, sums)| {
            vectorised(
                #[inline(always)]
                || {
                    for (wave, values) in
                        waves.chunks_exact(self.side).zip(values.chunks_exact(self.lines))
                    {
                        for (line, &value) in
                            sums.chunks_exact_mut(self.side).zip(&values[group * LINES..])
                        {
                            for (sum, &height) in line.iter_mut().zip(wave) {
                                *sum = fma(height, value, *sum);
                            }
                        }
                    }
                },
            );
        });
        sums
    }
}

// SAFETY: each kernel states why it stays inside its buffers, and the last pass writes every point.
unsafe impl LinearMap for Waves {
    fn normals(&self) -> usize {
        self.counts.iter().product()
    }

    fn row_len(&self) -> usize {
        self.passes[self.passes.len() - 1].len()
    }

    fn scratch_len(&self) -> usize {
        self.passes.iter().map(|pass| pass.waves * pass.lines).fold(1, usize::max)
    }

    fn apply<F: Real + FftNum>(&self, normals: &[F], rows: &mut [F]) {
        let numbers: Arc<[F]> = self.tables.on_host("waves", &[], || rounded(&self.numbers));
        for (normals, field) in
            normals.chunks_exact(self.normals()).zip(rows.chunks_exact_mut(self.row_len()))
        {
            let scaled = self.scaled(normals, &numbers);
            field.copy_from_slice(
                &self.passes.iter().fold(scaled, |values, pass| pass.run(&numbers, &values)),
            );
        }
    }

    fn launch<F: Real>(&self, batch: &Batch<'_>) {
        device::launch::<F>(self, batch);
    }
}
