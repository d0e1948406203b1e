//! Random signs.

use super::counts::counts;
use crate::{
    Error, Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
};
use burn::tensor::{DType, kind::Numeric};
use burn_rng_kernels::__private::{Applied, families::discrete::rademacher};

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
        let signs =
            Applied::<f32>::to_numbers::<rademacher::Rademacher>([0.0; 4], counts(DType::F32)?);
        Ok(Plan::elements(signs))
    }
}
