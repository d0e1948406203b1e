//! Running sums of rows of any length, without barriers.
//!
//! Rows are cut into stretches whose totals are summed the same way, so rounding errors grow with
//! the logarithm of the length.

use super::{
    fading::{Fading, Reversion},
    launcher::Launcher,
};
use crate::{
    gaussian::RowBuffer,
    launch::{Share, stored_scalar},
    math::{Real, constant},
};
use cubecl::{prelude::*, server::Handle};

const STRETCH: usize = 32;

impl<F: Real> Launcher<'_, F> {
    /// Writes the running sums of `count` rows of `len` values to `output`.
    pub(super) fn running_sum(
        &self,
        values: &Handle,
        count: usize,
        len: usize,
        reversion: Option<Reversion>,
        output: &RowBuffer,
    ) {
        let stretches = len.div_ceil(STRETCH);
        let carries = (stretches > 1).then(|| {
            let totals = self.scratch(count * stretches);
            let (cubes, dim, share) = Share::launch(self.client, count * stretches);
            // SAFETY: a unit reads inside its row, and writes one total for each of its stretches.
            unsafe {
                total_stretches::launch_unchecked::<F>(
                    self.client,
                    cubes,
                    dim,
                    self.address_type,
                    self.buffer(values),
                    len,
                    Fading::arg(reversion),
                    share,
                    self.buffer(&totals),
                );
            }
            let carries = self.scratch_rows(count * stretches);
            let slower = reversion.map(|reversion| reversion.of_stretches(STRETCH));
            self.running_sum(&totals, count, stretches, slower, &carries);
            self.buffer(&carries.handle)
        });
        let (cubes, dim, share) = Share::launch(self.client, count * stretches);
        // SAFETY: a unit stays inside its row, and the target holds the batch's rows.
        unsafe {
            sum_stretches::launch_unchecked::<F>(
                self.client,
                cubes,
                dim,
                self.address_type,
                self.buffer(values),
                carries.into(),
                len,
                output.first_row * len,
                Fading::arg(reversion),
                share,
                output.buffer(),
                output.elem,
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn total_stretches<F: Real>(
    values: &[F],
    len: usize,
    fading: &Fading<F>,
    share: &Share,
    totals: &mut [F],
) {
    let stretches = len.div_ceil(STRETCH);
    for item in share.start()..share.end() {
        let first = item % stretches * STRETCH;
        let mut total = constant::<F>(0.0);
        for step in first..min(first + STRETCH, len) {
            total = fading.faded(total) + values[item / stretches * len + step];
        }
        totals[item] = total;
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn sum_stretches<F: Real, O: Numeric>(
    values: &[F],
    carries: ComptimeOption<&[F]>,
    len: usize,
    first_index: usize,
    fading: &Fading<F>,
    share: &Share,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    let stretches = len.div_ceil(STRETCH);
    for item in share.start()..share.end() {
        let first = item % stretches * STRETCH;
        let mut before = constant::<F>(0.0);
        #[comptime]
        if let ComptimeOption::Some(carries) = &carries {
            before = select(first > 0, carries[max(item, 1) - 1], before);
        }
        before = fading.with_start(before, first);
        let mut sum = constant::<F>(0.0);
        for step in first..min(first + STRETCH, len) {
            let at = item / stretches * len + step;
            before = fading.faded(before);
            sum = fading.faded(sum) + values[at];
            output[first_index + at] = stored_scalar::<F, O>(fading.with_mean(before + sum));
        }
    }
}
