//! cuRAND's host API, writing into a buffer that it keeps.

use crate::harness::Batch;
use burn::tensor::DType;
use cudarc::{
    curand::{result, sys},
    driver::{CudaContext, DevicePtr},
};

/// The batch for a case's `law`, if cuRAND has that law in that dtype.
pub fn batch(engine: &str, law: &str, dtype: DType, len: usize) -> Option<Batch<'static>> {
    let kind = match engine {
        "xorwow" => sys::curandRngType_t::CURAND_RNG_PSEUDO_XORWOW,
        "mrg32k3a" => sys::curandRngType_t::CURAND_RNG_PSEUDO_MRG32K3A,
        _ => sys::curandRngType_t::CURAND_RNG_PSEUDO_PHILOX4_32_10,
    };
    batch_of(kind, None, law, dtype, len)
}

/// Scrambled Sobol points in `f32`. cuRAND stores them a dimension after another.
pub fn sobol(law: &str, len: usize, dimensions: usize) -> Batch<'static> {
    let kind = sys::curandRngType_t::CURAND_RNG_QUASI_SCRAMBLED_SOBOL32;
    batch_of(kind, Some(dimensions), law, DType::F32, len).expect("cuRAND has this distribution")
}

fn batch_of(
    kind: sys::curandRngType_t,
    dimensions: Option<usize>,
    law: &str,
    dtype: DType,
    len: usize,
) -> Option<Batch<'static>> {
    type Generate =
        unsafe fn(sys::curandGenerator_t, u64, usize) -> Result<(), result::CurandError>;
    // SAFETY: each function is called only below, with a live generator and a buffer of `len`
    // values of its dtype.
    let generate: Generate = unsafe {
        match (law, dtype) {
            ("uniform", DType::F32) => {
                |rng, out, len| result::generate::uniform_f32(rng, out as _, len)
            }
            ("uniform", DType::F64) => {
                |rng, out, len| result::generate::uniform_f64(rng, out as _, len)
            }
            ("normal", DType::F32) => {
                |rng, out, len| result::generate::normal_f32(rng, out as _, len, 0.0, 1.0)
            }
            ("normal", DType::F64) => {
                |rng, out, len| result::generate::normal_f64(rng, out as _, len, 0.0, 1.0)
            }
            ("log_normal", DType::F32) => {
                |rng, out, len| result::generate::log_normal_f32(rng, out as _, len, 0.0, 1.0)
            }
            ("poisson", DType::I32) => {
                |rng, out, len| sys::curandGeneratePoisson(rng, out as _, len, 50.0).result()
            }
            _ => return None,
        }
    };
    let context = CudaContext::new(0).unwrap();
    let stream = context.default_stream();
    let buffer = stream.alloc_zeros::<u8>(len * dtype.size()).unwrap();
    let generator = result::create_generator_kind(kind).unwrap();
    if let Some(dimensions) = dimensions {
        // SAFETY: the generator is live.
        unsafe { sys::curandSetQuasiRandomGeneratorDimensions(generator, dimensions as u32) }
            .result()
            .unwrap();
    }
    Some(Box::new(move |repetitions| {
        let (pointer, _in_use) = buffer.device_ptr(&stream);
        for _ in 0..repetitions {
            // SAFETY: the generator is never destroyed, and the closure owns the buffer.
            unsafe { generate(generator, pointer, len) }.unwrap();
        }
        context.synchronize().unwrap();
    }))
}
