//! PyTorch's generators. The scripts beside this benchmark add PyTorch itself.

use crate::{draws::sizes, harness::Bench};
use burn_rng::torch::{Card, CpuGenerator, CudaGenerator, TorchGenerator};

pub fn generators(bench: &Bench) {
    normals(bench, "cpu", CpuGenerator::new(0), 1 << 22);
    normals(bench, "cuda", CudaGenerator::new(0, Card::H100), sizes(bench)[0]);
}

fn normals(bench: &Bench, name: &str, mut generator: impl TorchGenerator, len: usize) {
    if let Some(case) = bench.case(format!("torch-{name}-normal/f32/{len}"), len) {
        case.op("ours", move || generator.randn([len], &bench.device).unwrap()).run();
    }
}
