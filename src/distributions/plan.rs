//! What a distribution hands to a backend.

use super::Distribution;
use crate::{Result, backends, request::Target};
use burn::backend::DispatchTensor;
use burn_rng_kernels::draw::Routine;
use std::sync::Arc;

/// How a distribution fills one target.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) routine: Arc<dyn Routine>,
    /// The trailing axes that one event spans.
    pub(crate) event_axes: usize,
    /// What the routine reads, on the target's device and outside autodiff.
    pub(crate) inputs: Vec<DispatchTensor>,
    /// Given where the target's device is remote.
    #[cfg_attr(not(feature = "remote"), allow(dead_code))]
    pub(crate) recipe: Option<Recipe>,
}

impl Plan {
    pub(crate) fn of<K>(distribution: &impl Distribution<K>, target: &Target) -> Result<Self> {
        let plan = distribution.plan(target)?;
        let recipe = backends::is_remote(&target.device).then(|| distribution.recipe(target));
        Ok(Self { recipe, ..plan })
    }

    /// Every element is an event.
    pub(crate) fn elements(routine: impl Routine + 'static) -> Self {
        Self { routine: Arc::new(routine), event_axes: 0, inputs: Vec::new(), recipe: None }
    }

    /// Every row along the last axis is an event.
    pub(crate) fn rows(routine: impl Routine + 'static) -> Self {
        Self { event_axes: 1, ..Self::elements(routine) }
    }

    pub(crate) fn reading(self, inputs: Vec<DispatchTensor>) -> Self {
        Self { inputs, ..self }
    }
}

/// A distribution's name and scalar parameters, from which a server builds and checks it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub(crate) name: &'static str,
    pub(crate) scalars: Vec<f64>,
}

impl Recipe {
    pub(crate) fn new(name: &'static str, scalars: impl IntoIterator<Item = f64>) -> Self {
        Self { name, scalars: scalars.into_iter().collect() }
    }
}
