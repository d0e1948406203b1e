//! The amplitudes of paths that have their own exponents, and their derivatives in those.
//!
//! A path is linear in its amplitudes. So with their derivatives in their place, the same normals give the path's.

use super::{density, launcher::Launcher, sink::Stored, source::*};
use crate::{
    gaussian::RowBuffer,
    launch::Share,
    math::{Real, constant},
};
use cubecl::{prelude::*, std::tensor::layout::linear::linear_view};
use std::ops::Range;

impl<F: Real> Launcher<'_, F> {
    /// `half + 1` for each path of the batch.
    pub(super) fn own_amplitudes(
        &self,
        hurst: &TensorBinding,
        step: f64,
        slope: bool,
        batch: &Range<usize>,
    ) -> RowBuffer {
        let (len, count) = (self.half + 1, batch.len());
        let scratch = || self.scratch_rows(if count == 1 { len } else { self.capacity * len });
        let amplitudes = scratch();
        if size_of::<F>() == 4 && self.half >= density::LEAST_HALF {
            self.amplitudes_by_density(hurst, step, slope, batch, &amplitudes.handle);
            return amplitudes;
        }
        let transform = |slope, stored, output: &RowBuffer| {
            let lags =
                CovarianceLaunch::new(linear_view(hurst.clone()), F::rounded(step.ln()), slope);
            self.transform(
                SourceLaunch::new(EntriesArgs::Covariance(lags), batch.start),
                count,
                len,
                stored,
                output,
            );
        };
        transform(false, Stored::Amplitude, &amplitudes);
        if slope {
            let slopes = scratch();
            transform(true, Stored::Value, &slopes);
            let (cubes, dim, share) = Share::launch(self.client, count * len);
            let half_share = F::rounded(0.125 / self.half as f64);
            // SAFETY: both buffers hold the batch's rows.
            unsafe {
                slopes_of_roots::launch_unchecked::<F>(
                    self.client,
                    cubes,
                    dim,
                    self.address_type,
                    slopes.buffer(),
                    half_share,
                    share,
                    amplitudes.buffer(),
                );
            }
        }
        amplitudes
    }
}

/// Turns each amplitude into its slope, from that of its eigenvalue.
#[cube(launch_unchecked, address_type = "dynamic")]
fn slopes_of_roots<F: Real>(slopes: &[F], half_share: F, share: &Share, amplitudes: &mut [F]) {
    for item in share.start()..share.end() {
        let (amplitude, zero) = (amplitudes[item], constant::<F>(0.0));
        amplitudes[item] = select(amplitude > zero, slopes[item] * half_share / amplitude, zero);
    }
}
