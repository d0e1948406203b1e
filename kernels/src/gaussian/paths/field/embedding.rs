//! The eigenvalues of a block circulant whose covariance is even along each axis.

use super::transpose;
use crate::gaussian::paths::embedding::{
    Embedding, NegativeEigenvalue, absolute_sum, cosine_transform, roots,
};
use rayon::prelude::*;
use realfft::RealFftPlanner;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct FieldEmbedding {
    pub(super) axes: Vec<Arc<Embedding>>,
}

impl FieldEmbedding {
    /// The most host memory that making one takes.
    pub fn host_bytes(halves: &[usize]) -> u64 {
        halves.iter().map(|&half| half as u64 + 1).product::<u64>() * 2 * size_of::<f64>() as u64
    }

    /// The correlation at each lag of `0..=half` on each axis, with the first axis innermost.
    pub fn lags(
        halves: &[usize],
        spacing: &[f64],
        correlation: impl Fn(f64) -> f64 + Sync,
    ) -> Vec<f64> {
        let at = |index: usize| {
            let lengths = halves.iter().zip(spacing).scan(index, |index, (half, spacing)| {
                let lag = *index % (half + 1);
                *index /= half + 1;
                Some(lag as f64 * spacing)
            });
            let square: f64 = lengths.clone().map(|length| length * length).sum();
            // `hypot` is slow, but neither overflows nor underflows.
            correlation(if square.is_normal() {
                square.sqrt()
            } else {
                lengths.fold(0.0, f64::hypot)
            })
        };
        (0..halves.iter().map(|half| half + 1).product()).into_par_iter().map(at).collect()
    }

    /// Embeds such [`lags`](Self::lags), whose sum must be finite.
    ///
    /// # Errors
    ///
    /// If an eigenvalue is below 0 by more than rounding.
    pub fn new(halves: &[usize], mut values: Vec<f64>) -> Result<Self, NegativeEigenvalue> {
        let bound = absolute_sum(&values) * f64::from(1 << halves.len());
        for &half in halves {
            let transform = RealFftPlanner::new().plan_fft_forward(2 * half);
            values.par_chunks_mut(half + 1).for_each(|line| cosine_transform(line, &*transform));
            values = transpose::on_host(&values, values.len() / (half + 1), half + 1);
        }
        let amplitudes =
            roots(values, bound, halves.iter().map(|&half| 0.25 / half as f64).product())?;

        let mut turns = vec![0];
        for &half in halves[1..].iter().rev() {
            let within = |outer: usize| {
                (0..2 * half).map(move |normal| outer * (half + 1) + frequency(normal, half))
            };
            turns = turns.into_iter().flat_map(within).collect();
        }
        let first = Embedding::of_rows(
            amplitudes,
            halves[0],
            turns.into_iter().map(|row| row as u32).collect(),
        );
        let later =
            halves[1..].iter().map(|&half| Embedding::of_rows(vec![1.0; half + 1], half, vec![0]));
        Ok(Self { axes: std::iter::once(first).chain(later).map(Arc::new).collect() })
    }
}

/// The spectrum's entry that a line's normal feeds, as [`source`](super::super::source) lays them out.
fn frequency(normal: usize, half: usize) -> usize {
    match normal / 4 {
        0 => [0, half, half / 2, half / 2][normal],
        k if normal % 4 < 2 => k,
        k => half - k,
    }
}
