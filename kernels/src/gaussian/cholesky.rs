//! The factor of a correlation matrix, which may be singular. It has the same bits on every machine.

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

/// The rows of a square `L` with `L Lᵀ = matrix`, whose entries are known to within `epsilon`.
///
/// It is Cholesky's lower triangle if the matrix is positive definite. Otherwise the greatest pivot goes
/// first, and the columns beyond the rank are 0.
pub fn cholesky(matrix: &[f64], len: usize, epsilon: f64) -> Result<Vec<f64>, Indefinite> {
    let tolerance = 4.0 * epsilon * (len as f64).sqrt();
    let (factor, open) = eliminate(matrix, len, tolerance, |_| 0);
    if open.is_empty() {
        return Ok(factor);
    }
    let greatest = |open: &[(usize, f64)]| {
        (0..open.len()).fold(0, |best, at| if open[at].1 > open[best].1 { at } else { best })
    };
    let (factor, open) = eliminate(matrix, len, tolerance, greatest);
    let found = |row: usize| &factor[row * len..][..len - open.len()];
    let excess = open.par_iter().enumerate().find_map_first(|(at, &(row, _))| {
        open[..=at].iter().rev().find_map(|&(column, _)| {
            let left = matrix[row * len + column] - dot(found(row), found(column));
            (left.is_nan() || left.abs() > SLACK * tolerance).then_some(Indefinite {
                row,
                column,
                left,
            })
        })
    });
    excess.map_or(Ok(factor), Err)
}

/// Adds columns until the pivot that `choose` picks is too small. It also gives the rows that were no pivot,
/// with what is left of their variance.
fn eliminate(
    matrix: &[f64],
    len: usize,
    tolerance: f64,
    choose: impl Fn(&[(usize, f64)]) -> usize,
) -> (Vec<f64>, Vec<(usize, f64)>) {
    let mut factor = vec![0.0; len * len];
    let mut open: Vec<_> = (0..len).map(|row| (row, matrix[row * len + row])).collect();
    for column in 0..len {
        let chosen = choose(&open);
        if open[chosen].1.is_nan() || open[chosen].1 <= tolerance {
            break;
        }
        let (pivot, variance) = open.remove(chosen);
        let (root, found) = (variance.sqrt(), |row: usize| &factor[row * len..][..column]);
        let rows = open.par_iter().with_min_len(TASK_PRODUCTS.div_ceil(column + 1));
        let entries: Vec<_> = rows
            .map(|&(row, _)| (matrix[pivot * len + row] - dot(found(row), found(pivot))) / root)
            .collect();
        factor[pivot * len + column] = root;
        for ((row, variance), entry) in open.iter_mut().zip(entries) {
            factor[*row * len + column] = entry;
            *variance -= entry * entry;
        }
    }
    (factor, open)
}
