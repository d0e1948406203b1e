//! Fractional Gaussian noise and fractional Brownian motion.

use super::{
    Gaussian,
    density::{centred, log_density, summed},
    given::plain,
    learned::{Learned, PlanOf},
    paths::{self, Embeddings},
};
use crate::{
    Result,
    distributions::{Argument, parameter::TensorParameter},
    draw::{
        Distribution, Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{positive, require},
    ops::closed_forms::{Asked, Forms, Site},
};
use burn::tensor::{DType, Float, Tensor};
use burn_rng_kernels::__private::{
    Tables,
    gaussian::{Spectrum, Sum, fractional_lags, half_size},
};
use std::sync::Arc;

/// Exact fractional Gaussian noise: each row along the last axis is a path.
///
/// With steps of length `dt`, values `k` apart have covariance
/// `dt^2H (|k+1|^2H - 2|k|^2H + |k-1|^2H) / 2`. Paths have at most 2^26 + 1 steps.
///
/// Its first draw of a length computes eigenvalues and puts them on the
/// device, and later draws, by clones too, reuse them. So keep it, rather than make one each time.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let noise = Fgn::new(0.7)?.with_horizon(1.0)?;
/// let paths = Tensor::<2>::random_with([16, 252], &noise, Key::new(0), &Device::flex());
/// assert_eq!(paths.dims(), [16, 252]);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fgn {
    hurst: Hurst,
    horizon: Option<f64>,
    /// Whether the draw is of the paths' derivatives in their own exponents.
    slope: bool,
}

#[derive(Clone, Debug)]
enum Hurst {
    Shared(f64, Embeddings),
    PerPath(TensorParameter, Arc<Tables>),
}

impl Fgn {
    /// Noise with unit steps.
    ///
    /// # Errors
    ///
    /// If `hurst` is not strictly between 0 and 1.
    pub fn new(hurst: f64) -> Result<Self> {
        Ok(Self {
            hurst: Hurst::Shared(paths::hurst("hurst", hurst)?, Embeddings::default()),
            horizon: None,
            slope: false,
        })
    }

    /// Noise with a Hurst exponent for each path. `hurst` broadcasts to the draw's shape without its
    /// last axis. An exponent outside (0, 1) makes its own path NaN. Gradients flow to the exponents. A
    /// tensor of one element serves all paths, at the speed of a number.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let (mut rng, device) = (Generator::new(0), Device::flex());
    /// let hurst = Tensor::<1>::random_uniform([32], 0.1, 0.9, &mut rng, &device);
    /// let paths = Tensor::<2>::random_with([32, 256], &Fgn::per_path(hurst), &mut rng, &device);
    /// assert_eq!(paths.dims(), [32, 256]);
    /// ```
    pub fn per_path<const D: usize>(hurst: Tensor<D>) -> Self {
        Self {
            hurst: Hurst::PerPath(TensorParameter::new("hurst", hurst), Arc::default()),
            horizon: None,
            slope: false,
        }
    }

    /// This noise with a new exponent for each path. It keeps the horizon, and the tables that a
    /// [`per_path`](Self::per_path) plan has put on the device.
    ///
    /// # Errors
    ///
    /// If the horizon is outside `[1e-9, 1e12]`.
    pub fn with_exponents<const D: usize>(&self, hurst: Tensor<D>) -> Result<Self> {
        let tables = match &self.hurst {
            Hurst::PerPath(_, tables) => tables.clone(),
            Hurst::Shared(..) => Arc::default(),
        };
        let hurst = Hurst::PerPath(TensorParameter::new("hurst", hurst), tables);
        self.horizon
            .into_iter()
            .try_fold(Self { hurst, horizon: None, slope: false }, Self::with_horizon)
    }

    /// Spreads a path's steps over `[0, horizon]`.
    ///
    /// # Errors
    ///
    /// If `horizon` is not finite and above 0, or is outside `[1e-9, 1e12]` with an exponent for each path.
    pub fn with_horizon(self, horizon: f64) -> Result<Self> {
        positive("horizon", horizon)?;
        if matches!(self.hurst, Hurst::PerPath(..)) {
            // Devices raise the step to the power 2H, which must stay inside f32's range.
            require(
                "horizon",
                horizon,
                (1e-9..=1e12).contains(&horizon),
                "in [1e-9, 1e12] for exponents per path",
            )?;
        }
        Ok(Self { horizon: Some(horizon), ..self })
    }

    fn plan_paths(&self, target: &Target, summed: bool) -> Result<Plan> {
        let steps = paths::steps(target)?;
        let (step, horizon) = paths::step_and_horizon(self.horizon, steps);
        let sum = if summed { Sum::Running } else { Sum::None };
        match &self.hurst {
            Hurst::Shared(hurst, embeddings) => {
                let scale = step.powf(*hurst);
                paths::check_reach(
                    "horizon",
                    horizon,
                    if summed { horizon.powf(*hurst) } else { scale },
                    target,
                )?;
                paths::plan_fractional(embeddings, *hurst, scale, sum, target)
            }
            Hurst::PerPath(hurst, tables) => {
                // The exponents cannot be read, so the dtype must hold the widest that they allow.
                paths::check_reach(
                    "horizon",
                    horizon,
                    if summed { horizon } else { step },
                    target,
                )?;
                // This view checks their shape before any work is spent on them.
                let given = hurst.for_each_row(hurst.dtype(), target)?;
                if paths::is_empty(target) {
                    return Ok(paths::plan_empty(move || 2 * half_size(steps), target)
                        .reading(vec![given]));
                }
                let dtype = if target.dtype == DType::F64 { DType::F64 } else { DType::F32 };
                let alike = hurst.shape().num_elements() == 1;
                let hurst = match (hurst.dtype(), dtype) {
                    (own, _) if own == dtype => given,
                    (DType::F64, _) => hurst.off_the_ends().for_each_row(dtype, target)?,
                    _ => hurst.for_each_row(dtype, target)?,
                };
                let spectrum = Spectrum::HurstPerPath {
                    step,
                    tables: tables.clone(),
                    slope: self.slope,
                    alike,
                };
                Ok(paths::plan(spectrum, steps, sum, target).reading(vec![hurst]))
            }
        }
    }
}

impl Distribution<Float> for Fgn {}

impl Planner for Fgn {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.gradient_by(target, &plain)
    }

    fn parameter_dtype(&self) -> Option<DType> {
        if let Hurst::PerPath(each, _) = &self.hurst { Some(each.dtype()) } else { None }
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        self.plan_paths(target, false)
    }
}

/// Fractional Brownian motion: the running sum of the same key's [`Fgn`].
///
/// The starting point `B(0) = 0` is left out, so a path's last value is `B(horizon)`.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let (key, device) = (Key::new(0), Device::flex());
/// let motion = Tensor::<1>::random_with([100], &Fbm::new(0.3)?, key, &device);
/// let noise = Tensor::<1>::random_with([100], &Fgn::new(0.3)?, key, &device);
/// assert!((motion - noise.cumsum(0)).abs().max().into_scalar::<f32>() < 1e-4);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fbm(Fgn);

impl Fbm {
    /// Motion with unit steps.
    ///
    /// # Errors
    ///
    /// If `hurst` is not strictly between 0 and 1.
    pub fn new(hurst: f64) -> Result<Self> {
        Fgn::new(hurst).map(Self)
    }

    /// As [`Fgn::per_path`].
    pub fn per_path<const D: usize>(hurst: Tensor<D>) -> Self {
        Self(Fgn::per_path(hurst))
    }

    /// As [`Fgn::with_exponents`].
    ///
    /// # Errors
    ///
    /// If the horizon is outside `[1e-9, 1e12]`.
    pub fn with_exponents<const D: usize>(&self, hurst: Tensor<D>) -> Result<Self> {
        self.0.with_exponents(hurst).map(Self)
    }

    /// Spreads a path's steps over `[0, horizon]`.
    ///
    /// # Errors
    ///
    /// If `horizon` is not finite and above 0, or is outside `[1e-9, 1e12]` with an exponent for each path.
    pub fn with_horizon(self, horizon: f64) -> Result<Self> {
        self.0.with_horizon(horizon).map(Self)
    }
}

impl Distribution<Float> for Fbm {}

impl Planner for Fbm {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.gradient_by(target, &plain)
    }

    fn parameter_dtype(&self) -> Option<DType> {
        self.0.parameter_dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        self.0.plan_paths(target, true)
    }
}

impl Fgn {
    fn log_density<T, const D: usize>(
        &self,
        asked: Asked<'_, T>,
        site: &Site,
        kept: f64,
    ) -> Result<Option<Tensor<D>>> {
        let given = match &self.hurst {
            Hurst::Shared(hurst, _) => Argument::from(*hurst),
            Hurst::PerPath(each, _) => Argument::of(each.clone()),
        };
        let hurst = Learned::read("hurst", given, paths::hurst)?;
        log_density(asked, site, (1, [&hurst]), |[hurst], grid| {
            let (lags, (step, _)) = (
                fractional_lags(hurst, 0.0, grid[0]),
                paths::step_and_horizon(self.horizon, grid[0]),
            );
            let variance = step.powf(2.0 * hurst);
            Ok(summed(centred(grid[0], |a, b| variance * lags[a.abs_diff(b)]), kept))
        })
    }
}

impl Forms for Fgn {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        self.log_density(asked, site, 0.0)
    }
}

impl Forms for Fbm {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        self.0.log_density(asked, site, 1.0)
    }
}

impl Gaussian for Fgn {
    const FROM_NORMALS: &[&str] = &["fgn_from_normals"];

    fn gradient_by(&self, target: &Target, plan_of: PlanOf<'_, Self>) -> Result<Option<Gradient>> {
        let Hurst::PerPath(hurst, _) = &self.hurst else { return Ok(None) };
        let term = || {
            let plan = plan_of(Self { slope: true, ..self.clone() }, &target.widened()?)?;
            Ok(vec![(hurst.column(target.shape.len()).given(), vec![(1.0, plan)])])
        };
        Ok(hurst.is_tracked().then(term).transpose()?.and_then(Gradient::of_slopes))
    }

    fn matrices(&self, _shape: &[usize], _site: &Site) -> Result<Option<Tensor<3>>> {
        let one =
            !matches!(&self.hurst, Hurst::PerPath(each, _) if each.shape().num_elements() != 1);
        require(
            "normals",
            "tracked",
            one,
            "taken `without_autodiff()`, since their gradient needs one exponent",
        )
        .and(Ok(None))
    }
}

impl Gaussian for Fbm {
    const FROM_NORMALS: &[&str] = &["fbm_from_normals"];

    fn gradient_by(&self, target: &Target, plan_of: PlanOf<'_, Self>) -> Result<Option<Gradient>> {
        self.0.gradient_by(target, &|noise, wide| plan_of(Self(noise), wide))
    }

    fn matrices(&self, shape: &[usize], site: &Site) -> Result<Option<Tensor<3>>> {
        self.0.matrices(shape, site)
    }
}

/// The scalars are the exponent, unless a tensor holds them, and then any horizon. A slope's start with 0.
impl Encode for Fgn {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let shared = if let Hurst::Shared(hurst, _) = self.hurst {
            Some(hurst)
        } else {
            self.slope.then_some(0.0)
        };
        WireForm::new(Self::NAMES[0], shared.into_iter().chain(self.horizon))
    }
}

impl Decode for Fgn {
    const NAMES: &[&str] = &["fgn"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let (noise, horizon) = match received.tensors() {
            Ok([hurst]) => match received.scalars {
                [0.0, rest @ ..] => (Self { slope: true, ..Self::per_path(hurst) }, rest),
                all => (Self::per_path(hurst), all),
            },
            Err(_) => (Self::new(received.scalars::<1>()?[0])?, &received.scalars[1..]),
        };
        horizon.iter().copied().try_fold(noise, Self::with_horizon)
    }
}

impl Encode for Fbm {
    fn wire_form(&self, target: &Target) -> WireForm {
        WireForm { name: Self::NAMES[0], ..self.0.wire_form(target) }
    }
}

impl Decode for Fbm {
    const NAMES: &[&str] = &["fbm"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Fgn::decode(received).map(Self)
    }
}
