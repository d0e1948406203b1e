//! Brownian motion on any grid of times.

use super::{
    Gaussian,
    density::{centred, log_density},
    paths,
};
use crate::{
    Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{non_negative, require},
    ops::closed_forms::{Asked, Forms, Site},
};
use burn::tensor::{Float, Tensor};
use burn_rng_kernels::__private::gaussian::Bridge;
use std::sync::Arc;

const MAX_TIMES: usize = 1 << 22;

/// Standard Brownian motion at given times: each row along the last axis is a path, with a value for each time.
///
/// It is built by a bridge. A path's first normal sets its end, and each later one the point that is then least
/// certain. So [`transform_normals`](crate::FromNormals::transform_normals) spends a Sobol point's first and best
/// dimensions on the coarsest steps.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let motion = BrownianMotion::new([0.25, 0.5, 1.0, 4.0])?;
/// let first_alone = Tensor::<1>::from_floats([1.0, 0.0, 0.0, 0.0], &Device::flex());
/// let line = motion.transform_normals(first_alone, 4)?;
/// assert!(line.into_data().iter::<f32>().eq([0.125, 0.25, 0.5, 2.0]));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BrownianMotion {
    times: Arc<[f64]>,
    bridge: Arc<Bridge>,
}

impl BrownianMotion {
    /// The first of the `times` may be 0.
    ///
    /// # Errors
    ///
    /// Unless there are 1 to 2^22 times, which are finite, at least 0 and increasing.
    pub fn new(times: impl IntoIterator<Item = f64>) -> Result<Self> {
        let times: Arc<[f64]> = times.into_iter().take(MAX_TIMES + 1).collect();
        let counted = (1..=MAX_TIMES).contains(&times.len());
        let given = if times.is_empty() { "none" } else { "more" };
        require(
            "times",
            format_args!("{given}"),
            counted,
            format_args!("from 1 to {MAX_TIMES} values"),
        )?;
        for (at, &time) in times.iter().enumerate() {
            non_negative("times", time)?;
            let pair = &times[at.saturating_sub(1)..=at];
            require(
                "times",
                pair,
                at == 0 || pair[0] < time,
                format_args!("increasing at index {at}"),
            )?;
        }
        Ok(Self { bridge: Arc::new(Bridge::new(&times)), times })
    }
}

impl Distribution<Float> for BrownianMotion {}

impl Planner for BrownianMotion {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let last = self.times[self.normals(target.row_len()?)? - 1];
        paths::check_reach("times", last, last.sqrt(), target)?;
        Ok(paths::plan_map(self.bridge.clone(), target))
    }
}

impl Forms for BrownianMotion {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        log_density(asked, site, (1, []), |[], grid| {
            Ok(centred(self.normals(grid[0])?, |a, b| self.times[a.min(b)]))
        })
    }
}

impl Gaussian for BrownianMotion {
    const FROM_NORMALS: &[&str] = &["brownian_motion_from_normals"];

    fn normals(&self, steps: usize) -> Result<usize> {
        let times = self.times.len();
        require("steps", steps, steps == times, format_args!("the number of times, {times}"))
    }
}

/// The scalars are the times.
impl Encode for BrownianMotion {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], self.times.iter().copied())
    }
}

impl Decode for BrownianMotion {
    const NAMES: &[&str] = &["brownian_motion"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Self::new(received.scalars.iter().copied())
    }
}
