//! The cases of Monte Carlo work: Sobol points, rough paths and fields.

use crate::harness::Bench;
use burn::tensor::{Tensor, TensorData};
use burn_rng::prelude::*;

const DIMENSIONS: usize = 256;

pub fn sobol(bench: &Bench) {
    let shape = [if bench.is_gpu() { 1 << 28 } else { 1 << 22 } / DIMENSIONS, DIMENSIONS];
    for (name, points) in [("uniform", Sobol::new()), ("normal", Sobol::new().normal())] {
        let len = shape[0] * DIMENSIONS;
        let Some(case) = bench.case(format!("sobol-{name}/f32/{}x{DIMENSIONS}", shape[0]), len)
        else {
            continue;
        };
        let case = case
            .op("ours", || Tensor::<2>::random_with(shape, &points, bench.key(), &bench.device));
        #[cfg(feature = "cuda")]
        let case = case.peer(
            "curand",
            (bench.backend == crate::device::Backend::Cuda)
                .then(|| crate::curand::sobol(name, len, DIMENSIONS)),
        );
        case.run();
    }
}

/// Cases are named by rows and their length.
pub fn processes(bench: &Bench) {
    let (device, values) = (&bench.device, if bench.is_gpu() { 1 << 26 } else { 1 << 22 });
    let case = |name: &str, len: usize| {
        let shape = [values / len, len];
        bench.case(format!("{name}/f32/{}x{len}", shape[0]), values).map(|case| (case, shape))
    };
    let (rough, motion) = (RiemannLiouville::new(0.1).unwrap(), Fbm::new(0.1).unwrap());
    if let Some((case, shape)) = case("riemann-liouville", 1024) {
        case.op("ours", || rough.draw_with_increments(shape, bench.key(), device).unwrap())
            .op("no-increments", || Tensor::<2>::random_with(shape, &rough, bench.key(), device))
            .run();
    }
    if let Some((case, shape)) = case("fractional-ou", 1024) {
        let reverting = FractionalOu::new(0.1, 0.01, 1.0).unwrap();
        case.op("ours", move || Tensor::<2>::random_with(shape, &reverting, bench.key(), device))
            .op("fbm", || Tensor::<2>::random_with(shape, &motion, bench.key(), device))
            .run();
    }
    if let Some((case, shape)) = case("brownian-bridge", 64) {
        let bridge = BrownianMotion::new((1..=64).map(f64::from)).unwrap();
        case.op("ours", move || Tensor::<2>::random_with(shape, &bridge, bench.key(), device))
            .run();
    }
}

pub fn vectors(bench: &Bench) {
    let (device, values) = (&bench.device, if bench.is_gpu() { 1 << 24 } else { 1 << 20 });
    for len in [64, 1024] {
        let shape = [values / len, len];
        let Some(case) = bench.case(format!("multivariate-normal/f32/{}x{len}", shape[0]), values)
        else {
            continue;
        };
        let covariance = (0..len * len).map(|at| 1.0 + (at / len).min(at % len) as f64).collect();
        let covariance = TensorData::new(covariance, [len, len]);
        let vectors = MultivariateNormal::new(&vec![0.0; len][..], covariance).unwrap();
        case.op("ours", move || Tensor::<2>::random_with(shape, &vectors, bench.key(), device))
            .run();
    }
}

pub fn fields(bench: &Bench) {
    let field = GaussianField::new(&Covariance::exponential(32.0).unwrap(), [1.0; 2]).unwrap();
    for count in [1, 8] {
        let Some(case) = bench.case(format!("field/f32/{count}x2048x2048"), count << 22) else {
            continue;
        };
        case.op("ours", || {
            Tensor::<3>::random_with([count, 2048, 2048], &field, bench.key(), &bench.device)
        })
        .run();
    }
}
