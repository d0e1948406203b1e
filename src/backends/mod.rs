//! Runs a job on its device's backend. None of these files names a distribution.

mod autodiff;
#[cfg(feature = "cube")]
mod cube;
#[cfg(feature = "flex")]
mod flex;
mod fusion;
mod host;
#[cfg(feature = "remote")]
pub(crate) mod remote;
mod upload;

pub(crate) use autodiff::{Derivative, Op, adopt, differentiate, with_backward};
pub use fusion::enable_fusion;
pub(crate) use fusion::fuses_without_draws;
#[cfg(feature = "nn")]
pub(crate) use fusion::offer_fuser;
pub(crate) use upload::upload;

use crate::{
    device::Backend,
    draw::{Job, Operands, storage},
};
use burn::{backend::DispatchTensor, tensor::DType};
use burn_rng_kernels::__private::Storage;

/// Makes the job's tensor, outside autodiff. It takes over `recycled`'s storage if nothing else holds it.
pub(crate) fn run(
    job: Job,
    inputs: Vec<DispatchTensor>,
    recycled: Option<DispatchTensor>,
) -> DispatchTensor {
    run_all(job, inputs, recycled).remove(0)
}

/// [`run`], with the job's further outputs.
pub(crate) fn run_all(
    mut job: Job,
    inputs: Vec<DispatchTensor>,
    recycled: Option<DispatchTensor>,
) -> Vec<DispatchTensor> {
    let operands = Operands { inputs, cursor: job.cursor.take(), recycled };
    match job.target.backend.clone() {
        // `Cube` is behind `Fusion` whenever any crate of the build turns fusion on.
        #[cfg(feature = "cube")]
        Backend::Cube(device) => burn::backend::Cube::dispatch(job, &device, operands),
        #[cfg(feature = "flex")]
        Backend::Flex => burn::backend::Flex::dispatch(job, &burn::backend::FlexDevice, operands),
        #[cfg(feature = "remote")]
        Backend::Remote(device) => burn::backend::Remote::dispatch(job, &device, operands),
        Backend::Upload => vec![upload::run(job, operands)],
    }
}

/// A backend with kernels of ours, whose float, int and bool tensors are all `T`.
#[cfg(any(feature = "cube", feature = "flex", feature = "remote"))]
trait RngBackend<T>:
    burn::backend::Backend<FloatTensorPrimitive = T, IntTensorPrimitive = T, BoolTensorPrimitive = T>
{
    fn run(job: Job, device: &Self::Device, operands: Operands<T>) -> Vec<T>;

    fn dispatch(
        job: Job,
        device: &Self::Device,
        operands: Operands<DispatchTensor>,
    ) -> Vec<DispatchTensor>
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
        let wrap = match job.target.dtype {
            DType::Bool(_) => BackendTensor::<Self>::Bool,
            dtype if dtype.is_float() => BackendTensor::Float,
            _ => BackendTensor::Int,
        };
        Self::run(job, device, operands)
            .into_iter()
            .map(wrap)
            .map(DispatchTensor::from_backend)
            .collect()
    }
}

fn input_storage(dtype: DType) -> Storage {
    storage(dtype).expect("distributions refuse quantized parameters")
}
