//! Jobs in host memory.

use super::{Job, input_storage};
use burn::tensor::{Bytes, DType, TensorData};
use burn_rng_kernels::__private::HostInput;
use std::mem::MaybeUninit;

pub(super) fn input(bytes: &[u8], dtype: DType) -> HostInput<'_> {
    HostInput { bytes, storage: input_storage(dtype), broadcast: Vec::new() }
}

/// On the host, only row keys come as a cursor.
pub(super) fn give_row_keys(job: &mut Job, states: &[u8]) {
    job.layout.keyed.as_mut().expect("the job has row keys").states =
        bytemuck::cast_slice(states).into();
}

pub(super) fn generate(job: &Job, inputs: &[HostInput<'_>]) -> TensorData {
    let bytes = match job.target.dtype.size() {
        1 => generate_as::<u8>(job, inputs),
        2 => generate_as::<u16>(job, inputs),
        4 => generate_as::<u32>(job, inputs),
        _ => generate_as::<u64>(job, inputs),
    };
    TensorData::from_bytes(bytes, job.target.shape.clone(), job.target.dtype)
}

/// The buffer is not zeroed first: that would cost as much as the draw.
fn generate_as<T: bytemuck::Pod + Send + Sync>(job: &Job, inputs: &[HostInput<'_>]) -> Bytes {
    let len = job.target.shape.num_elements();
    let mut values = Vec::<T>::with_capacity(len);
    // SAFETY: the slice covers the vector's spare capacity, and any bytes are valid as
    // `MaybeUninit`. `Routine::run` writes all of them, and any bytes are a valid `Pod`.
    unsafe {
        let output = std::slice::from_raw_parts_mut(
            values.as_mut_ptr().cast::<MaybeUninit<u8>>(),
            len * size_of::<T>(),
        );
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(output);
        job.routine.run(&job.layout, inputs, output);
        values.set_len(len);
    }
    Bytes::from_elems(values)
}

/// Faulting a new buffer in by small pages costs several times the draw. A kernel may refuse, which is harmless.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(buffer: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let lead = buffer.as_ptr().align_offset(HUGE_PAGE);
    let len = buffer.len().saturating_sub(lead) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the pages lie inside the buffer, and this advice leaves their contents as they are.
        unsafe { libc::madvise(buffer[lead..].as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}
