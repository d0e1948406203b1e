//! A rectangular part of a larger logical tensor.

use super::{KeySource, Need, Origin, Placement};
use crate::{Error, Result, error::require};
use burn::tensor::Device;
use burn_rng_kernels::draw::{Axis, Part};

/// The most events in a logical tensor, which keeps every index inside 64 bits.
const MAX_EVENTS: u64 = 1 << 62;

/// A source that draws a part of a larger tensor. See [`KeySource::shard`].
#[derive(Clone, Debug)]
pub struct Shard<S> {
    source: S,
    window: Window,
}

impl<S> Shard<S> {
    pub(super) fn new(source: S, whole: &[usize], start: &[usize]) -> Self {
        Self { source, window: Window { whole: whole.to_vec(), start: start.to_vec() } }
    }
}

impl<S: KeySource> KeySource for Shard<S> {
    fn placement(&self) -> Result<Placement> {
        let inner = self.source.placement()?;
        if let Some(outer) = inner.window {
            return Err(Error::invalid(
                "whole",
                outer.whole,
                "given once: a shard cannot be sharded again",
            ));
        }
        Ok(Placement { window: Some(self.window.clone()), ..inner })
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.source.reserve(need, device)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub whole: Vec<usize>,
    pub start: Vec<usize>,
}

impl Window {
    /// The events of a part of this `shape`, and the number in the whole tensor. The last
    /// `event_axes` axes lie inside an event.
    pub(crate) fn events(&self, shape: &[usize], event_axes: usize) -> Result<(Part, u64)> {
        let Self { whole, start } = self;
        require(
            "whole",
            whole,
            whole.len() == shape.len(),
            format_args!("of the rank of shape {shape:?}"),
        )?;
        let inside = (0..shape.len())
            .all(|axis| start[axis].checked_add(shape[axis]).is_some_and(|end| end <= whole[axis]));
        require(
            "start",
            start,
            inside,
            format_args!("such that shape {shape:?} lies inside {whole:?}"),
        )?;
        let rank = shape.len() - event_axes;
        let uncut =
            format_args!("as long as {whole:?} on the last axis, whose values are drawn together");
        require("shape", shape, shape[rank..] == whole[rank..], uncut)?;

        let mut part = Part::whole(1);
        let mut stride = 1u64;
        for axis in (0..rank).rev() {
            let next =
                stride.checked_mul(whole[axis] as u64).filter(|&events| events <= MAX_EVENTS);
            let next =
                next.ok_or_else(|| Error::invalid("whole", whole, "of at most 2^62 elements"))?;
            part.first += start[axis] as u64 * stride;
            if part.axes.is_empty() && part.run_len as u64 == stride {
                part.run_len *= shape[axis];
            } else if shape[axis] != 1 {
                part.axes.push(Axis { len: shape[axis], stride });
            }
            stride = next;
        }
        Ok((part, stride))
    }
}
