//! Sobol's quasi-random points.

use super::with_real;
use crate::{
    Error, Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{DType, Float};
use burn_rng_kernels::__private::rows::{self, Coordinates, MAX_DIMENSIONS};

/// With a shard's 2^62 points, every index stays inside 64 bits.
const MAX_START: u64 = 1 << 63;

/// Sobol points in `[0, 1)`: each row along the last axis is the next point, of up to 21,201 dimensions.
///
/// They fill the cube far more evenly than random points do, so a mean over them converges faster. Take a power of
/// two of them. The key scrambles them, and the means of a few keys give an error bar. The dtype is `F32` or `F64`.
///
/// The direction numbers are those of Stephen Joe and Frances Kuo.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let points = Tensor::<2>::random_with([4096, 3], &Sobol::new(), Key::new(0), &Device::flex());
/// assert!((points.prod_dim(1).mean().into_scalar::<f32>() - 0.125).abs() < 1e-4);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sobol {
    coordinates: Coordinates,
    start: u64,
}

impl Default for Sobol {
    fn default() -> Self {
        Self::new()
    }
}

impl Sobol {
    /// Points with Owen's scrambling, from index 0 on.
    pub const fn new() -> Self {
        Self { coordinates: Coordinates { scrambled: true, normal: false }, start: 0 }
    }

    /// The points of SciPy and PyTorch without scrambling, whatever the key. The first is all zeros.
    pub const fn unscrambled() -> Self {
        Self { coordinates: Coordinates { scrambled: false, normal: false }, start: 0 }
    }

    /// The same points through the inverse CDF of the standard normal. They are never infinite: they reach ±6.3 in
    /// `F32` and ±9.2 in `F64`.
    pub const fn normal(self) -> Self {
        Self { coordinates: Coordinates { normal: true, ..self.coordinates }, ..self }
    }

    /// The points from index `start` on, which is at most 2^63. With one key, chunks join exactly.
    pub fn with_start(self, start: u64) -> Result<Self> {
        Ok(Self { start: require("start", start, start <= MAX_START, "at most 2^63")?, ..self })
    }
}

impl Distribution<Float> for Sobol {}

impl Planner for Sobol {
    fn plan(&self, target: &Target) -> Result<Plan> {
        if target.dtype.size() < DType::F32.size() {
            return Err(Error::unsupported(target.dtype, "Sobol points, which are F32 or F64"));
        }
        let dimensions = target.row_len()?;
        let listed = format_args!("at most {MAX_DIMENSIONS}, along the last axis");
        require("dimensions", dimensions, dimensions <= MAX_DIMENSIONS, listed)?;
        Ok(
            with_real!(target.dtype, F => Plan::rows(rows::Sobol::<F>::new(dimensions, self.start, self.coordinates))),
        )
    }
}

/// The scalars are whether it is scrambled and normal, and then the start's high and low word.
impl Encode for Sobol {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let Coordinates { scrambled, normal } = self.coordinates;
        let words = [scrambled.into(), normal.into(), (self.start >> 32) as u32, self.start as u32];
        WireForm::new(Self::NAMES[0], words.map(f64::from))
    }
}

impl Decode for Sobol {
    const NAMES: &[&str] = &["sobol"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let [scrambled, normal, high, low] = received.scalars()?.map(|word| u64::from(word as u32));
        let coordinates = Coordinates { scrambled: scrambled != 0, normal: normal != 0 };
        Self { coordinates, start: 0 }.with_start(high << 32 | low)
    }
}
