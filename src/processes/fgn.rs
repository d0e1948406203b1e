//! Fractional Gaussian noise and fractional Brownian motion.

use super::{
    Gaussian,
    paths::{self, Embeddings},
};
use crate::{
    Result,
    distributions::parameter::TensorParameter,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{positive, require},
};
use burn::tensor::{DType, Float, Tensor};
use burn_rng_kernels::__private::{
    Tables,
    gaussian::{Spectrum, Sum, half_size},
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
            hurst: Hurst::Shared(paths::hurst(hurst)?, Embeddings::default()),
            horizon: None,
        })
    }

    /// Noise with a Hurst exponent for each path. `hurst` broadcasts to the draw's shape without its
    /// last axis. An exponent outside (0, 1) makes its own path NaN. No gradient reaches the exponents, so the draw
    /// refuses tracked ones.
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
        self.horizon.into_iter().try_fold(Self { hurst, horizon: None }, Self::with_horizon)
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
                let constant = "taken `without_autodiff()`, since no gradient reaches it";
                require("hurst", "tracked", !hurst.is_tracked(), constant)?;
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
                let hurst = match (hurst.dtype(), dtype) {
                    (own, _) if own == dtype => given,
                    (DType::F64, _) => hurst.off_the_ends().for_each_row(dtype, target)?,
                    _ => hurst.for_each_row(dtype, target)?,
                };
                let spectrum = Spectrum::HurstPerPath { step, tables: tables.clone() };
                Ok(paths::plan(spectrum, steps, sum, target).reading(vec![hurst]))
            }
        }
    }
}

impl Distribution<Float> for Fgn {}

impl Planner for Fgn {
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
    fn parameter_dtype(&self) -> Option<DType> {
        self.0.parameter_dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        self.0.plan_paths(target, true)
    }
}

impl Gaussian for Fgn {
    const FROM_NORMALS: &[&str] = &["fgn_from_normals"];
}

impl Gaussian for Fbm {
    const FROM_NORMALS: &[&str] = &["fbm_from_normals"];
}

/// The scalars are the exponent, unless a tensor holds them, and then any horizon.
impl Encode for Fgn {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let shared = if let Hurst::Shared(hurst, _) = self.hurst { Some(hurst) } else { None };
        WireForm::new(Self::NAMES[0], shared.into_iter().chain(self.horizon))
    }
}

impl Decode for Fgn {
    const NAMES: &[&str] = &["fgn"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let (noise, horizon) = match received.tensors() {
            Ok([hurst]) => (Self::per_path(hurst), received.scalars),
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
