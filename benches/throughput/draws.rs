//! The cases that create tensors.

use crate::{
    device::Backend,
    harness::{Batch, Bench},
};
use burn::tensor::{DType, Device, Distribution as Builtin, Float, Int, Tensor};
use burn_rng::{Distribution, prelude::*};

/// cuRAND's contender, on CUDA.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub fn curand(
    bench: &Bench,
    engine: Engine,
    law: &str,
    dtype: DType,
    len: usize,
) -> Option<Batch<'static>> {
    match bench.backend {
        #[cfg(feature = "cuda")]
        Backend::Cuda => crate::curand::batch(engine.name(), law, dtype, len),
        _ => None,
    }
}

/// The element-wise sizes of a device. The first is the one that every case runs at.
pub fn sizes(bench: &Bench) -> [usize; 2] {
    match bench.backend {
        Backend::Flex => [1 << 20, 1 << 24],
        Backend::Cpu => [1 << 24, 1 << 20],
        _ => [if bench.is_gpu() { 1 << 28 } else { 1 << 22 }, 4096],
    }
}

pub fn uniform_and_normal(bench: &Bench) {
    floats(bench, "uniform", &Uniform::new(0.0, 1.0).unwrap(), Builtin::Uniform(0.0, 1.0));
    floats(bench, "normal", &Normal::new(0.0, 1.0).unwrap(), Builtin::Normal(0.0, 1.0));
}

fn floats(bench: &Bench, name: &str, law: &impl Distribution<Float>, builtin: Builtin) {
    let (device, [main, other]) = (&bench.device, sizes(bench));
    let draw =
        |len, key, dtype| Tensor::<1>::random_with([len], law, bench.source(key), (device, dtype));
    let dtypes = [DType::F32, DType::F16, DType::BF16, DType::F64].map(|dtype| (dtype, main));
    for (dtype, len) in dtypes.into_iter().chain([(DType::F32, other)]) {
        // wgpu's largest buffer is just short of 2^28 doubles.
        let len = if dtype == DType::F64 && bench.backend != Backend::Cuda {
            len.min(1 << 27)
        } else {
            len
        };
        let case = bench.case(format!("{name}/{}/{len}", dtype.name()), len);
        let Some(mut case) = case.filter(|_| device.supports_dtype(dtype)) else { continue };
        case = case
            .op("ours", move || draw(len, bench.key(), dtype))
            .op("builtin", move || Tensor::<1>::random([len], builtin, (device, dtype)))
            .op("fill", move || Tensor::<1>::full([len], 1.2345, (device, dtype)))
            .peer("curand", curand(bench, Engine::Philox, name, dtype, len));
        if (dtype, len) == (DType::F32, main) {
            case =
                case.op("pcg32", move || draw(len, bench.key().with_engine(Engine::Pcg32), dtype));
        }
        if dtype.size() == 2 {
            case = case.op("ours-f32", move || draw(len, bench.key(), DType::F32));
        }
        if dtype == DType::F32 && bench.backend == Backend::Cpu {
            let mut on_flex = Tensor::<1>::zeros([len], &Device::flex());
            case = case.op("flex-refill", move || on_flex.random_refill(law, bench.key()));
        }
        case.run();
    }

    for len in [main, other].into_iter().filter(|&len| len >= 1 << 20) {
        let Some(case) = bench.case(format!("refill-{name}/f32/{len}"), len) else { continue };
        let mut tensor = draw(len, bench.key(), DType::F32);
        case.op("ours", move || tensor.random_refill(law, bench.source(bench.key())))
            .op("new-tensor", move || draw(len, bench.key(), DType::F32))
            .op("builtin", move || Tensor::<1>::random([len], builtin, device))
            .run();
    }

    // Rows of an odd length put a shard's start inside a block.
    for columns in [4096, 4095] {
        let rows = main / 4096;
        let Some(case) = bench.case(format!("shard-{name}/f32/{}", rows * columns), rows * columns)
        else {
            continue;
        };
        let shard = move || bench.source(bench.key()).shard([4 * rows, columns], [rows + 1, 0]);
        case.op("ours", move || Tensor::<2>::random_with([rows, columns], law, shard(), device))
            .op("whole", move || draw(rows * columns, bench.key(), DType::F32))
            .run();
    }
}

pub fn integers(bench: &Bench) {
    let (device, [len, _]) = (&bench.device, sizes(bench));
    let source = || bench.source(bench.key());
    if let Some(case) = bench.case(format!("randint/i32/{len}"), len) {
        case.op("ours", || {
            Tensor::<1, Int>::random_int([len], 0, 1000, source(), (device, DType::I32))
        })
        .op("builtin", || {
            Tensor::<1, Int>::random([len], Builtin::Uniform(0.0, 1000.0), (device, DType::I32))
        })
        .run();
    }
    if let Some(case) = bench.case(format!("bernoulli/f32/{len}"), len) {
        case.op("ours", || Tensor::<1>::random_bernoulli([len], 0.3, source(), device))
            .op("builtin", || Tensor::<1>::random([len], Builtin::Bernoulli(0.3), device))
            .run();
    }
}

/// Cases are named by paths and steps.
pub fn paths(bench: &Bench) {
    let (device, gpu) = (&bench.device, bench.is_gpu());
    let values = if gpu { 1 << 26 } else { 1 << 22 };
    let (noise, motion) = (&Fgn::new(0.7).unwrap(), &Fbm::new(0.7).unwrap());
    let source = || bench.source(bench.key());
    let case = |name: &str, [paths, steps]: [usize; 2]| {
        bench.case(format!("{name}/f32/{paths}x{steps}"), paths * steps)
    };
    let fgn = |shape: [usize; 2]| move || Tensor::<2>::random_with(shape, noise, source(), device);

    let lengths =
        [252, 256, 1024, 1025, 4096, 65_536, 1 << 20].map(|steps| [values / steps, steps]);
    let longest = [[1, values.min(1 << 24)]];
    let tenfold = [[values / 65_536 * 10, 65_536]];
    for shape in lengths
        .into_iter()
        .chain(longest)
        .chain(tenfold.into_iter().filter(|_| bench.backend == Backend::Cuda))
    {
        if let Some(case) = case("fgn", shape) {
            case.op("ours", fgn(shape)).run();
            if let Some(bytes) = bench
                .bytes_reserved_by(|| Tensor::<2>::random_with(shape, noise, Key::new(0), device))
            {
                println!(
                    "  scratch: {} MiB",
                    bytes.saturating_sub(4 * (shape[0] * shape[1]) as u64) >> 20
                );
            }
        }
    }

    let shape = [values / 1024, 1024];
    if let Some(case) = case("fbm", shape) {
        case.op("ours", || Tensor::<2>::random_with(shape, motion, source(), device))
            .op("fgn", fgn(shape))
            .run();
    }
    let shape = [4096, 1024];
    if let Some(case) = case("fgn-per-path", shape) {
        let hurst = Tensor::<1>::random_uniform([shape[0]], 0.1, 0.9, bench.key(), device);
        let each = Fgn::per_path(hurst);
        case.op("ours", move || Tensor::<2>::random_with(shape, &each, source(), device))
            .op("one-hurst", fgn(shape))
            .run();
    }
}
