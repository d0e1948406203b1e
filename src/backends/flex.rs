//! Flex: host jobs on the tensors' own memory.

use super::{Job, Operands, RngBackend, host};
use burn::backend::{
    Flex, FlexDevice,
    flex::{FlexTensor, Layout},
};
use std::{mem::MaybeUninit, sync::Arc};

impl RngBackend<FlexTensor> for Flex {
    fn run(job: Job, _device: &FlexDevice, operands: Operands<FlexTensor>) -> FlexTensor {
        let inputs: Vec<_> = operands.inputs.iter().map(FlexTensor::to_contiguous).collect();
        let inputs: Vec<_> =
            inputs.iter().map(|input| host::input(input.bytes(), input.dtype())).collect();

        let mut recycled = operands.recycled.map(|tensor| tensor.data_arc());
        let size = job.shape.num_elements() * job.dtype.size();
        let Some(bytes) =
            recycled.as_mut().and_then(Arc::get_mut).filter(|bytes| bytes.len() == size)
        else {
            return FlexTensor::from_data(job.generate(&inputs));
        };
        // SAFETY: `MaybeUninit<u8>` has `u8`'s layout, and `Routine::run` writes only real bytes.
        let output = unsafe { &mut *(&raw mut bytes[..] as *mut [MaybeUninit<u8>]) };
        job.routine.run(&job.draw, &inputs, output);
        let bytes = recycled.expect("it was just written");
        FlexTensor::from_arc(bytes, Layout::contiguous(job.shape), job.dtype)
    }
}
