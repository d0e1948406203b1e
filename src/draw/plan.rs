//! A distribution fitted to a target.

use super::{
    Gradient, Target,
    wire::{Encode, WireForm},
};
use crate::Result;
use burn::{backend::DispatchTensor, tensor::DType};
use burn_rng_kernels::__private::Routine;
use std::sync::Arc;

/// A distribution for tensors of kind `K`: `Float`, `Int` or `Bool`. For one of your own, see
/// [`custom`](crate::custom).
pub trait Distribution<K>: Planner {}

/// What a [`Distribution`] does for a draw. It goes by the target's dtype, whatever the tensor's kind.
pub trait Planner: Encode {
    /// The dtype when the caller gives none, if not the device's own.
    fn default_dtype(&self) -> Option<DType> {
        None
    }

    /// The widest dtype of the tensor parameters. A float draw is no narrower unless the caller says so.
    fn parameter_dtype(&self) -> Option<DType> {
        None
    }

    /// Checks what depends on the target, and picks the routine.
    fn plan(&self, target: &Target) -> Result<Plan>;

    /// How gradients reach the parameters, if any is tracked.
    fn gradient(&self, _target: &Target) -> Result<Option<Gradient>> {
        Ok(None)
    }
}

/// How a distribution fills one target.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) routine: Arc<dyn Routine>,
    /// The trailing axes that one event spans.
    pub(crate) event_axes: usize,
    /// What the routine reads, on the target's device and outside autodiff.
    pub(crate) inputs: Vec<DispatchTensor>,
    /// Given where the target's device is remote.
    pub(crate) wire_form: Option<WireForm>,
}

impl Plan {
    pub(crate) fn of(distribution: &(impl Planner + ?Sized), target: &Target) -> Result<Self> {
        let plan = distribution.plan(target)?;
        let wire_form = target.backend.is_remote().then(|| distribution.wire_form(target));
        Ok(Self { wire_form, ..plan })
    }

    /// Every element is an event.
    pub(crate) fn elements(routine: impl Routine + 'static) -> Self {
        Self { routine: Arc::new(routine), event_axes: 0, inputs: Vec::new(), wire_form: None }
    }

    /// Every row along the last axis is an event.
    pub(crate) fn rows(routine: impl Routine + 'static) -> Self {
        Self { event_axes: 1, ..Self::elements(routine) }
    }

    /// Every matrix on the last two axes is an event.
    pub(crate) fn matrices(routine: impl Routine + 'static) -> Self {
        Self { event_axes: 2, ..Self::elements(routine) }
    }

    pub(crate) fn reading(self, inputs: Vec<DispatchTensor>) -> Self {
        Self { inputs, ..self }
    }

    pub(super) fn events(&self, target: &Target) -> usize {
        target.shape[..target.shape.len() - self.event_axes].iter().product()
    }

    /// The target's events, if there is memory to make them.
    pub(crate) fn checked_events(&self, target: &Target) -> Result<usize> {
        let events = self.events(target);
        let (on_device, on_host) =
            (self.routine.scratch_bytes(events as u64), self.routine.host_scratch_bytes());
        if on_device > 0 || on_host > 0 {
            target.check_memory(on_device, on_host)?;
        }
        Ok(events)
    }
}
