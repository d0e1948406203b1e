//! Flex: host jobs on the tensors' own memory.

use super::{Job, Operands, RngBackend, host};
use burn::backend::{
    Flex, FlexDevice,
    flex::{FlexTensor, Layout},
};
use burn_rng_kernels::__private::{Axis, HostInput};
use std::{mem::MaybeUninit, sync::Arc};

impl RngBackend<FlexTensor> for Flex {
    fn run(mut job: Job, _device: &FlexDevice, operands: Operands<FlexTensor>) -> Vec<FlexTensor> {
        if let Some(states) = &operands.cursor {
            host::give_row_keys(&mut job, states.to_contiguous().bytes());
        }
        let inputs: Vec<_> = operands.inputs.iter().map(distinct).collect();
        let inputs: Vec<_> = inputs
            .iter()
            .map(|(stored, broadcast)| HostInput {
                broadcast: broadcast.clone(),
                ..host::input(stored.bytes(), stored.dtype())
            })
            .collect();

        let mut recycled = operands.recycled.map(|tensor| tensor.data_arc());
        let size = job.target.shape.num_elements() * job.target.dtype.size();
        let Some(bytes) =
            recycled.as_mut().and_then(Arc::get_mut).filter(|bytes| bytes.len() == size)
        else {
            return vec![FlexTensor::from_data(host::generate(&job, &inputs))];
        };
        // SAFETY: `MaybeUninit<u8>` has `u8`'s layout, and `Routine::run` writes only real bytes.
        let output = unsafe { &mut *(&raw mut bytes[..] as *mut [MaybeUninit<u8>]) };
        job.routine.run(&job.layout, &inputs, output);
        let bytes = recycled.expect("it was just written");
        vec![FlexTensor::from_arc(bytes, Layout::contiguous(job.target.shape), job.target.dtype)]
    }
}

/// A tensor's distinct elements, and the axes that broadcast them if it repeats any.
fn distinct(tensor: &FlexTensor) -> (FlexTensor, Vec<Axis>) {
    let layout = tensor.layout();
    let (mut stored, mut axes, mut stride) = (tensor.clone(), Vec::<Axis>::new(), 1);
    for (number, &len) in layout.shape().iter().enumerate().rev().filter(|(_, len)| **len > 1) {
        let repeats = layout.strides()[number] == 0;
        match axes.last_mut() {
            Some(inner) if (inner.stride == 0) == repeats => inner.len *= len,
            _ => axes.push(Axis { len, stride: if repeats { 0 } else { stride } }),
        }
        if repeats {
            stored = stored.narrow(number, 0, 1);
        } else {
            stride *= len as u64;
        }
    }
    if axes.iter().all(|axis| axis.stride != 0) {
        axes.clear();
    }
    (stored.to_contiguous(), axes)
}
