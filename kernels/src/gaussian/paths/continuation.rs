//! The autocovariance beyond a table: that of the autoregression which has the table's lags.
//!
//! Of all the valid continuations, it has the most entropy (Burg, 1967).

use crate::math::dot;

/// Lags below this share of the variance become 0, before they reach the slow subnormal numbers.
const NEGLIGIBLE: f64 = 1e-100;

pub struct Autoregression<'a> {
    table: &'a [f64],
    /// The weights of the earlier steps, oldest first.
    weights: Vec<f64>,
}

impl<'a> Autoregression<'a> {
    /// By Durbin and Levinson's recursion. There is none unless the table is positive definite.
    pub fn fit(table: &'a [f64]) -> Option<Self> {
        let (mut weights, mut variance) = (Vec::<f64>::new(), table[0]);
        for lag in 1..table.len() {
            let reflection = (table[lag] - dot(&weights, &table[1..lag])) / variance;
            variance *= 1.0 - reflection * reflection;
            if variance.is_nan() || variance <= 0.0 {
                return None;
            }
            let mirrored = weights.iter().zip(weights.iter().rev());
            let later = mirrored.map(|(weight, mirror)| weight - reflection * mirror);
            weights = std::iter::once(reflection).chain(later).collect();
        }
        Some(Self { table, weights })
    }

    /// Lags `0..=last`, which must cover the table.
    pub fn lags(&self, last: usize) -> Vec<f64> {
        let mut lags = self.table.to_vec();
        while lags.len() <= last {
            let next = dot(&self.weights, &lags[lags.len() - self.weights.len()..]);
            lags.push(if next.abs() < NEGLIGIBLE * lags[0] { 0.0 } else { next });
        }
        lags
    }
}
