//! Random signs.

use super::custom::Custom;
use crate::{
    Error, Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
};
use burn::tensor::{DType, kind::Numeric};
use burn_rng_kernels::__private::formulas;

/// -1 or 1 with equal chances, in a float, `I32` or `I64` tensor. A key gives the same signs in every dtype.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([10_000], &Rademacher, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x.abs() == 1.0));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rademacher;

wire_form!(Rademacher, "rademacher");

impl<K: Numeric> Distribution<K> for Rademacher {}

impl Planner for Rademacher {
    fn plan(&self, target: &Target) -> Result<Plan> {
        if !target.dtype.is_float() && !matches!(target.dtype, DType::I32 | DType::I64) {
            return Err(Error::unsupported(target.dtype, "signs, which are floats, I32 or I64"));
        }
        Custom::<formulas::Rademacher>::new([])?
            .plan(&Target { dtype: DType::F32, ..target.clone() })
    }
}
