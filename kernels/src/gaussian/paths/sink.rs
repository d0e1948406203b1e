//! Where a transform's outputs go. Output `m` holds steps `2m` and `2m + 1`.

use super::butterfly::Point;
use crate::{
    launch::stored,
    math::{Real, constant},
};
use cubecl::prelude::*;

/// What is stored of each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stored {
    Value,
    RunningSum,
    /// All of the outputs, where a path needs only the first half and one more.
    Point,
    /// The steps are eigenvalues, and their amplitudes are stored.
    Amplitude,
}

/// The rows of a batch of paths.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Rows {
    /// The row of the batch's first path.
    pub first: usize,
    pub count: usize,
    pub steps: usize,
    #[cube(comptime)]
    pub stored: Stored,
}

#[cube]
impl Rows {
    /// `N` is 2 if rows have an even length, and otherwise 1.
    pub(super) fn write<F: Real, O: Numeric, N: Size>(
        &self,
        output: &mut [Vector<O, N>],
        path: usize,
        m: usize,
        point: Point<F>,
        #[comptime] half: usize,
    ) {
        let at = (self.first + path) * self.steps + 2 * m;
        let size = N::value().comptime();
        let odd = self.finish::<F>(point.im.extract(0usize), half);
        let mut steps = Vector::<F, N>::new(odd);
        if comptime!(size == 1).runtime() && 2 * m + 1 < self.steps {
            output[at + 1] = stored::<F, O, N>(steps);
        }
        steps.insert(0usize, self.finish::<F>(point.re.extract(0usize), half));
        if 2 * m < self.steps {
            output[at / size] = stored::<F, O, N>(steps);
        }
    }

    fn finish<F: Real>(&self, value: F, #[comptime] half: usize) -> F {
        if comptime!(self.stored == Stored::Amplitude) {
            // fGN's eigenvalues are negative only by rounding.
            let eigenvalue = select(value < constant::<F>(0.0), constant::<F>(0.0), value);
            F::sqrt(eigenvalue * constant::<F>(0.25 / half as f64))
        } else {
            value
        }
    }
}
