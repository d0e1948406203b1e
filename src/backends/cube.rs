//! CubeCL: CUDA, ROCm, Vulkan, Metal, WebGPU and the CPU runtime.

use super::{Job, Operands, RngBackend, input_storage};
use burn_cubecl::{
    CubeBackend, CubeDevice, kernel::into_contiguous, ops::numeric::empty_device_contiguous_dtype,
    tensor::CubeTensor,
};
use burn_rng_kernels::__private::Buffers;

impl RngBackend<CubeTensor> for CubeBackend {
    fn run(job: Job, device: &CubeDevice, operands: Operands<CubeTensor>) -> Vec<CubeTensor> {
        let client = device.client();
        let bytes = (job.target.shape.num_elements() * job.target.dtype.size()) as u64;
        // Kernels index their output flatly, so its rows must not be padded, as CUDA's otherwise are.
        let empty = |shape| {
            empty_device_contiguous_dtype(client.clone(), device.clone(), shape, job.target.dtype)
        };
        let output = match operands.recycled {
            Some(old)
                if old.can_mut()
                    && old.handle.offset_start.unwrap_or(0) == 0
                    && old.handle.size_in_used() >= bytes =>
            {
                CubeTensor::new_contiguous(
                    client.clone(),
                    device.clone(),
                    job.target.shape,
                    old.handle,
                    job.target.dtype,
                )
            }
            _ => empty(job.target.shape),
        };
        let more: Vec<_> = job.more_outputs.into_iter().map(empty).collect();
        let buffers = Buffers {
            input_storages: operands
                .inputs
                .iter()
                .map(|input| input_storage(input.dtype))
                .collect(),
            inputs: operands.inputs.into_iter().map(CubeTensor::binding).collect(),
            cursor: operands.cursor.map(|cursor| into_contiguous(cursor).handle),
            output: output.handle.clone(),
            more_outputs: more.iter().map(|output| output.handle.clone()).collect(),
        };
        // SAFETY: the output has the target's shape, which the layout and the plan's inputs were made for,
        // and only a `DeviceGenerator` and checked row keys make cursors.
        unsafe { job.routine.launch(&client, &job.layout, buffers) };
        [output].into_iter().chain(more).collect()
    }
}
