//! A plan with its position reserved.

use super::{Plan, Target, storage, wire::WireForm};
use crate::{
    Key, KeySource, Result,
    keys::{Need, Origin, Window},
};
use burn::{backend::DispatchTensor, tensor::Shape};
use burn_rng_kernels::__private::{Blueprint, Keyed, Layout, Part, Routine};
use std::sync::Arc;

/// A draw that has passed every check and owns its words. It is all that a backend gets.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub routine: Arc<dyn Routine>,
    pub wire_form: Option<WireForm>,
    pub layout: Layout,
    /// Outside autodiff.
    pub target: Target,
    /// The shapes of any further outputs, in the target's dtype. Only a CubeCL device is given any.
    #[cfg_attr(not(feature = "cube"), allow(dead_code))]
    pub more_outputs: Vec<Shape>,
    /// See [`Operands::cursor`]. A backend finds it there.
    pub cursor: Option<DispatchTensor>,
}

/// The tensors that a job uses.
#[derive(Clone, Debug)]
pub(crate) struct Operands<T> {
    /// What the routine reads.
    pub inputs: Vec<T>,
    /// Two words that count blocks to add to the draw's position, on CubeCL devices. Where the layout has
    /// row keys, it holds their states instead, on any device.
    pub cursor: Option<T>,
    /// A tensor of the output's shape and dtype that the caller gives up.
    pub recycled: Option<T>,
}

impl<T> Operands<T> {
    pub(crate) fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Operands<U> {
        Operands {
            inputs: self.inputs.into_iter().map(&mut convert).collect(),
            cursor: self.cursor.map(&mut convert),
            recycled: self.recycled.map(convert),
        }
    }
}

impl Job {
    pub(crate) fn new(plan: &Plan, target: Target, source: impl KeySource) -> Result<Self> {
        let events = plan.checked_events(&target)?;
        let placement = source.placement()?;
        let (shape, axes) = (&target.shape, plan.event_axes);
        let (part, events, keyed) = match (placement.window.as_ref(), placement.row_keys) {
            (window, Some(keys)) => Window::keyed_events(window, keys, shape, axes)
                .map(|(part, events, keyed)| (part, events, Some(keyed)))?,
            (Some(window), None) => {
                window.events(shape, axes).map(|(part, events)| (part, events, None))?
            }
            (None, None) => (Part::whole(events), events as u64, None),
        };
        let need = Need { words: plan.routine.words(events), group: plan.routine.group_words() };
        let origin = source.reserve(need, &target.device)?;
        Ok(Self::at(origin, plan, target, (part, keyed), placement.blueprint))
    }

    /// A job whose words a remote client has reserved.
    #[cfg(feature = "remote")]
    pub(crate) fn received(
        plan: &Plan,
        target: Target,
        key: Key,
        part: Part,
        rows: Option<(Keyed, DispatchTensor)>,
    ) -> Result<Self> {
        use burn::backend::TensorMetadata;
        use burn_rng_kernels::__private::STATE_WORDS;

        let events =
            part.axes.iter().try_fold(part.run_len, |events, axis| events.checked_mul(axis.len));
        let fits = events == Some(plan.checked_events(&target)?);
        crate::error::require("part", &part, fits, "as large as the tensor")?;
        if let Some((keyed, states)) = &rows {
            let runs = part.axes.iter().try_fold(1usize, |runs, axis| runs.checked_mul(axis.len));
            let served =
                (states.shape().num_elements() / STATE_WORDS).saturating_mul(keyed.runs_a_key);
            let covered = runs
                .and_then(|runs| runs.checked_add(keyed.first_run))
                .is_some_and(|end| end <= served)
                && !part.axes.is_empty()
                && keyed.runs_a_key > 0
                && states.dtype() == burn::tensor::DType::I32;
            crate::error::require("row keys", keyed, covered, "I32 states for all of the part")?;
        }
        let (keyed, cursor) = rows.unzip();
        Ok(Self::at(Origin { key: key.check(0)?, cursor }, plan, target, (part, keyed), None))
    }

    /// For a routine that ignores its words.
    pub(crate) fn keyless(plan: &Plan, target: Target) -> Self {
        let part = Part::whole(plan.events(&target));
        Self::at(Origin { key: Key::new(0), cursor: None }, plan, target, (part, None), None)
    }

    /// Another plan with the same events, on the words that this job owns.
    pub(crate) fn with(&self, plan: &Plan, target: Target) -> Self {
        let Layout { position, part, keyed, blueprint, .. } = self.layout.clone();
        let origin = Origin { key: Key::at(position), cursor: self.cursor.clone() };
        Self::at(origin, plan, target, (part, keyed), blueprint)
    }

    fn at(
        origin: Origin,
        plan: &Plan,
        target: Target,
        (part, keyed): (Part, Option<Keyed>),
        blueprint: Option<Blueprint>,
    ) -> Self {
        let storage = storage(target.dtype).expect("checked with the target");
        Self {
            routine: plan.routine.clone(),
            wire_form: plan.wire_form.clone(),
            layout: Layout { position: origin.key.into(), part, keyed, storage, blueprint },
            target: Target { device: target.device.without_autodiff(), ..target },
            more_outputs: Vec::new(),
            cursor: origin.cursor,
        }
    }
}
