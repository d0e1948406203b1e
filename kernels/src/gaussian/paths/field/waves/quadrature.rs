//! Frequencies whose cosines sum to any squared exponential along one axis.
//!
//! They are the nodes of a rational Szegő rule: the trapezoidal rule in a phase that rises evenly for the lags'
//! waves, and steeply near 0 for the narrow spectra. Its sums err by less than 1e-12.

use crate::gaussian::paths::field::mixture::NEGLIGIBLE;
use rayon::prelude::*;
use std::f64::consts::{PI, TAU};

/// Nodes around the circle, beyond one for each lag: in all, and for each halving of a spectrum's width.
const SPARE_NODES: usize = 16;
const OCTAVE_NODES: usize = 9;
/// Enough to find the least frequency to the last bit.
const BISECTIONS: usize = 104;
/// A term that falls by less than this over the whole axis is constant.
const FLAT: f64 = 1e-17;

pub(super) struct Quadrature {
    /// Each frequency in (0, π), rising, with its weight.
    nodes: Vec<(f64, f64)>,
    least_rate: f64,
}

/// Halves from 1 down to a rate's root.
fn widths(rate: f64) -> impl Iterator<Item = f64> {
    (0..)
        .map(|octave| 0.5f64.powi(octave))
        .take_while(move |width| width * width > rate)
        .map(|width| width / 2.0)
}

fn flat_rate(side: usize) -> f64 {
    FLAT / (side as f64).powi(2)
}

impl Quadrature {
    pub(super) fn most_nodes(side: usize) -> usize {
        Self::count(side, flat_rate(side))
    }

    /// A single point has only its variance to match.
    fn count(side: usize, least_rate: f64) -> usize {
        let around = side + SPARE_NODES + OCTAVE_NODES * widths(least_rate).count();
        if side == 1 { 1 } else { around.div_ceil(2) }
    }

    /// For lags below `side`, and rates from `least_rate` on.
    pub(super) fn new(side: usize, least_rate: f64) -> Self {
        let least_rate = if side == 1 { NEGLIGIBLE } else { least_rate.max(flat_rate(side)) };
        let (count, widths) = (Self::count(side, least_rate), Vec::from_iter(widths(least_rate)));
        let (even, crowded) =
            ((2 * count - OCTAVE_NODES * widths.len()) as f64, OCTAVE_NODES as f64);
        let phase = |frequency: f64| {
            let tangent = (frequency / 2.0).tan();
            let turns: f64 = widths.iter().map(|width| (tangent / width).atan()).sum();
            even * frequency + 2.0 * crowded * turns
        };
        let slope = |frequency: f64| {
            let (sin, cos) = (frequency / 2.0).sin_cos();
            let peak = |width: &f64| width / ((width * cos).powi(2) + sin * sin);
            even + crowded * widths.iter().map(peak).sum::<f64>()
        };
        let node = |number: usize| {
            let (frequency, _) = (0..BISECTIONS).fold((0.0, PI), |(low, high), _| {
                let middle = f64::midpoint(low, high);
                if phase(middle) < PI * (2 * number + 1) as f64 {
                    (middle, high)
                } else {
                    (low, middle)
                }
            });
            (frequency, 1.0 / slope(frequency))
        };
        Self { nodes: (0..count).into_par_iter().map(node).collect(), least_rate }
    }

    pub(super) fn frequencies(&self) -> impl Iterator<Item = f64> {
        self.nodes.iter().map(|&(frequency, _)| frequency)
    }

    /// How the frequencies share the variance of `exp(-rate lag²)`, whose spectrum is a wrapped Gaussian.
    pub(super) fn shares(&self, rate: f64) -> Vec<f64> {
        let spread = 4.0 * rate.max(self.least_rate);
        let wraps = ((NEGLIGIBLE * spread).sqrt() / TAU).ceil() as i32;
        let share = |&(frequency, weight): &(f64, f64)| {
            let exponents =
                (-wraps..=wraps).map(|wrap| (frequency + TAU * f64::from(wrap)).powi(2) / spread);
            weight * exponents.filter(|&x| x < NEGLIGIBLE).map(|x| (-x).exp()).sum::<f64>()
        };
        let shares: Vec<_> = self.nodes.iter().map(share).collect();
        let total: f64 = shares.iter().sum();
        shares.iter().map(|share| share / total).collect()
    }
}
