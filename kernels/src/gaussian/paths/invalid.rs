//! The paths whose Hurst exponent is outside (0, 1).
//!
//! They are overwritten with a NaN that arrives as an argument and meets no arithmetic. A compiler with
//! fast maths may delete a constant one, or lose one on its way through a transform.

use super::launcher::Launcher;
use crate::{
    gaussian::RowBuffer,
    launch::{Share, stored_scalar},
    math::{Real, constant, is_within},
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearView, linear_view},
};

/// Steps that one unit overwrites.
const STRETCH: usize = 1024;

impl<F: Real> Launcher<'_, F> {
    pub(super) fn mark_invalid(
        &self,
        hurst: &TensorBinding,
        count: usize,
        steps: usize,
        output: &RowBuffer,
    ) {
        let (cubes, dim, share) = Share::launch(self.client, count * steps.div_ceil(STRETCH));
        // SAFETY: there is an exponent for each of the output's rows, and a unit stays inside its row.
        unsafe {
            mark_invalid::launch_unchecked::<F>(
                self.client,
                cubes,
                dim,
                self.address_type,
                linear_view(hurst.clone()),
                steps,
                share,
                F::NAN,
                output.buffer(),
                output.elem,
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn mark_invalid<F: Real, O: Numeric>(
    exponents: &LinearView<'static, F>,
    steps: usize,
    share: &Share,
    invalid: F,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    let stretches = steps.div_ceil(STRETCH);
    for item in share.start()..share.end() {
        let (path, first) = (item / stretches, item % stretches * STRETCH);
        let hurst = exponents.read_unchecked(path);
        let at_an_end = hurst == constant::<F>(0.0) || hurst == constant::<F>(1.0);
        if !is_within::<F>(hurst, 0.0, 1.0) || at_an_end {
            for step in first..min(first + STRETCH, steps) {
                output[path * steps + step] = stored_scalar::<F, O>(invalid);
            }
        }
    }
}
