//! Stationary Gaussian fields.

use super::{
    Covariance,
    paths::{self, Kept, MAX_CORRELATION},
    with_real,
};
use crate::{
    Error, Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{positive, require},
};
use burn::tensor::Float;
use burn_rng_kernels::__private::paths::{Field, FieldEmbedding, half_size};

/// The points of an embedding, and of one that is padded.
const MAX_POINTS: u128 = 1 << 30;
const MOST_PADDED: u128 = 1 << 26;
const MAX_SIDE: usize = (1 << 20) + 1;

/// An exact stationary Gaussian field with mean 0, on the grid of a tensor's last two or three axes.
///
/// Each axis is embedded as a path is, in twice the first power of two at or above its length less one. The
/// embedding may have 2^30 points in all, as for 16,385² or 513³, and an axis 2^20 + 1 values. While it has a
/// negative eigenvalue its shortest side is doubled, up to 2^26 points, and then the draw returns
/// [`Error::NegativeEigenvalue`]. Like [`Fgn`](super::Fgn), the value keeps its eigenvalues.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let terrain = GaussianField::new(&Covariance::matern(1.5, 0.1)?, [1.0 / 64.0; 2])?;
/// let maps = Tensor::<3>::random_with([4, 64, 64], &terrain, Key::new(0), &Device::flex());
/// assert_eq!(maps.dims(), [4, 64, 64]);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GaussianField {
    covariance: Covariance,
    spacing: Vec<f64>,
    /// By their half sizes before padding.
    embeddings: Kept<Vec<usize>, FieldEmbedding>,
}

fn points(halves: &[usize]) -> u128 {
    halves.iter().map(|&half| 2 * half as u128).product()
}

impl GaussianField {
    /// `spacing` has the distance between neighbours along each of the grid's two or three axes. Unequal ones also
    /// stretch the field along an axis.
    pub fn new(covariance: &Covariance, spacing: impl Into<Vec<f64>>) -> Result<Self> {
        let spacing = spacing.into();
        let ranked = "given for two or three axes; `Stationary` takes one";
        require("spacing", &spacing, matches!(spacing.len(), 2 | 3), ranked)?;
        spacing.iter().try_for_each(|&step| positive("spacing", step).map(drop))?;
        Ok(Self { covariance: covariance.clone(), spacing, embeddings: Kept::default() })
    }

    fn grid<'a>(&self, target: &'a Target) -> Result<&'a [usize]> {
        let (shape, axes) = (target.shape.as_slice(), self.spacing.len());
        require(
            "shape",
            shape,
            shape.len() >= axes,
            format_args!("of at least the grid's {axes} axes"),
        )?;
        Ok(&shape[shape.len() - axes..])
    }

    fn embed(&self, mut halves: Vec<usize>, target: &Target) -> Result<FieldEmbedding> {
        loop {
            target.check_host_memory(FieldEmbedding::host_bytes(&halves))?;
            let lags =
                FieldEmbedding::lags(&halves, &self.spacing, |d| self.covariance.correlation(d));
            if let Some(bad) = lags.iter().find(|x| x.is_nan() || x.abs() > MAX_CORRELATION) {
                let bounded = "finite at every distance, and no larger than at 0";
                return Err(Error::invalid(
                    "covariance",
                    bad * self.covariance.variance(),
                    bounded,
                ));
            }
            match FieldEmbedding::new(&halves, lags) {
                Ok(embedding) => return Ok(embedding),
                Err(found) if points(&halves) >= MOST_PADDED => {
                    return Err(paths::refusal(
                        found,
                        points(&halves) as usize,
                        self.covariance.variance(),
                    ));
                }
                Err(_) => {
                    let side = |axis: usize| halves[axis] as f64 * self.spacing[axis];
                    let shortest = (0..halves.len()).min_by(|&a, &b| side(a).total_cmp(&side(b)));
                    halves[shortest.expect("a grid has axes")] *= 2;
                }
            }
        }
    }
}

impl Distribution<Float> for GaussianField {}

impl Planner for GaussianField {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (grid, variance) = (self.grid(target)?, self.covariance.variance());
        paths::check_reach("variance", variance, variance.sqrt(), target)?;
        let sendable = !target.backend.is_remote() || self.covariance.scalars().is_some();
        require("covariance", "a function", sendable, "a named one, for a remote device")?;
        let short = grid.iter().all(|&side| side <= MAX_SIDE);
        require(
            "shape",
            grid,
            short,
            format_args!("of at most {MAX_SIDE} along each axis of the grid"),
        )?;
        let halves: Vec<_> = grid.iter().copied().map(half_size).collect();
        let small = "a grid whose embedding has at most 2^30 points, such as 16,385² or 513³";
        require("shape", grid, points(&halves) <= MAX_POINTS, small)?;

        let embedding = self.embeddings.get(halves.clone(), || self.embed(halves, target))?;
        let plan = with_real!(target.dtype, F => Plan::elements(Field::<F>::new(&embedding, grid, variance.sqrt())));
        Ok(Plan { event_axes: grid.len(), ..plan })
    }
}

/// The scalars are the covariance's, and then the spacing.
impl Encode for GaussianField {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let covariance = self.covariance.scalars().expect("the plan has refused a function");
        WireForm::new(Self::NAMES[0], covariance.into_iter().chain(self.spacing.iter().copied()))
    }
}

impl Decode for GaussianField {
    const NAMES: &[&str] = &["gaussian_field"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Self::new(&Covariance::from_scalars(received.scalars()?)?, &received.scalars[4..])
    }
}
