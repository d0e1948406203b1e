//! Sobol's quasi-random points.

use crate::{
    Error, Result,
    distributions::with_real,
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
    scrambled: bool,
    normal: bool,
    start: u64,
    first_dimension: Option<usize>,
}

impl Default for Sobol {
    fn default() -> Self {
        Self::new()
    }
}

impl Sobol {
    /// Points with Owen's scrambling, from index 0 on.
    pub const fn new() -> Self {
        Self { scrambled: true, normal: false, start: 0, first_dimension: None }
    }

    /// The points of SciPy and PyTorch without scrambling, whatever the key. The first is all zeros.
    pub const fn unscrambled() -> Self {
        Self { scrambled: false, ..Self::new() }
    }

    /// The same points through the inverse CDF of the standard normal. They are never infinite: they reach ±6.3 in
    /// `F32` and ±9.2 in `F64`. Unscrambled points from index 0 on are first moved to the centres of their cells.
    pub const fn normal(self) -> Self {
        Self { normal: true, ..self }
    }

    /// The points from index `start` on. With one key, chunks join exactly.
    ///
    /// # Errors
    ///
    /// If `start` is above 2^63.
    pub fn with_start(self, start: u64) -> Result<Self> {
        Ok(Self { start: require("start", start, start <= MAX_START, "at most 2^63")?, ..self })
    }

    /// The points' coordinates from dimension `first` on, counted from 0. A simulation that draws step by step
    /// takes the next dimensions at each step.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let draw = |dimensions, sobol| Tensor::<2>::random_with([64, dimensions], &sobol, Key::new(0), &Device::flex());
    /// let later = draw(2, Sobol::new().with_first_dimension(3)?);
    /// assert_eq!(later.into_data(), draw(5, Sobol::new()).narrow(1, 3, 2).into_data());
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `first` is 21,201 or more.
    pub fn with_first_dimension(self, first: usize) -> Result<Self> {
        require("first", first, first < MAX_DIMENSIONS, format_args!("below {MAX_DIMENSIONS}"))?;
        Ok(Self { first_dimension: Some(first), ..self })
    }

    /// If the points must move to the centres of their cells: the doublings that count those cells. Otherwise the
    /// first normal would lie far beyond what so few points should reach.
    fn cell_bits(&self, target: &Target) -> Option<u32> {
        let points = target.whole.as_deref().unwrap_or(&target.shape).iter().rev().skip(1);
        let points = points.fold(1u64, |points, &len| points.saturating_mul(len as u64));
        (self.normal && !self.scrambled && self.start == 0)
            .then(|| u64::BITS - points.saturating_sub(1).leading_zeros())
    }

    fn plan_in_cells(&self, cell_bits: Option<u32>, target: &Target) -> Result<Plan> {
        if target.dtype.size() < DType::F32.size() {
            return Err(Error::unsupported(target.dtype, "Sobol points, which are F32 or F64"));
        }
        let (first, dimensions) = (self.first_dimension.unwrap_or(0), target.row_len()?);
        let listed = format_args!("at most {}, along the last axis", MAX_DIMENSIONS - first);
        require("dimensions", dimensions, dimensions <= MAX_DIMENSIONS - first, listed)?;
        let Self { scrambled, normal, start, first_dimension } = *self;
        // A loop that draws one column at each step would otherwise get steps that depend on each other.
        let shuffled = scrambled && dimensions == 1 && first_dimension.is_none();
        let coordinates = Coordinates { scrambled, normal, shuffled };
        Ok(with_real!(target.dtype, F => {
            let points = rows::Sobol::<F>::new(first..first + dimensions, start, coordinates);
            Plan::rows(cell_bits.into_iter().fold(points, rows::Sobol::centred))
        }))
    }
}

impl Distribution<Float> for Sobol {}

impl Planner for Sobol {
    fn plan(&self, target: &Target) -> Result<Plan> {
        self.plan_in_cells(self.cell_bits(target), target)
    }
}

/// The plain form's scalars are whether it is scrambled and normal, and then the start's high and low word. The
/// other adds the first dimension and the cells' bits, each -1 for none.
impl Encode for Sobol {
    fn wire_form(&self, target: &Target) -> WireForm {
        let (high, low) = ((self.start >> 32) as u32, self.start as u32);
        let plain = [self.scrambled.into(), self.normal.into(), high, low].map(f64::from);
        match [self.first_dimension.map(|first| first as u32), self.cell_bits(target)] {
            [None, None] => WireForm::new(Self::NAMES[0], plain),
            added => {
                let added = added.map(|number| number.map_or(-1.0, f64::from));
                WireForm::new(Self::NAMES[1], plain.into_iter().chain(added))
            }
        }
    }
}

impl Decode for Sobol {
    const NAMES: &[&str] = &["sobol", "sobol_placed"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let [scrambled, normal, high, low] = received.scalars()?.map(|word| u64::from(word as u32));
        let sobol = Self { scrambled: scrambled != 0, normal: normal != 0, ..Self::new() };
        added(received, 4)
            .into_iter()
            .try_fold(sobol.with_start(high << 32 | low)?, |sobol, first| {
                sobol.with_first_dimension(first as usize)
            })
    }

    fn plan_received(received: &Received<'_>) -> Result<Plan> {
        Self::decode(received)?.plan_in_cells(added(received, 5), received.target)
    }
}

fn added(received: &Received<'_>, number: usize) -> Option<u32> {
    received.scalars.get(number).filter(|&&value| value >= 0.0).map(|&value| value as u32)
}
