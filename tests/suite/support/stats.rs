//! Statistical checks, each at about five standard errors.

use statrs::distribution::{ChiSquared, ContinuousCDF};
use std::fmt::Debug;

/// The two-sided tail probability of five standard errors.
const LEVEL: f64 = 5.7e-7;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / values.len() as f64
}

#[track_caller]
pub fn assert_mean(values: &[f64], expected: f64, what: impl Debug) {
    let (actual, error) = (mean(values), (variance(values) / values.len() as f64).sqrt());
    assert!(
        (actual - expected).abs() <= 5.0 * error,
        "{what:?}: mean {actual} is not {expected} ± {error}"
    );
}

#[track_caller]
pub fn assert_uncorrelated(a: &[f64], b: &[f64], what: impl Debug) {
    let (centre_a, centre_b) = (mean(a), mean(b));
    let products: Vec<_> = a.iter().zip(b).map(|(a, b)| (a - centre_a) * (b - centre_b)).collect();
    assert_mean(&products, 0.0, what);
}

/// Pearson's test of counts against probabilities.
pub fn chi_square(counts: &[usize], probabilities: &[f64]) -> Result<(), String> {
    let total = counts.iter().sum::<usize>() as f64;
    let terms = counts
        .iter()
        .zip(probabilities)
        .map(|(&count, p)| (count as f64 - total * p).powi(2) / (total * p));
    let statistic: f64 = terms.sum();
    let tail = ChiSquared::new(counts.len() as f64 - 1.0).unwrap().sf(statistic);
    if tail > LEVEL {
        Ok(())
    } else {
        Err(format!("chi-square {statistic:.1} over {} cells", counts.len()))
    }
}

/// Whether `cells` values below `count` are equally frequent.
pub fn flat(cells: impl IntoIterator<Item = usize>, count: usize) -> Result<(), String> {
    let mut counts = vec![0; count];
    cells.into_iter().for_each(|cell| counts[cell] += 1);
    chi_square(&counts, &vec![1.0 / count as f64; count])
}

/// Kolmogorov-Smirnov, then a chi-square test whose cells halve towards each tail.
pub fn fits_continuous(values: &[f64], cdf: impl Fn(f64) -> f64) -> Result<(), String> {
    let mut levels: Vec<_> = values.iter().map(|&x| cdf(x)).collect();
    levels.sort_by(f64::total_cmp);
    let n = levels.len() as f64;
    let gaps = levels.iter().enumerate().map(|(i, level)| (level - (i as f64 + 0.5) / n).abs());
    let distance = gaps.max_by(f64::total_cmp).unwrap() + 0.5 / n;
    if distance.is_nan() || distance > ((2.0 / LEVEL).ln() / (2.0 * n)).sqrt() {
        return Err(format!("Kolmogorov-Smirnov distance {distance}"));
    }

    let tail: Vec<_> = (1..).map(|k| 0.5f64.powi(k)).take_while(|p| p * n >= 20.0).collect();
    let edges: Vec<_> = [0.0]
        .into_iter()
        .chain(tail.iter().rev().copied())
        .chain(tail[1..].iter().map(|p| 1.0 - p))
        .collect();
    let mut counts = vec![0; edges.len()];
    levels.iter().for_each(|level| counts[edges.partition_point(|edge| edge <= level) - 1] += 1);
    let ends = edges[1..].iter().chain(&[1.0]);
    chi_square(&counts, &edges.iter().zip(ends).map(|(low, high)| high - low).collect::<Vec<_>>())
}

/// A chi-square test of counts, in cells of at least 100 expected values. `cdf` need only be right
/// around the values, so the cells at both ends take in the tails.
pub fn fits_counts(values: &[f64], cdf: impl Fn(u64) -> f64) -> Result<(), String> {
    if let Some(odd) = values.iter().find(|x| **x < 0.0 || x.fract() != 0.0) {
        return Err(format!("{odd} is no count"));
    }
    let mut sorted: Vec<_> = values.iter().map(|&x| x as u64).collect();
    sorted.sort_unstable();
    let least = 100.0 / values.len() as f64;
    // Wide laws get about 2,000 cells, and narrow ones a cell for each count.
    let stride = ((sorted[sorted.len() - 1] - sorted[0]) / 2000).max(1) as usize;
    let (mut counts, mut chances, mut below, mut seen) = (Vec::new(), Vec::new(), 0.0, 0);
    for edge in (sorted[0]..=sorted[sorted.len() - 1]).step_by(stride) {
        let level = cdf(edge);
        if level - below >= least && 1.0 - level >= least {
            let reached = sorted.partition_point(|&x| x <= edge);
            counts.push(reached - seen);
            chances.push(level - below);
            (below, seen) = (level, reached);
        }
    }
    counts.push(sorted.len() - seen);
    chances.push(1.0 - below);
    chi_square(&counts, &chances)
}
