//! Riemann-Liouville fractional Brownian motion.

use super::{
    Gaussian,
    density::{centred, log_density},
    given::plain,
    learned::{self, Learned, PlanOf},
    paths::{self, check_steps},
};
use crate::{
    Result,
    distributions::Argument,
    draw::{
        Distribution, Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::positive,
    ops::closed_forms::{Asked, Forms, Site},
};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::__private::{
    Cache,
    gaussian::{self as kernels, Hybrid},
};
use std::sync::Arc;

const MAX_STEPS: usize = 1 << 22;

/// The motion `Y(t) = √(2H) ∫ (t - s)^(H - 1/2) dW(s)` from 0 to `t`, which drives rough volatility models. It has
/// variance `t^2H`. Each row along the last axis is a path of at most 2^22 steps, without its start `Y(0) = 0`.
///
/// It comes from the hybrid scheme of Bennedsen, Lunde and Pakkanen. The newest step's part is exact, and each
/// earlier step has the kernel's mean over it, which leaves out under 1% of a value's variance.
/// [`draw_with_increments`](Self::draw_with_increments) also gives those of `W`. Like [`Fgn`](super::Fgn), the value keeps its tables.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let rough = RiemannLiouville::new(0.1)?.with_horizon(1.0)?;
/// let paths = Tensor::<2>::random_with([4096, 64], &rough, Key::new(0), &Device::flex());
/// assert!((paths.narrow(1, 63, 1).square().mean().into_scalar::<f32>() - 1.0).abs() < 0.1);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RiemannLiouville {
    hurst: Learned,
    horizon: Option<f64>,
    schemes: Arc<Cache<usize, Arc<Hybrid>>>,
}

impl RiemannLiouville {
    /// Paths with unit steps. `hurst` may be a
    /// [tensor of one element](crate::manual::gradients#through-paths-and-fields), which gets a gradient.
    ///
    /// # Errors
    ///
    /// If `hurst` is not strictly between 0 and 1.
    pub fn new(hurst: impl Into<Argument>) -> Result<Self> {
        Ok(Self {
            hurst: Learned::read("hurst", hurst, paths::hurst)?,
            horizon: None,
            schemes: Arc::default(),
        })
    }

    /// Spreads a path's steps over `[0, horizon]`.
    ///
    /// # Errors
    ///
    /// If `horizon` is not finite and above 0.
    pub fn with_horizon(self, horizon: f64) -> Result<Self> {
        Ok(Self { horizon: Some(positive("horizon", horizon)?), ..self })
    }
}

impl Distribution<Float> for RiemannLiouville {}

impl Planner for RiemannLiouville {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.gradient_by(target, &plain)
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let steps = check_steps(target.row_len()?, MAX_STEPS)?;
        let (step, horizon) = paths::step_and_horizon(self.horizon, steps);
        paths::check_reach("horizon", horizon, horizon.powf(self.hurst.value), target)?;
        let points = Hybrid::points(steps);
        if paths::is_empty(target) {
            return Ok(paths::plan_empty(move || 2 * points, target));
        }
        let scheme = self.schemes.get(points, || Arc::new(Hybrid::new(self.hurst.value, points)));
        Ok(paths::plan_map(
            Arc::new(kernels::RiemannLiouville::new(scheme, steps, step.powf(self.hurst.value))),
            target,
        ))
    }
}

impl Forms for RiemannLiouville {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        log_density(asked, site, (1, [&self.hurst]), |[hurst], grid| {
            let (unit, (step, _)) = (
                Hybrid::covariance(hurst, grid[0]),
                paths::step_and_horizon(self.horizon, grid[0]),
            );
            let variance = step.powf(2.0 * hurst);
            Ok(centred(grid[0], |a, b| variance * unit[a * grid[0] + b]))
        })
    }
}

impl Gaussian for RiemannLiouville {
    const FROM_NORMALS: &[&str] = &["riemann_liouville_from_normals"];

    fn gradient_by(&self, target: &Target, plan_of: PlanOf<'_, Self>) -> Result<Option<Gradient>> {
        let at = |hurst| Ok(Self { horizon: self.horizon, ..Self::new(hurst)? });
        // The newest step's own part has a corner at 1/2.
        let (hurst, corner) = (self.hurst.value, (self.hurst.value - 0.5).abs());
        let reach = hurst.min(1.0 - hurst).min(if corner > 1e-3 { 64.0 * corner } else { 1.0 });
        learned::gradient(&[(&self.hurst, Some(reach), &at)], target, plan_of)
    }

    fn normals(&self, steps: usize) -> Result<usize> {
        Ok(2 * Hybrid::points(check_steps(steps, MAX_STEPS)?))
    }
}

/// The scalars are the exponent, and then any horizon.
impl Encode for RiemannLiouville {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], [self.hurst.value].into_iter().chain(self.horizon))
    }
}

impl Decode for RiemannLiouville {
    const NAMES: &[&str] = &["riemann_liouville"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let [hurst] = received.scalars()?;
        received.scalars[1..].iter().copied().try_fold(Self::new(hurst)?, Self::with_horizon)
    }
}

/// The Brownian increments behind the paths of the same words.
pub(crate) struct Increments(pub RiemannLiouville);

impl Planner for Increments {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let steps = check_steps(target.row_len()?, MAX_STEPS)?;
        let (step, horizon) = paths::step_and_horizon(self.0.horizon, steps);
        paths::check_reach("horizon", horizon, step.sqrt(), target)?;
        Ok(paths::plan_map(Arc::new(kernels::Increments { steps, deviation: step.sqrt() }), target))
    }
}

impl Encode for Increments {
    fn wire_form(&self, target: &Target) -> WireForm {
        WireForm { name: Self::NAMES[0], ..self.0.wire_form(target) }
    }
}

impl Decode for Increments {
    const NAMES: &[&str] = &["riemann_liouville_increments"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        RiemannLiouville::decode(received).map(Self)
    }
}
