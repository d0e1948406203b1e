//! A dropout whose words are reserved, so that any part of it can be drawn, any number of times.

use crate::{
    Key, KeySource, RandomNoise, Result, backends,
    distributions::{Perturbation, survivors_scale},
    draw::{Job, Plan, Target},
    error::{probability, require},
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    backend::DispatchTensor,
    tensor::{Device, Shape, Tensor},
};
use burn_rng_kernels::{
    __private::{
        Routine,
        families::{discrete::bernoulli::Coin, perturbations::Dropout},
        layers::DroppedRows,
    },
    Real,
};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Mask {
    p: f64,
    job: Job,
    placement: Placement,
}

impl Mask {
    /// For a tensor of the target's shape, which need never exist whole.
    pub(super) fn new(p: f64, target: Target, source: impl KeySource) -> Result<Self> {
        probability("p", p)?;
        require("shape", target.shape.as_slice(), !target.shape.is_empty(), "of a rank above 0")?;
        target.backend.check_arithmetic(&target.device, target.dtype)?;
        let (plan, placement) =
            (Plan::of(&Perturbation::Dropout { p }, &target)?, source.placement()?);
        Ok(Self { p, job: Job::new(&plan, target, source)?, placement })
    }

    /// One that drops nothing, and so needs no key.
    pub(super) fn none(target: Target) -> Result<Self> {
        let job = Job::keyless(&Plan::of(&Perturbation::Dropout { p: 0.0 }, &target)?, target);
        Ok(Self { p: 0.0, job, placement: Placement::default() })
    }

    pub(super) fn target(&self) -> &Target {
        &self.job.target
    }

    /// Its part from `first` on along `axis`.
    pub(super) fn narrowed(&self, axis: usize, first: usize, len: usize) -> Self {
        let mut target = self.target().clone();
        let bounds = self.placement.window.as_ref().map(|window| window.bounds(&target.shape));
        let own = || Ok([target.shape.to_vec(), vec![0; target.shape.len()]]);
        let [whole, mut start] = bounds.unwrap_or_else(own).expect("the window was checked");
        start[axis] += first;
        target.shape[axis] = len;
        let placement =
            Placement { window: Some(Window::Box { whole, start }), ..self.placement.clone() };
        Self::new(self.p, target, &Self { placement, ..self.clone() })
            .expect("it is part of a valid mask")
    }

    pub(super) fn apply<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        x.random_dropout(self.p, self)
    }

    pub(super) fn rows<F: Real>(&self) -> DroppedRows<F> {
        let dropout =
            Dropout { dropped: Coin::new(self.p), scale: F::rounded(survivors_scale(self.p)) };
        let shape = &self.target().shape;
        DroppedRows { len: shape[shape.len() - 1], dropout: (self.p > 0.0).then_some(dropout) }
    }

    /// Whether the device can [`run`](Self::run) a kernel on these rows.
    pub(super) fn has_kernels(&self) -> bool {
        let client = self.target().backend.client();
        client.is_some_and(|client| self.rows::<f32>().suit(&client, &self.job.layout))
    }

    /// Runs a kernel of [`rows`](Self::rows). Its first output has the mask's shape.
    pub(super) fn run(
        &self,
        routine: Arc<dyn Routine>,
        inputs: Vec<DispatchTensor>,
        more_outputs: Vec<Shape>,
    ) -> Vec<DispatchTensor> {
        backends::run_all(Job { routine, more_outputs, ..self.job.clone() }, inputs, None)
    }
}

impl KeySource for &Mask {}

impl Source for &Mask {
    fn placement(&self) -> Result<Placement> {
        Ok(self.placement.clone())
    }

    fn reserve(self, _need: Need, _device: &Device) -> Result<Origin> {
        Ok(Origin { key: Key::at(self.job.layout.position), cursor: self.job.cursor.clone() })
    }
}

/// Refuses a tensor that is not in the target's dtype and on its device.
pub(super) fn check_alike<const D: usize>(
    name: &'static str,
    x: &Tensor<D>,
    target: &Target,
) -> Result<()> {
    let Target { dtype, device, .. } = target;
    require(
        name,
        x.dtype(),
        x.dtype() == *dtype,
        format_args!("of the first tensor's dtype, {dtype:?}"),
    )?;
    check_device(name, x.device(), device)
}

pub(super) fn check_device(name: &'static str, own: Device, device: &Device) -> Result<()> {
    let [own, device] = [own, device.clone()].map(Device::without_autodiff);
    require(name, &own, own == device, format_args!("on the first tensor's device, {device:?}"))
        .map(drop)
}
