//! The cases whose values are drawn together: classes, permutations and matrices.

use crate::harness::Bench;
use burn::tensor::{DType, Int, Tensor, activation::softmax};
use burn_rng::{
    Distribution,
    nn::{Fans, Initializer},
    prelude::*,
};

fn indices<'a>(
    bench: &'a Bench,
    shape: [usize; 2],
    distribution: impl Distribution<Int> + 'a,
) -> impl Fn() -> Tensor<2, Int> + 'a {
    let options = (&bench.device, DType::I32);
    move || Tensor::random_with(shape, &distribution, bench.source(bench.key()), options)
}

pub fn classes(bench: &Bench) {
    let device = &bench.device;
    for rows in [256, 1] {
        let Some(case) = bench.case(format!("categorical/f32/{rows}x131072"), rows * 131_072)
        else {
            continue;
        };
        let logits = Tensor::<2>::random_normal([rows, 131_072], 0.0, 1.0, bench.key(), device);
        case.with_output(rows)
            .op("ours", indices(bench, [rows, 1], Categorical::from_logits(logits.clone())))
            .op("builtin", move || softmax(logits.clone(), 1).categorical(1))
            .run();
    }

    let weights = |len| Tensor::<1>::random_uniform([len], 0.0, 1.0, bench.key(), device);
    let distinct = |len| Categorical::from_weights(weights(len)).without_replacement();
    if let Some(case) = bench.case("weighted_permutation/f32/65536x1048576".into(), 1 << 20) {
        case.with_output(1 << 16).op("ours", indices(bench, [1, 1 << 16], distinct(1 << 20))).run();
    }
    // From 91 draws on, these classes run a race.
    for draws in [32, 90, 4096] {
        let name = format!("without-replacement/f32/{draws}x131072");
        let Some(case) = bench.case(name, 131_072) else { continue };
        case.with_output(draws).op("ours", indices(bench, [1, draws], distinct(131_072))).run();
    }
    // A device holds a tree for each row.
    let shape = [if bench.is_gpu() || bench.is_flex() { 10_000 } else { 100 }, 5];
    if let Some(case) = bench.case(format!("shared-weights/f32/{}x5", shape[0]), shape[0] * 5) {
        let classes = Categorical::from_weights(weights(100_000));
        case.op("ours", indices(bench, shape, classes.clone().without_replacement()))
            .op("with-replacement", indices(bench, shape, classes))
            .run();
    }
}

/// As many draws as there are weights.
pub fn particles(bench: &Bench) {
    for len in [1 << 14, 1 << 20] {
        let Some(case) = bench.case(format!("resampling/f32/{len}"), len) else { continue };
        let weights = Tensor::<1>::random_uniform([len], 0.0, 1.0, bench.key(), &bench.device);
        let particles = Categorical::from_weights(weights);
        case.op("ours", indices(bench, [1, len], particles.clone()))
            .op("systematic", indices(bench, [1, len], particles.systematic()))
            .run();
    }
}

pub fn simplices(bench: &Bench) {
    let (device, shape) = (&bench.device, [if bench.is_gpu() { 1 << 20 } else { 1 << 14 }, 16]);
    if let Some(case) = bench.case(format!("dirichlet/f32/{}x16", shape[0]), shape[0] * 16) {
        let law = Dirichlet::new(Tensor::<2>::full(shape, 0.3, device));
        case.op("ours", move || Tensor::<2>::random_with(shape, &law, bench.key(), device)).run();
    }
}

pub fn permutations(bench: &Bench) {
    if let Some(case) = bench.case(format!("permutation/i32/{}", 1 << 24), 1 << 24) {
        case.op("ours", indices(bench, [1, 1 << 24], Permutation)).run();
    }
    // Rows of up to 256 are shuffled.
    for shape @ [rows, len] in [[1_000_000, 10], [40_000, 256], [40_000, 257]] {
        if let Some(case) = bench.case(format!("short_permutation/i32/{rows}x{len}"), rows * len) {
            case.op("ours", indices(bench, shape, Permutation)).run();
        }
    }
}

pub fn orthogonal(bench: &Bench) {
    let side = 2048;
    if let Some(case) = bench.case(format!("orthogonal/f32/{side}x{side}"), side * side) {
        let (initializer, fans) =
            (Initializer::Orthogonal { gain: 1.0 }, Fans { fan_in: side, fan_out: side });
        case.op("ours", || {
            initializer.draw::<2>([side, side], fans, bench.key(), &bench.device).unwrap()
        })
        .run();
    }
}
