//! The host's transform of a long path, in one buffer.
//!
//! A library transform keeps an input, an output, scratch and twiddles, each as large as the data. This
//! one views the points as a matrix, and transforms its columns and then its rows in place (Bailey's
//! four steps, 1990).

use crate::math::Real;
use rayon::prelude::*;
use rustfft::{FftNum, FftPlanner, num_complex::Complex};
use std::f64::consts::PI;

/// From this half size on, a path takes this transform.
pub(super) const LONG: usize = 1 << 23;
const ROWS: usize = 1 << 11;
/// Columns that are copied out together, so that whole cache lines are used.
const BAND: usize = 16;
/// Quads that are asked for at a time.
const BATCH: usize = 1 << 12;

/// `e^(πi j / half)` for `j < 2 * half`, as a product from two short tables.
struct Roots {
    coarse: Vec<Complex<f64>>,
    fine: Vec<Complex<f64>>,
}

impl Roots {
    const FINE: usize = 1 << 13;

    fn new(half: usize) -> Self {
        let root = |j: usize| Complex::cis(PI * j as f64 / half as f64);
        Self {
            coarse: (0..2 * half).step_by(Self::FINE).map(root).collect(),
            fine: (0..Self::FINE).map(root).collect(),
        }
    }

    fn get<F: Real>(&self, j: usize) -> Complex<F> {
        let root = self.coarse[j / Self::FINE] * self.fine[j % Self::FINE];
        Complex::new(F::rounded(root.re), F::rounded(root.im))
    }
}

/// The inverse transform of a Hermitian spectrum. Point `m` holds steps `2m` and `2m + 1`, and lies in row
/// `m % ROWS` and column `m / ROWS`.
pub(super) struct Steps<F>(Vec<Complex<F>>);

impl<F: Real + FftNum> Steps<F> {
    /// `fill(k, quads)` gives the spectrum's [quads](super::source) from number `k` on.
    pub(super) fn new(half: usize, fill: impl FnMut(usize, &mut [[F; 4]])) -> Self {
        let (roots, columns) = (Roots::new(half), half / ROWS);
        let mut points = packed(half, &roots, fill);

        let mut planner = FftPlanner::new();
        let (down, across) = (planner.plan_fft_inverse(ROWS), planner.plan_fft_inverse(columns));
        let mut band = vec![points[0]; BAND * ROWS];
        for first in (0..columns).step_by(BAND) {
            for (row, points) in points.chunks_exact(columns).enumerate() {
                for (column, &point) in points[first..][..BAND].iter().enumerate() {
                    band[column * ROWS + row] = point;
                }
            }
            down.process(&mut band);
            for (row, points) in points.chunks_exact_mut(columns).enumerate() {
                for (column, point) in points[first..][..BAND].iter_mut().enumerate() {
                    *point = band[column * ROWS + row];
                }
            }
        }
        points.par_chunks_exact_mut(columns).enumerate().for_each(|(row, points)| {
            for (column, point) in points.iter_mut().enumerate() {
                *point *= roots.get::<F>(2 * row * column);
            }
            across.process(points);
        });
        Self(points)
    }

    /// Hands `sink` the first `count` steps in order, a run at a time.
    pub(super) fn read(&self, count: usize, mut sink: impl FnMut(&mut [F])) {
        let columns = self.0.len() / ROWS;
        // Up to 512 KiB, which is too much for a worker's stack.
        #[allow(clippy::useless_vec)]
        let mut run = vec![F::rounded(0.0); 2 * BAND * ROWS];
        for done in (0..count).step_by(run.len()) {
            for (row, points) in self.0.chunks_exact(columns).enumerate() {
                for (column, point) in points[done / (2 * ROWS)..][..BAND].iter().enumerate() {
                    run[2 * (column * ROWS + row)..][..2].copy_from_slice(&[point.re, point.im]);
                }
            }
            let len = run.len().min(count - done);
            sink(&mut run[..len]);
        }
    }
}

/// The input of the complex transform, as `Source::inputs` makes it on a device.
fn packed<F: Real + FftNum>(
    half: usize,
    roots: &Roots,
    mut fill: impl FnMut(usize, &mut [[F; 4]]),
) -> Vec<Complex<F>> {
    let zero = F::rounded(0.0);
    let (mut points, mut quads) = (vec![Complex::new(zero, zero); half], vec![[zero; 4]; BATCH]);
    for first in (0..half / 2).step_by(BATCH) {
        fill(first, &mut quads);
        for (k, &[a, b, c, d]) in (first..).zip(&quads) {
            let (near, far) = (Complex::new(a, b), Complex::new(c, -d));
            if k == 0 {
                (points[0], points[half / 2]) = (Complex::new(a + b, a - b), far + far);
            } else {
                let odd = (near - far) * roots.get::<F>(k + half / 2);
                (points[k], points[half - k]) = (near + far + odd, (near + far - odd).conj());
            }
        }
    }
    points
}

#[cfg(test)]
mod tests {
    use super::*;
    use realfft::RealFftPlanner;

    #[test]
    fn the_steps_equal_a_library_transforms() {
        let half = 2 * BAND * ROWS;
        let entry = |k: usize| Complex::cis((k * k % 1009) as f64);
        let mut spectrum: Vec<_> = (0..=half).map(entry).collect();
        (spectrum[0].im, spectrum[half].im) = (0.0, 0.0);
        let steps = Steps::new(half, |first, quads| {
            for (k, quad) in (first..).zip(quads) {
                let (near, far) = match k {
                    0 => (Complex::new(spectrum[0].re, spectrum[half].re), spectrum[half / 2]),
                    _ => (spectrum[k], spectrum[half - k]),
                };
                *quad = [near.re, near.im, far.re, far.im];
            }
        });
        let (mut ours, mut expected) = (Vec::new(), vec![0.0; 2 * half]);
        steps.read(half + 1, |run| ours.extend_from_slice(run));
        RealFftPlanner::new()
            .plan_fft_inverse(2 * half)
            .process(&mut spectrum, &mut expected)
            .unwrap();
        assert_eq!(ours.len(), half + 1);
        assert!(ours.iter().zip(expected).all(|(ours, expected)| (ours - expected).abs() < 1e-10));
    }
}
