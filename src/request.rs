//! From a tensor call to a job for a backend: every check, then the reservation of words.

use crate::{
    Error, Key, KeySource, Result,
    backends::{self, Job, Operands},
    distributions::Plan,
    error::require,
    keys::{Need, Origin},
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Device, Shape},
};
use burn_rng_kernels::draw::{Blueprint, Draw, Part};

/// The tensor that a draw makes.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) shape: Shape,
    pub(crate) dtype: DType,
    pub(crate) device: Device,
}

impl Target {
    /// Checks that the device can hold such a tensor.
    pub(crate) fn new(shape: Shape, dtype: DType, device: Device) -> Result<Self> {
        backends::check_device(&device)?;
        let target = Self { shape, dtype, device };
        if backends::storage(dtype).is_none() || !backends::supports_dtype(&target.device, dtype) {
            return Err(Error::unsupported(dtype, format_args!("{:?}", target.device)));
        }
        // Empty axes count as one, since the other axes' strides must still fit.
        let mut lens = target.shape.iter().map(|&len| len.max(1));
        let bytes = lens.try_fold(dtype.size(), usize::checked_mul);
        require(
            "shape",
            target.shape.as_slice(),
            bytes.is_some(),
            "small enough to count its bytes in a usize",
        )?;
        target.check_buffer((target.shape.num_elements() * dtype.size()) as u64)?;
        Ok(target)
    }

    /// The length of the last axis.
    pub(crate) fn row_len(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    fn events(&self, plan: &Plan) -> usize {
        self.shape[..self.shape.len() - plan.event_axes].iter().product()
    }

    fn check_scratch(&self, plan: &Plan) -> Result<()> {
        self.check_buffer(plan.routine.scratch_bytes(self.events(plan) as u64))
    }

    fn check_buffer(&self, bytes: u64) -> Result<()> {
        backends::check_buffer(&self.device, bytes).map_err(|limit| Error::TooLarge {
            shape: self.shape.to_vec(),
            bytes: bytes.into(),
            limit,
        })
    }
}

/// A draw that has passed every check and owns its words.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    job: Job,
    device: Device,
    cursor: Option<DispatchTensor>,
}

impl Request {
    pub(crate) fn new(plan: &Plan, target: Target, source: impl KeySource) -> Result<Self> {
        target.check_scratch(plan)?;
        let placement = source.placement()?;
        let (part, events) = match &placement.window {
            Some(window) => window.events(&target.shape, plan.event_axes)?,
            None => {
                let events = target.events(plan);
                (Part::whole(events), events as u64)
            }
        };
        let origin = source.reserve(
            Need { words: plan.routine.words(events), group: plan.routine.group_words() },
            &target.device,
        )?;
        Ok(Self::at(origin, plan, target, part, placement.blueprint))
    }

    /// A draw whose words a remote client has reserved.
    #[cfg(feature = "remote")]
    pub(crate) fn received(plan: &Plan, target: Target, key: Key, part: Part) -> Result<Self> {
        target.check_scratch(plan)?;
        let events =
            part.axes.iter().try_fold(part.run_len, |events, axis| events.checked_mul(axis.len));
        require("part", &part, events == Some(target.events(plan)), "as large as the tensor")?;
        Ok(Self::at(Origin { key: key.check(0)?, cursor: None }, plan, target, part, None))
    }

    /// For an element-wise routine that ignores its words.
    pub(crate) fn keyless(plan: &Plan, target: Target) -> Self {
        let part = Part::whole(target.shape.num_elements());
        Self::at(Origin { key: Key::new(0), cursor: None }, plan, target, part, None)
    }

    pub(crate) fn with_cursor(self, cursor: DispatchTensor) -> Self {
        Self { cursor: Some(cursor), ..self }
    }

    fn at(
        origin: Origin,
        plan: &Plan,
        target: Target,
        part: Part,
        blueprint: Option<Blueprint>,
    ) -> Self {
        let storage = backends::storage(target.dtype).expect("checked with the target");
        let draw = Draw { position: origin.key.into(), part, storage, blueprint };
        Self {
            job: Job {
                routine: plan.routine.clone(),
                #[cfg(feature = "remote")]
                recipe: plan.recipe.clone(),

                draw,
                shape: target.shape,
                dtype: target.dtype,
            },
            device: target.device.without_autodiff(),
            cursor: origin.cursor,
        }
    }

    /// Makes the tensor, outside autodiff. It takes over `recycled`'s storage if nothing else holds it.
    pub(crate) fn run(
        self,
        inputs: Vec<DispatchTensor>,
        recycled: Option<DispatchTensor>,
    ) -> DispatchTensor {
        backends::run(self.job, &self.device, Operands { inputs, cursor: self.cursor, recycled })
    }
}
