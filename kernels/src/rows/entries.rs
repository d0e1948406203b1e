//! The rows of logits or weights that classes are drawn by, and the settings that act on them.

use super::{
    class_tree::{FAN, UNROLL_FAN},
    filter::rank,
};
use crate::{
    elementwise::inputs::vector_size,
    launch::{Buffers, HostInput, Storage, TILE_VALUES, VECTOR_BYTES, load},
};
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

    /// The entries and the settings that are tensors.
    pub(super) fn inputs(&self) -> usize {
        let settings = self.filters.into_iter().flatten().chain([self.temperature]);
        1 + settings.filter(|setting| matches!(setting, Setting::EachRow { .. })).count()
    }

    pub(super) fn row(&self, inputs: &[HostInput<'_>], row: usize) -> Vec<f32> {
        let mut values = vec![0f32; self.classes];
        for (tile, values) in values.chunks_mut(TILE_VALUES).enumerate() {
            load(&inputs[0], row * self.classes + tile * TILE_VALUES, values);
        }
        values
    }

    /// The size of the vectors that a device reads them in.
    pub(super) fn width(&self, client: &Client, buffers: &Buffers) -> usize {
        let widest = (VECTOR_BYTES / buffers.input_storage(0).size())
            .min(client.properties().hardware.max_vector_size);
        vector_size(&buffers.inputs[..1], widest.min(1 << self.classes.trailing_zeros()))
    }

    pub(super) fn arg<I: Numeric, N: Size>(&self, buffers: &Buffers) -> DeviceEntriesLaunch<I, N> {
        let values = linear_view(buffers.inputs[0].clone());
        DeviceEntriesLaunch::new(values, self.classes, self.rows, self.logits)
    }
}

/// [`Entries`] on a device, without their settings. A *group* is [`FAN`] neighbouring classes.
#[derive(CubeType, CubeLaunch)]
pub(super) struct DeviceEntries<I: Numeric, N: Size> {
    values: LinearView<'static, Vector<I, N>>,
    pub classes: usize,
    pub rows: usize,
    #[cube(comptime)]
    pub logits: bool,
}

#[cube]
impl<I: Numeric, N: Size> DeviceEntries<I, N> {
    pub(super) fn groups(&self) -> usize {
        (self.classes - 1) / FAN + 1
    }

    /// Past the row's end, it repeats the last vector.
    pub(super) fn group<V: Numeric>(&self, row: usize, group: usize) -> Array<V> {
        let width = N::value().comptime();
        let (vectors, row_vectors) = (comptime!(FAN / width), self.classes / width);
        let mut entries = Array::<V>::new(FAN);
        #[unroll]
        for vector in 0..vectors {
            let at = min(group * vectors + vector, row_vectors - 1);
            let read = self.values.read_unchecked(row * row_vectors + at);
            #[unroll]
            for lane in 0..width {
                entries[vector * width + lane] = V::cast_from(read.extract(lane));
            }
        }
        entries
    }

    /// Those past the row's end are 0, which no floor keeps.
    pub(super) fn ranks(&self, row: usize, group: usize) -> Array<u32> {
        let (values, len) = (self.group::<f32>(row, group), self.classes - group * FAN);
        let mut ranks = Array::<u32>::new(FAN);
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            ranks[child] = rank(values[child]);
        }
        if len < FAN {
            #[unroll(UNROLL_FAN)]
            for child in 1..FAN {
                ranks[child] = select(child < len, ranks[child], 0u32);
            }
        }
        ranks
    }

    pub(super) fn one(&self, row: usize, class: usize) -> f32 {
        let width = N::value().comptime();
        let read = self.values.read_unchecked((row * self.classes + class) / width);
        let mut entry = 0.0f32;
        #[unroll]
        for lane in 0..width {
            entry = select(class % width == lane, f32::cast_from(read.extract(lane)), entry);
        }
        entry
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Shared(f32),
    /// This input has an `f32` or an `i32` for each row.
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
        match self {
            Self::Shared(value) => DeviceSettingLaunch::new(None.into(), value, false),
            Self::EachRow { input } => {
                let each = Some(linear_view(buffers.inputs[input].clone()));
                DeviceSettingLaunch::new(
                    each.into(),
                    0.0,
                    buffers.input_storage(input) == Storage::I32,
                )
            }
        }
    }
}

#[derive(CubeType, CubeLaunch)]
pub(super) struct DeviceSetting {
    /// The bits of floats, unless they are `integers`.
    each: ComptimeOption<LinearView<'static, i32>>,
    shared: f32,
    #[cube(comptime)]
    integers: bool,
}

#[cube]
impl DeviceSetting {
    pub(super) fn of_row(&self, row: usize) -> f32 {
        #[comptime]
        match &self.each {
            ComptimeOption::Some(each) => {
                let bits = each.read_unchecked(row);
                if comptime!(self.integers) { bits as f32 } else { f32::reinterpret(bits) }
            }
            ComptimeOption::None => self.shared,
        }
    }
}
