//! Runs a job on whichever backend a device belongs to.

mod autodiff;
#[cfg(feature = "cube")]
mod cube;
mod fallback;
#[cfg(feature = "flex")]
mod flex;
#[cfg(feature = "cube")]
mod fusion;
mod host;
#[cfg(feature = "remote")]
mod remote;

pub(crate) use autodiff::{Derivative, Op, adopt, check_gradients, differentiate};

use crate::Result;
use burn::{
    backend::{DispatchDevice, DispatchTensor},
    tensor::{BoolStore, DType, Device, Shape},
};
use burn_rng_kernels::draw::{Draw, Routine, Storage};
use std::sync::Arc;

/// All that a backend needs to know of a draw, as plain data.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub routine: Arc<dyn Routine>,
    #[cfg(feature = "remote")]
    pub recipe: Option<crate::distributions::Recipe>,
    pub draw: Draw,
    pub shape: Shape,
    pub dtype: DType,
}

/// The tensors that a job uses.
#[derive(Clone, Debug)]
pub(crate) struct Operands<T> {
    /// What the routine reads.
    pub inputs: Vec<T>,
    /// Two words that count blocks to add to the draw's position, on CubeCL devices.
    pub cursor: Option<T>,
    /// A tensor of the output's shape and dtype that the caller gives up.
    pub recycled: Option<T>,
}

impl<T> Operands<T> {
    fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Operands<U> {
        Operands {
            inputs: self.inputs.into_iter().map(&mut convert).collect(),
            cursor: self.cursor.map(&mut convert),
            recycled: self.recycled.map(convert),
        }
    }
}

/// A backend with kernels of ours, whose float, int and bool tensors are all `T`.
#[cfg(any(feature = "cube", feature = "flex", feature = "remote"))]
trait RngBackend<T>:
    burn::backend::Backend<FloatTensorPrimitive = T, IntTensorPrimitive = T, BoolTensorPrimitive = T>
{
    fn run(job: Job, device: &Self::Device, operands: Operands<T>) -> T;

    fn dispatch(
        job: Job,
        device: &Self::Device,
        operands: Operands<DispatchTensor>,
    ) -> DispatchTensor
    where
        DispatchTensor: burn::backend::DispatchKindConversion<Self>,
    {
        use burn::backend::{BackendTensor, DispatchKindConversion};

        let operands = operands.map(|tensor| match DispatchTensor::try_into_backend(tensor) {
            Ok(
                BackendTensor::<Self>::Float(raw)
                | BackendTensor::Int(raw)
                | BackendTensor::Bool(raw),
            ) => raw,
            _ => unreachable!("operands are plain tensors on the job's device"),
        });
        let wrap = match job.dtype {
            DType::Bool(_) => BackendTensor::<Self>::Bool,
            dtype if dtype.is_float() => BackendTensor::Float,
            _ => BackendTensor::Int,
        };
        DispatchTensor::from_backend(wrap(Self::run(job, device, operands)))
    }
}

/// Neither `device` nor the operands may carry autodiff.
pub(crate) fn run(job: Job, device: &Device, operands: Operands<DispatchTensor>) -> DispatchTensor {
    match device.as_dispatch() {
        // `Cube` is behind `Fusion` whenever any crate of the build turns fusion on.
        #[cfg(feature = "cube")]
        DispatchDevice::Cube(device) => burn::backend::Cube::dispatch(job, device, operands),
        #[cfg(feature = "flex")]
        DispatchDevice::Flex(device) => burn::backend::Flex::dispatch(job, device, operands),
        #[cfg(feature = "remote")]
        DispatchDevice::Remote(device) => burn::backend::Remote::dispatch(job, device, operands),
        #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
        _ => fallback::run(job, device, operands),
    }
}

/// Refuses a CubeCL or remote device that this build has no route to.
pub(crate) fn check_device(device: &Device) -> Result<()> {
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "cube")]
        DispatchDevice::Cube(_) => Ok(()),
        #[cfg(feature = "flex")]
        DispatchDevice::Flex(_) => Ok(()),
        #[cfg(feature = "remote")]
        DispatchDevice::Remote(_) => Ok(()),
        #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
        other => fallback::check_device(other),
    }
}

pub(crate) fn is_remote(device: &Device) -> bool {
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "remote")]
        DispatchDevice::Remote(_) => true,
        #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
        _ => false,
    }
}

pub(crate) fn supports_dtype(device: &Device, dtype: DType) -> bool {
    #[cfg(feature = "remote")]
    if is_remote(device) {
        return remote::supports_dtype(device, dtype);
    }
    device.supports_dtype(dtype)
}

/// Describes the limit that a buffer of this size is over, if any.
pub(crate) fn check_buffer(device: &Device, bytes: u64) -> Result<(), String> {
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "cube")]
        DispatchDevice::Cube(device) => cube::check_buffer(device, bytes),
        // Only the server knows its limits.
        #[cfg(feature = "remote")]
        DispatchDevice::Remote(_) => Ok(()),
        #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
        _ => host::check_buffer(bytes),
    }
}

/// Whether the device can record graphs, and so keeps positions in cursors.
pub(crate) fn has_cursors(device: &Device) -> bool {
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "cube")]
        DispatchDevice::Cube(_) => true,
        #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
        _ => false,
    }
}

/// Whether this thread is between the start and the end of a capture on the device.
pub(crate) fn is_recording(device: &Device) -> bool {
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "cube")]
        DispatchDevice::Cube(device) => device.client().is_capturing(),
        #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
        _ => false,
    }
}

pub(crate) fn storage(dtype: DType) -> Option<Storage> {
    Some(match dtype {
        DType::F16 => Storage::F16,
        DType::BF16 => Storage::BF16,
        DType::F32 | DType::Flex32 => Storage::F32,
        DType::F64 => Storage::F64,
        DType::I8 | DType::U8 | DType::Bool(BoolStore::Native | BoolStore::U8) => Storage::U8,
        DType::I16 | DType::U16 => Storage::U16,
        DType::I32 => Storage::I32,
        DType::U32 | DType::Bool(BoolStore::U32) => Storage::U32,
        DType::I64 => Storage::I64,
        DType::U64 => Storage::U64,
        _ => return None,
    })
}

fn input_storage(dtype: DType) -> Storage {
    storage(dtype).expect("distributions refuse quantized parameters")
}
