//! Draws where models put them. The floor is the same formula with a constant for its noise.

use crate::harness::{Batch, Bench};
use burn::{
    nn::LayerNormConfig,
    tensor::{DType, Distribution, Tensor, activation},
};
use burn_rng::{
    graph::{DeviceGenerator, capture},
    prelude::*,
};

const P: f64 = 0.1;
const KEPT: f64 = 1.0 / (1.0 - P);
const STEPS: usize = 100;

/// From a dropout and two inputs.
type Formula<'a> = dyn Fn(&dyn Fn(Tensor<2>) -> Tensor<2>, [Tensor<2>; 2]) -> Tensor<2> + 'a;

/// The body of Burn's `Dropout`, which would need autodiff to act.
fn burns_dropout(x: Tensor<2>) -> Tensor<2> {
    x.clone() * x.random_like(Distribution::Bernoulli(1.0 - P)) * KEPT
}

pub fn sources(bench: &Bench) {
    let (device, shape) = (&bench.device, [if bench.is_gpu() { 65_536 } else { 4096 }, 1024]);
    let case = |name: &str| bench.case(format!("model-{name}/{}", shape[0]), shape[0] * shape[1]);
    let input = || Tensor::<2>::random_normal(shape, 0.0, 1.0, bench.key(), device);
    if let Some(case) = case("sources/f32") {
        let (x, y) = (input(), input());
        let rows = RowKeys::from_ids(bench.key(), Tensor::arange(0..shape[0] as i64, device));
        let (rows, rng) = (rows.unwrap(), DeviceGenerator::new(bench.key(), device).unwrap());
        let pcg = || bench.key().with_engine(Engine::Pcg32);
        case.op("row-keys", || x.clone() + y.clone().random_dropout(P, &rows))
            .op("device-generator", || x.clone() + y.clone().random_dropout(P, &rng))
            .op("pcg32", || x.clone() + y.clone().random_dropout(P, pcg()))
            .op("floor", || x.clone() + y.clone() * KEPT)
            .run();
    }
    if let Some(case) = case("squashed/f32") {
        let (mean, std) = (input(), input().abs());
        let policy = Normal::per_element(mean.clone(), std.clone());
        case.op("ours", || mean.random_like_with(&policy, bench.key()).tanh())
            .op("floor", || (mean.clone() + std.clone() * 0.5).tanh())
            .run();
    }
    let with_dropout = |name: &str, dtype, formula: &Formula<'_>| {
        if let Some(case) = case(name) {
            let inputs = [input().cast(dtype), input().cast(dtype)];
            case.op("ours", || formula(&|x| x.random_dropout(P, bench.key()), inputs.clone()))
                .op("floor", || formula(&|x| x * KEPT, inputs.clone()))
                .op("builtin", || formula(&burns_dropout, inputs.clone()))
                .run();
        }
    };
    let norm = LayerNormConfig::new(shape[1]).init(device);
    with_dropout("gelu/bf16", DType::BF16, &|drop, [x, y]| {
        drop(activation::gelu(x + y.narrow(0, 0, 1)))
    });
    with_dropout("transposed/f32", DType::F32, &|drop, [x, _]| drop(x.transpose()) + 1.0);
    with_dropout("norm/f32", DType::F32, &|drop, [x, y]| norm.forward(x + drop(y)));
    with_dropout("softmax/f32", DType::F32, &|drop, [x, _]| drop(activation::softmax(x, 1)));
}

/// Small steps of geometric Brownian motion.
fn euler(start: &Tensor<1>, noise: impl Fn(&Tensor<1>) -> Tensor<1>) -> Tensor<1> {
    (0..STEPS).fold(start.clone(), |x, _| x.clone() * (noise(&x) * 0.02 + 1.0005))
}

pub fn small_steps(bench: &Bench) {
    let (device, paths) = (&bench.device, 16_384);
    let start = &Tensor::<1>::ones([paths], device);
    if let Some(case) = bench.case(format!("model-euler/f32/{paths}"), STEPS * paths) {
        case.op("ours", || euler(start, |x| x.random_normal_like(0.0, 1.0, bench.key())))
            .op("builtin", || euler(start, |x| x.random_like(Distribution::Normal(0.0, 1.0))))
            .op("floor", || euler(start, |x| x.full_like(0.5)))
            .run();
    }
    if let Some(case) = bench.case(format!("model-euler-graph/f32/{paths}"), STEPS * paths) {
        let rng = &DeviceGenerator::new(bench.key(), device).unwrap();
        let replayed = |noisy: bool| -> Batch<'_> {
            let noise = move |x: &Tensor<1>| match noisy {
                true => x.random_normal_like(0.0, 1.0, rng),
                false => x.full_like(0.5),
            };
            let mut graph = capture(rng, move || euler(start, noise));
            Box::new(move |repetitions| {
                for _ in 0..repetitions {
                    // SAFETY: the start and the generator outlive the graph, and only this thread uses them.
                    unsafe { graph.replay() };
                }
                device.sync().unwrap();
            })
        };
        case.peer("ours", Some(replayed(true))).peer("floor", Some(replayed(false))).run();
    }
}
