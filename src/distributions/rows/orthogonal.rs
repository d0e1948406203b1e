//! Orthogonal matrices.

use crate::{
    Result,
    distributions::{dtype::within_float, with_real},
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{positive, require},
};
use burn::tensor::Float;
use burn_rng_kernels::__private::{self as kernels, Precision};

/// The longest side of a matrix.
const MAX_SIDE: usize = 1 << 22;

/// Uniformly random matrices on the last two axes, with orthonormal rows or columns, whichever are fewer.
///
/// They are made on the device, as products of reflections. A square one is a rotation or a reflection
/// with equal chances. The longer side may have 2^22 entries.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let q = Tensor::<2>::random_with([16, 64], &Orthogonal::new(1.0)?, Key::new(0), &device);
/// let error = q.clone().matmul(q.transpose()) - Tensor::eye(16, &device);
/// assert!(error.abs().max().into_scalar::<f32>() < 1e-5);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orthogonal {
    gain: f64,
}

impl Orthogonal {
    /// Every entry is multiplied by `gain`.
    ///
    /// # Errors
    ///
    /// Unless `gain` is finite and above 0.
    pub fn new(gain: f64) -> Result<Self> {
        Ok(Self { gain: positive("gain", gain)? })
    }
}

wire_form!(Orthogonal, "orthogonal": gain);

impl Distribution<Float> for Orthogonal {}

impl Planner for Orthogonal {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let shape = target.shape.as_slice();
        require("shape", shape, shape.len() >= 2, "of a rank above 1, to hold matrices")?;
        let (rows, columns) = (shape[shape.len() - 2], shape[shape.len() - 1]);
        require("shape", shape, rows.max(columns) <= MAX_SIDE, "of matrices no longer than 2^22")?;
        let gain = within_float("gain", self.gain, target.dtype)?;
        Ok(with_real!(target.dtype, F => {
            Plan::matrices(kernels::Orthogonal { rows, columns, gain: F::rounded(gain) })
        }))
    }
}
