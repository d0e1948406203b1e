//! Draws inside formulas. The floor is the same formula with a constant for its noise.

use crate::harness::Bench;
use burn::tensor::{Distribution, Tensor, activation::gelu};
use burn_rng::prelude::*;

const P: f64 = 0.1;

#[derive(Clone, Copy)]
enum Noise {
    Ours,
    Floor,
    Builtin,
}

pub fn formulas(bench: &Bench) {
    for rows in [if bench.is_gpu() { 65_536 } else { 4096 }, 256] {
        formulas_of(bench, [rows, 1024]);
    }
}

fn formulas_of(bench: &Bench, shape: [usize; 2]) {
    let (device, len) = (&bench.device, shape[0] * shape[1]);
    let input = |shape| Tensor::<2>::random_normal(shape, 0.0, 1.0, bench.key(), device);
    let (x, y, bias) = (input(shape), input(shape), input([1, shape[1]]));
    let (x, y, bias) = (|| x.clone(), || y.clone(), || bias.clone());
    let normal = |noise| match noise {
        Noise::Ours => Tensor::random_normal(shape, 0.0, 1.0, bench.source(bench.key()), device),
        Noise::Floor => Tensor::full(shape, 0.5, device),
        Noise::Builtin => Tensor::random(shape, Distribution::Normal(0.0, 1.0), device),
    };
    // The built-in is the body of Burn's `Dropout`, which would need autodiff to act.
    let dropout = |x: Tensor<2>, noise| match noise {
        Noise::Ours => x.random_dropout(P, bench.source(bench.key())),
        Noise::Floor => x * (1.0 / (1.0 - P)),
        Noise::Builtin => {
            x.clone() * x.random_like(Distribution::Bernoulli(1.0 - P)) * (1.0 / (1.0 - P))
        }
    };
    let run = |name: &str, formula: &dyn Fn(Noise) -> Tensor<2>| {
        if let Some(case) = bench.case(format!("formula-{name}/f32/{}x{}", shape[0], shape[1]), len)
        {
            case.op("ours", || formula(Noise::Ours))
                .op("floor", || formula(Noise::Floor))
                .op("builtin", || formula(Noise::Builtin))
                .run();
        }
    };
    run("diffusion", &|noise| x() * 0.8 + normal(noise) * 0.6);
    run("vae", &|noise| x() + (y() * 0.5).exp() * normal(noise));
    run("residual", &|noise| x() + dropout(y() + bias(), noise));
    run("gelu", &|noise| dropout(gelu(x() + bias()), noise));
    run("payoff", &|noise| ((normal(noise) * 0.2).exp() - 1.0).clamp_min(0.0).mean().unsqueeze());
}
