//! A correlation that is a mean of squared exponentials. Each of those is a product over the axes, so much of a
//! field's spectrum can be found one axis at a time.

use crate::gaussian::paths::embedding::{NegativeEigenvalue, ROUNDING, cosine_transform};
use realfft::RealFftPlanner;

/// `e^-x` counts for nothing beside 1 beyond this.
pub(super) const NEGLIGIBLE: f64 = 42.0;
/// Room for this sum's rounding to differ from that of the whole embedding.
const MARGIN: f64 = 4.0;

/// The correlation `Σ weight Π exp(-rate lag²)` on a grid.
pub struct Mixture {
    pub(super) terms: Vec<Term>,
}

pub(super) struct Term {
    pub weight: f64,
    /// One for each axis.
    pub rates: Vec<f64>,
}

impl Mixture {
    /// From each term's `ln rate` at a distance of 1 and its weight, in order of the rates.
    pub fn new(terms: &[(f64, f64)], spacing: &[f64]) -> Self {
        let total: f64 = terms.iter().map(|(_, weight)| weight).sum();
        let term = |&(ln_rate, weight): &(f64, f64)| {
            let rate = |step: &f64| (ln_rate + 2.0 * step.ln()).exp().min(NEGLIGIBLE);
            Term { weight: weight / total, rates: spacing.iter().map(rate).collect() }
        };
        let mut terms: Vec<_> = terms.iter().map(term).collect();
        // A rough covariance has thousands that are all white noise on this grid.
        terms.dedup_by(|term, kept| {
            let same = term.rates == kept.rates;
            kept.weight += if same { term.weight } else { 0.0 };
            same
        });
        Self { terms }
    }

    /// Tries the eigenvalues that lie along an axis of the embedding, which is cheap. They are as a rule the first
    /// to be negative, since the lags are cut off on the faces.
    ///
    /// # Errors
    ///
    /// If one of them is below 0 by more than rounding.
    pub fn screen(&self, halves: &[usize]) -> Result<(), NegativeEigenvalue> {
        let mut lines: Vec<_> = halves.iter().map(|&half| vec![0.0; half + 1]).collect();
        let mut bound = 0.0;
        for Term { weight, rates } in &self.terms {
            let lags = |(&rate, &half): (&f64, &usize)| -> Vec<f64> {
                let exponents = (0..=half).map(|lag| rate * (lag as f64).powi(2));
                exponents.take_while(|&x| x < NEGLIGIBLE).map(|x| (-x).exp()).collect()
            };
            let lags: Vec<_> = rates.iter().zip(halves).map(lags).collect();
            let doubled: Vec<_> = lags.iter().map(|lags| 2.0 * lags.iter().sum::<f64>()).collect();
            bound += weight * doubled.iter().product::<f64>();
            let around =
                |axis: usize| doubled[axis] - 1.0 - lags[axis].get(halves[axis]).unwrap_or(&0.0);
            for (axis, line) in lines.iter_mut().enumerate() {
                let others = (0..halves.len()).filter(|&other| other != axis);
                let factor = weight * others.map(around).product::<f64>();
                line.iter_mut().zip(&lags[axis]).for_each(|(sum, lag)| *sum += factor * lag);
            }
        }
        let mut planner = RealFftPlanner::new();
        for (line, half) in lines.iter_mut().zip(halves) {
            cosine_transform(line, &*planner.plan_fft_forward(2 * half));
        }
        match lines.iter().flatten().copied().fold(0.0, f64::min) {
            least if least < -MARGIN * ROUNDING * bound => {
                Err(NegativeEigenvalue { least, greatest: lines[0][0] })
            }
            _ => Ok(()),
        }
    }
}
