//! Uniform floats.

use super::dtype::{round_down, round_up, within_float};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{finite, require},
};
use burn::tensor::{DType, Float};
use burn_rng_kernels::__private::samplers::{Interval, Uniform16, Uniform32, Uniform64};

/// Floats spread evenly over `[low, high)`.
///
/// A value is `low + u * (high - low)`, where `u` has 16 random bits in f16 and bf16, 24 in f32 and
/// 53 in f64. It is rounded to the nearest value of the dtype inside the range, so it is never `high`.
///
/// ```
/// use burn::tensor::{DType, Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let unit = Uniform::new(0.0, 1.0)?;
/// let x = Tensor::<1>::random_with([4096], &unit, Key::new(0), (&Device::flex(), DType::BF16));
/// assert!(x.into_data().iter::<f32>().all(|x| (0.0..1.0).contains(&x)));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Uniform {
    low: f64,
    high: f64,
}

impl Uniform {
    /// Both bounds must be finite, with `low <= high`. Equal bounds give that value.
    pub fn new(low: f64, high: f64) -> Result<Self> {
        finite("low", low)?;
        finite("high", high)?;
        require("low", low, low <= high, format_args!("at most `high` ({high:?})"))?;
        Ok(Self { low, high })
    }
}

wire_form!(Uniform, "uniform": low, high);

impl Distribution<Float> for Uniform {}

impl Planner for Uniform {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let dtype = target.dtype;
        let low = within_float("low", self.low, dtype)?;
        let high = within_float("high", self.high, dtype)?;
        let (least, greatest) = match low < high {
            true => (round_up(low, dtype), round_down(high.next_down(), dtype)),
            false => (low, low),
        };
        let gap =
            format_args!("far enough above `low` ({low:?}) to have a {dtype:?} value between them");
        require("high", high, least <= greatest, gap)?;

        Ok(match dtype {
            DType::F64 => {
                Plan::elements(Uniform64 { interval: Interval::new(low, high, least, greatest) })
            }
            DType::F16 | DType::BF16 => {
                Plan::elements(Uniform16 { interval: Interval::new(low, high, least, greatest) })
            }
            _ => Plan::elements(Uniform32 { interval: Interval::new(low, high, least, greatest) }),
        })
    }
}
