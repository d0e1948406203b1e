//! Stationary Gaussian fields.

use super::{
    Covariance,
    covariance::lag_between,
    given::plain,
    paths::{self, MAX_CORRELATION},
};
use crate::{
    Error, Result,
    distributions::with_real,
    draw::{
        Distribution, Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{positive, require},
    ops::closed_forms::{Asked, Forms, Site},
};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::__private::{
    Cache,
    gaussian::{Factor, Field, FieldEmbedding, Waves, cholesky, half_size, unpivoted_cholesky},
};
use std::sync::Arc;

/// The points of an embedding, and of one that is padded.
const MAX_POINTS: u128 = 1 << 30;
const MOST_PADDED: u128 = 1 << 26;
const MAX_SIDE: usize = (1 << 20) + 1;
/// Without an embedding: the longest side of a sum of waves, and the most points of a dense factor.
const MOST_WAVED: usize = (1 << 13) + 1;
const MOST_FACTORED: usize = 1 << 12;
/// A solid of up to this many points has far fewer entries in its factor than it has waves.
const SMALL_SOLID: usize = 1 << 10;
/// Below this pivot, a factor would magnify the last bits of the lags, which differ between machines.
const STABLE_PIVOT: f64 = 1e-6;

/// An exact stationary Gaussian field with mean 0, on the grid of a tensor's last two or three axes.
///
/// A grid may be as large as 16,385² or 513³, and an axis may have 2^20 + 1 values. A named covariance may have any
/// length on a grid of up to 8,193 values a side, and a function on one of up to 4,096 in all. On a larger grid, a
/// covariance that outlasts every circulant embedding of up to 2^26 points gives [`Error::NegativeEigenvalue`].
/// Like [`Fgn`](super::Fgn), the value keeps its tables.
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
    /// By their half sizes before padding. That there is none is kept too.
    embeddings: Arc<Cache<Vec<usize>, Result<FieldEmbedding>>>,
    /// By their grids.
    maps: Arc<Cache<Vec<usize>, Map>>,
}

/// What makes a field that has no embedding.
#[derive(Clone, Debug)]
enum Map {
    Waves(Arc<Waves>),
    Factor(Arc<Factor>),
}

fn points(halves: &[usize]) -> u128 {
    halves.iter().map(|&half| 2 * half as u128).product()
}

impl GaussianField {
    /// `spacing` has the distance between neighbours along each of the grid's two or three axes. Unequal ones also
    /// stretch the field along an axis.
    ///
    /// # Errors
    ///
    /// Unless `spacing` has two or three entries, which are finite and above 0.
    pub fn new(covariance: &Covariance, spacing: impl Into<Vec<f64>>) -> Result<Self> {
        let spacing = spacing.into();
        let ranked = "given for two or three axes; `Stationary` takes one";
        require("spacing", &spacing, matches!(spacing.len(), 2 | 3), ranked)?;
        spacing.iter().try_for_each(|&step| positive("spacing", step).map(drop))?;
        Ok(Self {
            covariance: covariance.clone(),
            spacing,
            embeddings: Arc::default(),
            maps: Arc::default(),
        })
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

    fn spacing_in_units(&self) -> Vec<f64> {
        self.spacing.iter().map(|&step| self.covariance.in_units(step)).collect()
    }

    /// The correlations at lags up to `last`, with the first axis innermost.
    fn lags(&self, last: &[usize], target: &Target) -> Result<Vec<f64>> {
        target.check_host_memory(FieldEmbedding::host_bytes(last))?;
        let lags = FieldEmbedding::lags(last, &self.spacing_in_units(), |d| {
            self.covariance.correlation(d)
        });
        if let Some(bad) = lags.iter().find(|x| x.is_nan() || x.abs() > MAX_CORRELATION) {
            let bounded = "finite at every distance, and no larger than at 0";
            return Err(Error::invalid("covariance", bad * self.covariance.variance(), bounded));
        }
        Ok(lags)
    }

    /// Doubles the shortest side until it serves. The inner error says that no size does.
    fn embed(&self, mut halves: Vec<usize>, target: &Target) -> Result<Result<FieldEmbedding>> {
        let (mixture, spacing) = (self.covariance.mixture(&self.spacing), self.spacing_in_units());
        loop {
            let embedding = match mixture.as_ref().map(|mixture| mixture.screen(&halves)) {
                Some(Err(found)) => Err(found),
                _ => FieldEmbedding::new(&halves, self.lags(&halves, target)?),
            };
            if embedding.is_ok() || points(&halves) >= MOST_PADDED {
                let (size, variance) = (points(&halves) as usize, self.covariance.variance());
                return Ok(embedding.map_err(|found| paths::refusal(found, size, variance)));
            }
            let side = |axis: usize| halves[axis] as f64 * spacing[axis];
            let shortest = (0..halves.len()).min_by(|&a, &b| side(a).total_cmp(&side(b)));
            halves[shortest.expect("a grid has axes")] *= 2;
        }
    }

    /// Cholesky's factor of the covariance of all of the grid's points, if it has one.
    /// A named covariance has waves instead of an unstable one.
    fn factor(&self, grid: &[usize], target: &Target) -> Result<Option<Factor>> {
        let (len, last) = (grid.iter().product(), Vec::from_iter(grid.iter().map(|side| side - 1)));
        target.check_host_memory((2 * len * len * size_of::<f64>()) as u64)?;
        let lags = self.lags(&last, target)?;
        let correlation = |a, b| lags[lag_between(a, b, grid)];
        let rows = match self.covariance.scalars() {
            Some(_) => unpivoted_cholesky(correlation, len, STABLE_PIVOT),
            None => cholesky(correlation, len, f64::EPSILON).ok(),
        };
        let deviation = self.covariance.variance().sqrt();
        Ok(rows.map(|rows| {
            Factor::new(vec![0.0; len], len, |row, column| rows[row * len + column] * deviation)
        }))
    }

    fn map(&self, grid: &[usize], target: &Target) -> Result<Option<Map>> {
        let (len, mixture) =
            (grid.iter().product::<usize>(), self.covariance.mixture(&self.spacing));
        let small = if mixture.is_some() {
            grid.len() == 3 && len <= SMALL_SOLID
        } else {
            len <= MOST_FACTORED
        };
        if small && let Some(factor) = self.factor(grid, target)? {
            return Ok(Some(Map::Factor(Arc::new(factor))));
        }
        let Some(mixture) = mixture.filter(|_| grid.iter().all(|&side| side <= MOST_WAVED)) else {
            return Ok(None);
        };
        target.check_host_memory(Waves::host_bytes(grid))?;
        Ok(Some(Map::Waves(Arc::new(Waves::new(&mixture, grid, self.covariance.variance())))))
    }

    fn plan_grid(&self, target: &Target) -> Result<Plan> {
        let (grid, scale) = (self.grid(target)?, self.covariance.variance().sqrt());
        let halves: Vec<_> = grid.iter().copied().map(half_size).collect();
        let embedding = self.embeddings.try_get(halves.clone(), || self.embed(halves, target))?;
        let refusal = match embedding {
            Ok(found) => {
                return Ok(
                    with_real!(target.dtype, F => Plan::rows(Field::<F>::new(&found, grid, scale))),
                );
            }
            Err(refusal) => refusal,
        };
        let map = self.maps.try_get(grid.to_vec(), || self.map(grid, target)?.ok_or(refusal))?;
        let (numbers, plan) = match &map {
            Map::Waves(waves) => (waves.numbers(), paths::plan_map(waves.clone(), target)),
            Map::Factor(factor) => (factor.numbers(), paths::plan_map(factor.clone(), target)),
        };
        paths::check_table(numbers, target).map(|()| plan)
    }
}

impl Distribution<Float> for GaussianField {}

impl Planner for GaussianField {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.covariance.gradient(|near| Self::new(near, &self.spacing[..]), target, &plain)
    }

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

        let plan = if grid.contains(&0) {
            paths::plan_empty(move || points(&halves) as usize, target)
        } else if paths::is_empty(target) {
            // An empty shard counts the words of the others. Where they are refused, they take none.
            let (field, empty) = (self.clone(), target.clone());
            let normals =
                move || field.plan_grid(&empty).map_or(0, |plan| paths::normals_of(&plan));
            paths::plan_empty(normals, target)
        } else {
            self.plan_grid(target)?
        };
        Ok(Plan { event_axes: grid.len(), ..plan })
    }
}

impl Forms for GaussianField {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        self.covariance.log_density(&self.spacing, asked, site)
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
