//! CubeCL: CUDA, ROCm, Vulkan, Metal, WebGPU and the CPU runtime.

use super::{Job, Operands, RngBackend, input_storage};
use burn_cubecl::{
    CubeBackend, CubeDevice, ops::numeric::empty_device_contiguous_dtype, tensor::CubeTensor,
};
use burn_rng_kernels::draw::Buffers;

pub(super) fn check_buffer(device: &CubeDevice, bytes: u64) -> Result<(), String> {
    let limit = device.client().properties().memory.max_page_size;
    if bytes <= limit {
        Ok(())
    } else {
        Err(format!("the {limit} bytes of {device:?}'s largest buffer"))
    }
}

impl RngBackend<CubeTensor> for CubeBackend {
    fn run(job: Job, device: &CubeDevice, operands: Operands<CubeTensor>) -> CubeTensor {
        let client = device.client();
        let bytes = (job.shape.num_elements() * job.dtype.size()) as u64;
        // Kernels index their output flatly, so its rows must not be padded, as CUDA's otherwise are.
        let output = match operands.recycled {
            Some(old)
                if old.can_mut()
                    && old.handle.offset_start.unwrap_or(0) == 0
                    && old.handle.size_in_used() >= bytes =>
            {
                CubeTensor::new_contiguous(
                    client.clone(),
                    device.clone(),
                    job.shape,
                    old.handle,
                    job.dtype,
                )
            }
            _ => {
                empty_device_contiguous_dtype(client.clone(), device.clone(), job.shape, job.dtype)
            }
        };
        let buffers = Buffers {
            input_storages: operands
                .inputs
                .iter()
                .map(|input| input_storage(input.dtype))
                .collect(),
            inputs: operands.inputs.into_iter().map(CubeTensor::binding).collect(),
            cursor: operands.cursor.map(|cursor| cursor.handle),
            output: output.handle.clone(),
        };
        job.routine.launch(&client, &job.draw, buffers);
        output
    }
}
