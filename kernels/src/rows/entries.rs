//! The rows of logits or weights that classes are drawn by, and the settings that act on them.

use crate::launch::{Buffers, HostInput, load};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearView, linear_view},
};

/// What a routine's first input holds. The settings act in the order of their fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entries {
    /// From 1 to 2^31.
    pub classes: usize,
    /// A draw's rows cycle through these. They must be as many with a setting for each, or without replacement.
    pub rows: usize,
    /// Whether the entries are logits, or weights.
    pub logits: bool,
    pub temperature: Setting,
    /// Top-k, top-p and min-p, which read the entries as `f32`.
    pub filters: [Option<Setting>; 3],
}

impl Entries {
    pub(super) fn is_filtered(&self) -> bool {
        self.filters != [None; 3]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Shared(f32),
    /// This input has an `f32` for each row.
    EachRow {
        input: usize,
    },
}

impl Setting {
    pub(super) fn of_row(self, inputs: &[HostInput<'_>], row: usize) -> f32 {
        match self {
            Self::Shared(value) => value,
            Self::EachRow { input } => {
                let mut value = [0.0];
                load(&inputs[input], row, &mut value);
                value[0]
            }
        }
    }

    pub(super) fn arg(self, buffers: &Buffers) -> DeviceSettingLaunch {
        let (each, shared) = match self {
            Self::Shared(value) => (None, value),
            Self::EachRow { input } => (Some(linear_view(buffers.inputs[input].clone())), 0.0),
        };
        DeviceSettingLaunch::new(each.into(), shared)
    }
}

#[derive(CubeType, CubeLaunch)]
pub(super) struct DeviceSetting {
    each: ComptimeOption<LinearView<'static, f32>>,
    shared: f32,
}

#[cube]
impl DeviceSetting {
    pub(super) fn of_row(&self, row: usize) -> f32 {
        #[comptime]
        match &self.each {
            ComptimeOption::Some(each) => each.read_unchecked(row),
            ComptimeOption::None => self.shared,
        }
    }
}
