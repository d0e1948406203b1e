//! Draws where models put them. The floor is the same formula with a constant for its noise.

use crate::{
    harness::{Batch, Bench, Case},
    training::Cast,
};
use burn::{
    module::Module,
    nn::{LayerNormConfig, LinearConfig},
    tensor::{
        DType::{self, BF16, F32},
        Distribution, Tensor, activation,
        module::conv2d,
        ops::ConvOptions,
    },
};
use burn_rng::{
    graph::{DeviceGenerator, capture},
    nn::SoftmaxOptions,
    prelude::*,
};

const P: f64 = 0.1;
const KEPT: f64 = 1.0 / (1.0 - P);
const STEPS: usize = 100;

/// A dropout, or what stands for it.
type Dropout<'a, const D: usize> = &'a dyn Fn(Tensor<D>) -> Tensor<D>;

/// The body of Burn's `Dropout`, which would need autodiff to act.
fn burns_dropout<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    x.clone() * x.random_like(Distribution::Bernoulli(1.0 - P)) * KEPT
}

fn matrix(bench: &Bench) -> [usize; 2] {
    [if bench.is_gpu() { 65_536 } else { 4096 }, 1024]
}

fn case<'a>(bench: &'a Bench, name: &str, dtype: DType) -> Option<Case<'a>> {
    let [rows, len] = matrix(bench);
    let case = bench.case(format!("model-{name}/{}/{rows}x{len}", dtype.name()), rows * len);
    case.filter(|_| bench.device.supports_dtype(dtype))
}

fn input(bench: &Bench, dtype: DType) -> Tensor<2> {
    Tensor::random_normal(matrix(bench), 0.0, 1.0, bench.key(), (&bench.device, dtype))
}

/// Times a formula with our dropout, with none, and with Burn's.
fn with_each_dropout<'a, const D: usize>(
    bench: &'a Bench,
    case: Case<'a>,
    name: &str,
    formula: &'a dyn Fn(Dropout<'_, D>) -> Tensor<D>,
) {
    case.op(name, move || formula(&|x| x.random_dropout(P, bench.key())))
        .op("floor", move || formula(&|x| x * KEPT))
        .op("builtin", move || formula(&burns_dropout))
        .run();
}

pub fn sources(bench: &Bench) {
    let (device, [rows, _]) = (&bench.device, matrix(bench));
    if let Some(case) = case(bench, "sources", F32) {
        let (x, y) = (input(bench, F32), input(bench, F32));
        let rows = RowKeys::from_ids(bench.key(), Tensor::arange(0..rows as i64, device));
        let (rows, rng) = (rows.unwrap(), DeviceGenerator::new(bench.key(), device).unwrap());
        let pcg = || bench.key().with_engine(Engine::Pcg32);
        case.op("row-keys", || x.clone() + y.clone().random_dropout(P, &rows))
            .op("device-generator", || x.clone() + y.clone().random_dropout(P, &rng))
            .op("pcg32", || x.clone() + y.clone().random_dropout(P, pcg()))
            .op("offset-1", || x.clone() + y.clone().random_dropout(P, bench.key().with_offset(1)))
            .op("floor", || x.clone() + y.clone() * KEPT)
            .run();
    }
    if let Some(case) = case(bench, "squashed", F32) {
        let (mean, std) = (input(bench, F32), input(bench, F32).abs());
        let policy = Normal::per_element(mean.clone(), std.clone());
        case.op("ours", || mean.random_like_with(&policy, bench.key()).tanh())
            .op("floor", || (mean.clone() + std.clone() * 0.5).tanh())
            .run();
    }
}

pub fn neighbours(bench: &Bench) {
    let (device, [rows, len]) = (&bench.device, matrix(bench));
    if let Some(case) = case(bench, "gelu", BF16) {
        let (x, bias) = (input(bench, BF16), input(bench, BF16).narrow(0, 0, 1));
        with_each_dropout(bench, case, "ours", &|drop| {
            drop(activation::gelu(x.clone() + bias.clone()))
        });
    }
    for dtype in [F32, BF16] {
        let Some(case) = case(bench, "row-payoff", dtype) else { continue };
        let x = input(bench, dtype);
        let payoff = |noise: Tensor<2>| (x.clone() + noise * 0.2).exp().mean_dim(1);
        case.op("ours", || payoff(x.random_normal_like(0.0, 1.0, bench.key())))
            .op("floor", || payoff(x.full_like(0.5)))
            .op("builtin", || payoff(x.random_like(Distribution::Normal(0.0, 1.0))))
            .run();
    }
    for (name, cut) in [("transposed", 0), ("transposed-ragged", 1)] {
        let Some(case) = case(bench, name, F32) else { continue };
        let x = input(bench, F32).narrow(0, 0, rows - cut);
        with_each_dropout(bench, case, "ours", &|drop| drop(x.clone().transpose()) + 1.0);
    }
    if let Some(case) = case(bench, "linear", BF16) {
        let (x, linear) = (input(bench, BF16), LinearConfig::new(len, len).init(device));
        let linear = linear.map(&mut Cast(BF16));
        with_each_dropout(bench, case, "ours", &|drop| x.clone() + drop(linear.forward(x.clone())));
    }
    let shape = [rows / 1024, 128, 64, 64];
    let name = format!("model-conv/f32/{}x128x64x64", shape[0]);
    if let Some(case) = bench.case(name, shape.iter().product()) {
        let normals = |shape| Tensor::<4>::random_normal(shape, 0.0, 1.0, bench.key(), device);
        let (x, weights) = (normals(shape), normals([128, 128, 1, 1]));
        let convolved = || {
            conv2d(x.clone(), weights.clone(), None, ConvOptions::new([1; 2], [0; 2], [1; 2], 1))
        };
        with_each_dropout(bench, case, "ours", &|drop| drop(activation::relu(convolved())));
    }
}

/// The kernels of `FusedDropout`, beside the same formulas written out.
pub fn kernels(bench: &Bench) {
    for dtype in [F32, BF16] {
        if let Some(case) = case(bench, "norm", dtype) {
            let (x, y) = (input(bench, dtype), input(bench, dtype));
            let norm = LayerNormConfig::new(x.dims()[1]).init(&bench.device).map(&mut Cast(dtype));
            let case = case
                .op("ours", || y.clone().random_dropout_add_norm(P, x.clone(), &norm, bench.key()));
            with_each_dropout(bench, case, "composed", &|drop| {
                norm.forward(x.clone() + drop(y.clone()))
            });
        }
        if let Some(case) = case(bench, "softmax", dtype) {
            let (x, options) = (input(bench, dtype), SoftmaxOptions::default());
            let case =
                case.op("ours", || x.clone().random_softmax_dropout(P, &options, bench.key()));
            with_each_dropout(bench, case, "composed", &|drop| {
                drop(activation::softmax(x.clone(), 1))
            });
        }
    }
}

/// Small steps of a square-root diffusion.
fn euler(start: &Tensor<1>, noise: impl Fn(&Tensor<1>) -> Option<Tensor<1>>) -> Tensor<1> {
    (0..STEPS).fold(start.clone(), |x, _| {
        let (drift, spread) = (x.clone() * 0.99, x.clone().abs().sqrt());
        drift + noise(&x).into_iter().fold(spread, Tensor::mul) * 0.05
    })
}

pub fn small_steps(bench: &Bench) {
    let (device, paths) = (&bench.device, 16_384);
    let start = &Tensor::<1>::ones([paths], device);
    if let Some(case) = bench.case(format!("model-euler/f32/{paths}"), STEPS * paths) {
        case.op("ours", || euler(start, |x| Some(x.random_normal_like(0.0, 1.0, bench.key()))))
            .op("builtin", || euler(start, |x| Some(x.random_like(Distribution::Normal(0.0, 1.0)))))
            .op("floor", || euler(start, |_| None))
            .run();
    }
    if let Some(case) = bench.case(format!("model-euler-graph/f32/{paths}"), STEPS * paths) {
        let rng = &DeviceGenerator::new(bench.key(), device).unwrap();
        let replayed = |noisy: bool| -> Batch<'_> {
            let noise = move |x: &Tensor<1>| noisy.then(|| x.random_normal_like(0.0, 1.0, rng));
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
