//! Backends without kernels of ours: generate on the host, and upload.

use super::{Job, Operands, host};
use burn::{
    backend::{DispatchTensor, TensorMetadata},
    tensor::{Device, Int, Tensor, TensorData},
};

pub(super) fn run(mut job: Job, operands: Operands<DispatchTensor>) -> DispatchTensor {
    let operands = Operands { recycled: None, ..operands }.map(download);
    if let Some(states) = &operands.cursor {
        host::give_row_keys(&mut job, states.as_bytes());
    }

    let inputs: Vec<_> =
        operands.inputs.iter().map(|data| host::input(data.as_bytes(), data.dtype())).collect();
    upload(host::generate(&job, &inputs), &job.target.device)
}

/// Reading a tensor does not look at the rank in its type.
fn download(tensor: DispatchTensor) -> TensorData {
    if tensor.dtype().is_float() {
        Tensor::<1>::from_dispatch(tensor).into_data()
    } else {
        Tensor::<1, Int>::from_dispatch(tensor).into_data()
    }
}

pub(crate) fn upload(data: TensorData, device: &Device) -> DispatchTensor {
    use burn::backend::{
        Dispatch,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    };
    match data.dtype() {
        dtype if dtype.is_float() => Dispatch::float_from_data(data, device.as_dispatch()),
        dtype if dtype.is_bool() => Dispatch::bool_from_data(data, device.as_dispatch()),
        _ => Dispatch::int_from_data(data, device.as_dispatch()),
    }
}
