//! The events of a larger tensor that a job makes.

use crate::math::Wide;
use cubecl::prelude::*;

/// The events of a larger tensor that a draw produces: equal runs of consecutive events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The first event's index in the whole tensor.
    pub first: u64,
    pub run_len: usize,
    /// The axes that the runs are laid along, innermost first.
    pub axes: Vec<Axis>,
}

/// One axis of a [`Part`] or of a [`HostInput`](super::HostInput).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    /// In events of the whole tensor, or in stored elements.
    pub stride: u64,
}

impl Axis {
    /// The sum of the strides that lead to position `index` of `axes`, which are innermost first.
    pub(crate) fn locate(axes: &[Self], mut index: usize) -> u64 {
        let mut offset = 0;
        for axis in axes {
            offset += (index % axis.len) as u64 * axis.stride;
            index /= axis.len;
        }
        offset
    }
}

impl Part {
    /// All of a tensor.
    pub fn whole(events: usize) -> Self {
        Self { first: 0, run_len: events, axes: Vec::new() }
    }

    pub(crate) fn runs(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    pub fn events(&self) -> usize {
        self.runs() * self.run_len
    }

    /// The same part, where each event has become `factor` events.
    pub(crate) fn scaled(&self, factor: usize) -> Self {
        let scale = |axis: &Axis| Axis { stride: axis.stride * factor as u64, ..*axis };
        let axes = self.axes.iter().map(scale).collect();
        Self { first: self.first * factor as u64, run_len: self.run_len * factor, axes }
    }

    /// The index in the whole tensor that follows this part's last event.
    pub(crate) fn end(&self) -> u64 {
        self.events().checked_sub(1).map_or(self.first, |last| self.locate(last) + 1)
    }

    /// The index in the whole tensor of this part's event `index`.
    pub(crate) fn locate(&self, index: usize) -> u64 {
        self.first + (index % self.run_len) as u64 + Axis::locate(&self.axes, index / self.run_len)
    }
}

/// A [`Part`] on the device.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct PartMap {
    first: Wide,
    pub run_len: usize,
    lens: Sequence<usize>,
    strides: Sequence<Wide>,
}

impl PartMap {
    pub(crate) fn arg(part: &Part, lead: usize) -> PartMapLaunch {
        let (mut lens, mut strides) = (SequenceArg::new(), SequenceArg::new());
        for axis in &part.axes {
            lens.push(axis.len);
            strides.push(Wide::from(axis.stride).arg());
        }
        PartMapLaunch::new(Wide::from(part.first + lead as u64).arg(), part.run_len, lens, strides)
    }
}

#[cube]
impl PartMap {
    /// The index in the whole tensor of event `index` of run `run`.
    pub(crate) fn locate(&self, run: usize, index: usize) -> Wide {
        let mut event = self.first.plus(Wide::from_index(index));
        let mut outer = run;
        #[unroll]
        for axis in 0..self.lens.len() {
            let stride = self.strides.index(axis);
            event = event.plus(
                Wide::from_index(outer % self.lens[axis]).times(Wide::new(stride.low, stride.high)),
            );
            outer /= self.lens[axis];
        }
        event
    }

    /// `index` divided by `per_run`, or 0 without dividing where there is only one run.
    pub(crate) fn run_of(&self, index: usize, per_run: usize) -> usize {
        let axes = self.lens.len();
        if comptime!(axes == 0) { 0usize.runtime() } else { index / per_run }
    }
}
