//! Jobs in host memory.

use super::{Job, input_storage};
use burn::tensor::{Bytes, DType, TensorData};
use burn_rng_kernels::draw::HostInput;
use std::mem::MaybeUninit;

/// Smaller requests are not worth asking the allocator about twice.
const PROBED_BYTES: u64 = 1 << 30;

pub(super) fn check_buffer(bytes: u64) -> Result<(), String> {
    // The reservation is never touched, so it costs address space only.
    let granted = |bytes| Vec::<u8>::new().try_reserve_exact(bytes).is_ok();
    if bytes < PROBED_BYTES || usize::try_from(bytes).is_ok_and(granted) {
        Ok(())
    } else {
        Err("this machine can allocate".to_owned())
    }
}

pub(super) fn input(bytes: &[u8], dtype: DType) -> HostInput<'_> {
    HostInput { bytes, storage: input_storage(dtype), broadcast: Vec::new() }
}

impl Job {
    pub(super) fn generate(&self, inputs: &[HostInput<'_>]) -> TensorData {
        let bytes = match self.dtype.size() {
            1 => self.generate_as::<u8>(inputs),
            2 => self.generate_as::<u16>(inputs),
            4 => self.generate_as::<u32>(inputs),
            _ => self.generate_as::<u64>(inputs),
        };
        TensorData::from_bytes(bytes, self.shape.clone(), self.dtype)
    }

    /// The buffer is not zeroed first: that would cost as much as the draw.
    fn generate_as<T: bytemuck::Pod + Send + Sync>(&self, inputs: &[HostInput<'_>]) -> Bytes {
        let len = self.shape.num_elements();
        let mut values = Vec::<T>::with_capacity(len);
        // SAFETY: the slice covers the vector's spare capacity, and any bytes are valid as
        // `MaybeUninit`. `Routine::run` writes all of them, and any bytes are a valid `Pod`.
        unsafe {
            let output = std::slice::from_raw_parts_mut(
                values.as_mut_ptr().cast::<MaybeUninit<u8>>(),
                len * size_of::<T>(),
            );
            self.routine.run(&self.draw, inputs, output);
            values.set_len(len);
        }
        Bytes::from_elems(values)
    }
}
