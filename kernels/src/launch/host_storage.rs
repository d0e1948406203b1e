//! Conversion between the types that values are computed in and stored in.

use super::{Axis, HostInput, Storage};
use crate::{
    engines::TILE_WORDS,
    math::{Value, intrinsics::convert, vectorised},
};
use bytemuck::{Pod, cast_slice};
use half::{bf16, f16, slice::HalfFloatSliceExt};
use std::mem::MaybeUninit;

/// The most values that a tile makes.
pub(crate) const TILE_VALUES: usize = 2 * TILE_WORDS;

/// Writes `values` to all of `output`.
pub(crate) fn store<V: Value>(values: &[V], storage: Storage, output: &mut [MaybeUninit<u8>]) {
    vectorised(
        #[inline(always)]
        || match storage {
            Storage::F16 => store_f16(values, output),
            Storage::BF16 => write(values, output, |x| bf16::from_f32(convert(x))),
            Storage::F32 => write(values, output, convert::<V, f32>),
            Storage::F64 => write(values, output, convert::<V, f64>),
            Storage::U8 => write(values, output, |x| convert::<V, u32>(x) as u8),
            Storage::U16 => write(values, output, |x| convert::<V, u32>(x) as u16),
            Storage::U32 => write(values, output, convert::<V, u32>),
            Storage::U64 => write(values, output, convert::<V, u64>),
            Storage::I32 => write(values, output, convert::<V, i32>),
            Storage::I64 => write(values, output, convert::<V, i64>),
        },
    );
}

#[inline(always)]
fn write<V: Copy, T: Pod>(values: &[V], output: &mut [MaybeUninit<u8>], cast: impl Fn(V) -> T) {
    assert_eq!(output.len(), values.len() * size_of::<T>());
    for (slot, &value) in output.chunks_exact_mut(size_of::<T>()).zip(values) {
        slot.write_copy_of_slice(bytemuck::bytes_of(&cast(value)));
    }
}

/// Goes through slices, which `half` converts with the processor's own instructions.
#[inline(always)]
fn store_f16<V: Value>(values: &[V], output: &mut [MaybeUninit<u8>]) {
    assert_eq!(output.len(), values.len() * size_of::<f16>());
    let (mut floats, mut halves) = ([0f32; TILE_VALUES], [f16::ZERO; TILE_VALUES]);
    let targets = output.chunks_mut(size_of_val(&halves));
    for (values, target) in values.chunks(TILE_VALUES).zip(targets) {
        let (floats, halves) = (&mut floats[..values.len()], &mut halves[..values.len()]);
        read(values, floats, convert);
        halves.convert_from_f32_slice(floats);
        target.write_copy_of_slice(cast_slice(halves));
    }
}

/// Fills `values`, at most a tile of them, from element `first` of a tensor on.
pub(crate) fn load<V: Value>(input: &HostInput<'_>, mut first: usize, mut values: &mut [V]) {
    let Some(inner) = input.broadcast.first() else { return load_stored(input, first, values) };
    while !values.is_empty() {
        let len = (inner.len - first % inner.len).min(values.len());
        let run = values.split_off_mut(..len).expect("a run fits the values");
        let stored = Axis::locate(&input.broadcast, first) as usize;
        if inner.stride == 0 {
            load_stored(input, stored, &mut run[..1]);
            let value = run[0];
            run.fill(value);
        } else {
            load_stored(input, stored, run);
        }
        first += len;
    }
}

fn load_stored<V: Value>(input: &HostInput<'_>, first: usize, values: &mut [V]) {
    let bytes = &input.bytes[first * input.storage.size()..][..values.len() * input.storage.size()];
    vectorised(
        #[inline(always)]
        || match input.storage {
            Storage::F16 => {
                let floats = &mut [0f32; TILE_VALUES][..values.len()];
                cast_slice::<_, f16>(bytes).convert_to_f32_slice(floats);
                read(floats, values, convert);
            }
            Storage::BF16 => read(cast_slice(bytes), values, |x: bf16| convert(x.to_f32())),
            Storage::F32 => read(cast_slice(bytes), values, convert::<f32, V>),
            Storage::F64 => read(cast_slice(bytes), values, convert::<f64, V>),
            Storage::I32 => read(cast_slice(bytes), values, convert::<i32, V>),
            Storage::I64 => read(cast_slice(bytes), values, convert::<i64, V>),
            other => unreachable!("no routine reads {other:?}"),
        },
    );
}

#[inline(always)]
fn read<T: Copy, V>(source: &[T], values: &mut [V], cast: impl Fn(T) -> V) {
    for (value, &element) in values.iter_mut().zip(source) {
        *value = cast(element);
    }
}
