//! Words against cuRAND's device API, which a CUDA toolkit compiles at run time.

use crate::support::{
    Backend,
    catalog::{Call, assert_same},
};
use burn::tensor::DType;
use burn_rng::prelude::*;
use cudarc::{
    driver::{CudaContext, LaunchConfig, PushKernelArg},
    nvrtc::Ptx,
};
use std::process::Command;

const SOURCE: &str = r#"
#include <curand_kernel.h>
typedef unsigned long long u64;
#define WORDS(name, State) \
    extern "C" __global__ void name(u64 seed, u64 stream, u64 offset, u64 count, unsigned *out) { \
        State state; \
        curand_init(seed, stream, offset, &state); \
        for (u64 i = 0; i < count; i++) out[i] = curand(&state); \
    }
WORDS(philox, curandStatePhilox4_32_10_t)
WORDS(xorwow, curandStateXORWOW_t)
WORDS(mrg32k3a, curandStateMRG32k3a_t)
"#;

#[test]
#[ignore = "needs a CUDA device and nvcc"]
fn long_runs_equal_curands() {
    const COUNT: usize = 1 << 20;
    burn_rng::enable_fusion().unwrap();
    let device = Backend::Cuda.device().unwrap();
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("words.cu"), SOURCE).unwrap();
    let status = Command::new("nvcc").args(["-ptx", "words.cu"]).current_dir(&dir).status();
    assert!(status.expect("this test needs nvcc on the path").success());
    let context = CudaContext::new(0).unwrap();
    let module = context.load_module(Ptx::from_file(dir.path().join("words.ptx"))).unwrap();
    let stream = context.default_stream();

    // The last run holds the first word that MRG32k3a saturates.
    for (seed, number, offset) in
        [(42u64, 0u64, 0u64), (u64::MAX, (1 << 40) + 1, (1 << 50) + 2), (0, 0, 3_963_426_000)]
    {
        for engine in [Engine::Philox, Engine::Xorwow, Engine::Mrg32k3a] {
            let function = module.load_function(engine.name()).unwrap();
            let (mut output, count) = (stream.alloc_zeros::<u32>(COUNT).unwrap(), COUNT as u64);
            let mut launch = stream.launch_builder(&function);
            launch.arg(&seed).arg(&number).arg(&offset).arg(&count).arg(&mut output);
            // SAFETY: the arguments match the kernel's, and one thread writes `COUNT` words.
            unsafe {
                launch.launch(LaunchConfig {
                    grid_dim: (1, 1, 1),
                    block_dim: (1, 1, 1),
                    shared_mem_bytes: 0,
                })
            }
            .unwrap();

            let key = Key::new(seed).with_engine(engine).with_stream(number).with_offset(offset);
            let ours: Vec<u32> =
                Call::flat(COUNT, key).draw(&Bits, &device, DType::U32).iter().collect();
            assert_same(&ours, &stream.clone_dtoh(&output).unwrap(), key);
        }
    }
}
