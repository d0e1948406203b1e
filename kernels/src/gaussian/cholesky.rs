//! The factor of a symmetric matrix, which may be singular. It has the same bits on every machine.

use crate::math::dot;
use rayon::prelude::*;

/// Products in one thread's task, at the least.
const TASK_PRODUCTS: usize = 1 << 15;
/// How many times the tolerance may be left over, since small pivots magnify the entries' rounding.
const SLACK: f64 = 64.0;

/// What the factor leaves of this entry shows a negative eigenvalue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indefinite {
    pub row: usize,
    pub column: usize,
    pub left: f64,
}

/// The rows of a square `L` with `L Lᵀ = matrix`, for correlations that are known to within `epsilon`.
///
/// It is Cholesky's lower triangle if the matrix is positive definite. Otherwise the greatest pivot goes
/// first, and the columns beyond the rank are 0.
///
/// # Errors
///
/// If the matrix is not positive semi-definite.
pub fn cholesky(
    matrix: impl Fn(usize, usize) -> f64 + Sync,
    len: usize,
    epsilon: f64,
) -> Result<Vec<f64>, Indefinite> {
    let tolerance = 4.0 * epsilon * (len as f64).sqrt();
    if let Some(factor) = unpivoted_cholesky(&matrix, len, tolerance) {
        return Ok(factor);
    }
    let (factor, open) = eliminate(&matrix, len, tolerance, greatest, f64::INFINITY);
    let rows: Vec<_> = open.iter().map(|&(row, _)| row).collect();
    check(&matrix, len, &factor, len - open.len(), &rows, SLACK * tolerance).map(|()| factor)
}

/// Cholesky's lower triangle, if every pivot is above `least_pivot`.
pub fn unpivoted_cholesky(
    matrix: impl Fn(usize, usize) -> f64 + Sync,
    len: usize,
    least_pivot: f64,
) -> Option<Vec<f64>> {
    let (factor, open) = eliminate(&matrix, len, least_pivot, |_| 0, f64::INFINITY);
    open.is_empty().then_some(factor)
}

/// Cholesky's lower triangle of a covariance of any scale, unless that is singular.
pub fn triangle_of(
    covariance: impl Fn(usize, usize) -> f64 + Sync,
    len: usize,
) -> Option<Vec<f64>> {
    let scales: Vec<_> = (0..len).map(|row| covariance(row, row).sqrt()).collect();
    let correlation = |a: usize, b: usize| covariance(a, b) / (scales[a] * scales[b]);
    let mut rows = unpivoted_cholesky(correlation, len, 4.0 * f64::EPSILON * len as f64)?;
    rows.iter_mut().enumerate().for_each(|(at, entry)| *entry *= scales[at / len]);
    (scales.iter().all(|&scale| scale > 0.0) && rows.iter().all(|entry| entry.is_finite()))
        .then_some(rows)
}

/// As [`cholesky`], for a matrix whose errors may be far above its least pivots. It is scaled so that an entry
/// may be off by 1, and every variance above 0 counts, however small.
///
/// No entry of a true factor exceeds the greatest pivot's root. Holding them to that keeps a pivot that is mere
/// noise from magnifying the rest.
///
/// # Errors
///
/// If no factor comes within 1 of every entry.
pub fn cholesky_with_slack(
    matrix: impl Fn(usize, usize) -> f64 + Sync,
    len: usize,
) -> Result<Vec<f64>, Indefinite> {
    let (factor, open) = eliminate(&matrix, len, 0.0, greatest, 1.0);
    check(&matrix, len, &factor, len - open.len(), &Vec::from_iter(0..len), 1.0).map(|()| factor)
}

fn greatest(open: &[(usize, f64)]) -> usize {
    (0..open.len()).fold(0, |best, at| if open[at].1 > open[best].1 { at } else { best })
}

/// Compares the factor's square with the matrix, among these rows.
fn check(
    matrix: &(impl Fn(usize, usize) -> f64 + Sync),
    len: usize,
    factor: &[f64],
    rank: usize,
    rows: &[usize],
    tolerance: f64,
) -> Result<(), Indefinite> {
    let found = |row: usize| &factor[row * len..][..rank];
    let excess = rows.par_iter().enumerate().find_map_first(|(at, &row)| {
        rows[..=at].iter().rev().find_map(|&column| {
            let left = matrix(row, column) - dot(found(row), found(column));
            (left.is_nan() || left.abs() > tolerance).then_some(Indefinite { row, column, left })
        })
    });
    excess.map_or(Ok(()), Err)
}

/// Adds columns until the pivot that `choose` picks is too small, with entries of at most `limit` times its root. It
/// also gives the rows that were no pivot, with what is left of their variance.
fn eliminate(
    matrix: &(impl Fn(usize, usize) -> f64 + Sync),
    len: usize,
    tolerance: f64,
    choose: impl Fn(&[(usize, f64)]) -> usize,
    limit: f64,
) -> (Vec<f64>, Vec<(usize, f64)>) {
    let mut factor = vec![0.0; len * len];
    let mut open: Vec<_> = (0..len).map(|row| (row, matrix(row, row))).collect();
    for column in 0..len {
        let chosen = choose(&open);
        if open[chosen].1.is_nan() || open[chosen].1 <= tolerance {
            break;
        }
        let (pivot, variance) = open.remove(chosen);
        let (root, found) = (variance.sqrt(), |row: usize| &factor[row * len..][..column]);
        let rows = open.par_iter().with_min_len(TASK_PRODUCTS.div_ceil(column + 1));
        let entries: Vec<_> = rows
            .map(|&(row, _)| (matrix(pivot, row) - dot(found(row), found(pivot))) / root)
            .map(|entry| entry.clamp(-limit * root, limit * root))
            .collect();
        factor[pivot * len + column] = root;
        for ((row, variance), entry) in open.iter_mut().zip(entries) {
            factor[*row * len + column] = entry;
            *variance -= entry * entry;
        }
    }
    (factor, open)
}
