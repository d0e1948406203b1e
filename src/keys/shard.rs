//! A rectangular part of a larger logical tensor.

use super::{Generator, KeySource, Need, Origin, Placement, Source};
use crate::{Error, Result, error::require};
use burn::tensor::Device;
use burn_rng_kernels::__private::{Axis, Keyed, Part};

/// The most events in a logical tensor, which keeps every index inside 64 bits.
const MAX_EVENTS: u64 = 1 << 62;

/// A source that draws a part of a larger tensor. See [`KeySource::shard`].
#[derive(Clone, Debug)]
pub struct Shard<S> {
    source: S,
    window: Window,
}

impl<S> Shard<S> {
    pub(super) fn new(source: S, window: Window) -> Self {
        Self { source, window }
    }

    fn within(&self, inner: Placement) -> Result<Placement> {
        match inner.window {
            Some(outer) => {
                Err(Error::invalid("whole", outer, "given once: a shard cannot be sharded again"))
            }
            None => Ok(Placement { window: Some(self.window.clone()), ..inner }),
        }
    }
}

impl<S: KeySource> KeySource for Shard<S> {}

impl<S: KeySource> Source for Shard<S> {
    fn placement(&self) -> Result<Placement> {
        self.within(self.source.placement()?)
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.source.reserve(need, device)
    }
}

/// One shard of a key, a stream or a device's generator, for several draws.
impl<S: KeySource + Copy> KeySource for &Shard<S> {}

impl<S: KeySource + Copy> Source for &Shard<S> {
    fn placement(&self) -> Result<Placement> {
        self.within(self.source.placement()?)
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.source.reserve(need, device)
    }
}

/// One shard of a generator, for several draws.
impl KeySource for &mut Shard<&mut Generator> {}

impl Source for &mut Shard<&mut Generator> {
    fn placement(&self) -> Result<Placement> {
        self.within(Placement::default())
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.source.reserve(need, device)
    }
}

/// Where a draw lies in a larger tensor.
#[derive(Clone, Debug)]
pub(crate) enum Window {
    Box {
        whole: Vec<usize>,
        start: Vec<usize>,
    },
    /// Cut along the leading axis alone. With `len`, that axis must be so long.
    Rows {
        batch: usize,
        start: usize,
        len: Option<usize>,
    },
}

impl Window {
    /// The whole shape and the start, for a part of this `shape`.
    pub(crate) fn bounds(&self, shape: &[usize]) -> Result<[Vec<usize>; 2]> {
        match *self {
            Self::Box { ref whole, ref start } => Ok([whole.clone(), start.clone()]),
            Self::Rows { batch, start, len } => {
                require(
                    "shape",
                    shape,
                    !shape.is_empty(),
                    "of a rank above 0, to have a batch axis",
                )?;
                let rows = len.unwrap_or(shape[0]);
                let batched = format_args!(
                    "led by the micro-batch's {rows} rows; use `next_key()` for a draw that all rows share"
                );
                require("shape", shape, shape[0] == rows, batched)?;
                let rest = &shape[1..];
                Ok([[&[batch], rest].concat(), [vec![start], vec![0; rest.len()]].concat()])
            }
        }
    }

    /// With a key for each of `keys` rows: the events of a part of this `shape`, the number in one whole
    /// row, and which key serves which of them.
    pub(crate) fn keyed_events(
        window: Option<&Self>,
        keys: usize,
        shape: &[usize],
        event_axes: usize,
    ) -> Result<(Part, u64, Keyed)> {
        let apart = "led by an axis for the row keys, before those whose values are drawn together";
        require("shape", shape, shape.len() > event_axes, apart)?;
        let [whole, start] = match window {
            Some(window) => window.events(shape, event_axes).and_then(|_| window.bounds(shape))?,
            None => [shape.to_vec(), vec![0; shape.len()]],
        };
        let led =
            format_args!("led by an axis of {keys}, the number of row keys, that is not shared");
        require("shape", &whole, whole[0] == keys, led)?;
        let row = Self::Box { whole: whole[1..].to_vec(), start: start[1..].to_vec() };
        let (mut part, events) = row.events(&shape[1..], event_axes)?;
        let runs_a_key = part.axes.iter().map(|axis| axis.len).product::<usize>().max(1);
        part.axes.push(Axis { len: shape[0], stride: 0 });
        Ok((
            part,
            events,
            Keyed { first_run: start[0] * runs_a_key, runs_a_key, states: [].into() },
        ))
    }

    /// The events of a part of this `shape`, and the number in the whole tensor. The last
    /// `event_axes` axes lie inside an event.
    pub(crate) fn events(&self, shape: &[usize], event_axes: usize) -> Result<(Part, u64)> {
        let [whole, start] = &self.bounds(shape)?;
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
        let axes = ["last axis", "last two axes", "last three axes"][event_axes.saturating_sub(1)];
        let uncut =
            format_args!("as long as {whole:?} on the {axes}, whose values are drawn together");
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
