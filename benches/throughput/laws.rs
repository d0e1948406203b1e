//! The cases of the other distributions and engines.

use crate::{
    device::Backend,
    draws::{curand, sizes},
    harness::{Batch, Bench},
};
use burn::tensor::{DType, Float, Int, Tensor, activation::softmax, kind::Autodiff};
use burn_rng::{Distribution, prelude::*};
use rand::{SeedableRng, rngs::StdRng};
use std::hint::black_box;

/// A `rand_distr` loop into a new vector, on Flex.
fn host_loop<'a, T>(
    bench: &Bench,
    len: usize,
    law: impl rand_distr::Distribution<T> + 'a,
) -> Option<Batch<'a>> {
    let mut rng = StdRng::seed_from_u64(0);
    let batch = move |repetitions: usize| {
        for _ in 0..repetitions {
            black_box((0..len).map(|_| law.sample(&mut rng)).collect::<Vec<T>>());
        }
    };
    (bench.backend == Backend::Flex).then(|| Box::new(batch) as Batch)
}

fn law<K: Autodiff, T>(
    bench: &Bench,
    name: &str,
    dtype: DType,
    ours: impl Distribution<K>,
    peer: impl rand_distr::Distribution<T>,
) {
    let [len, _] = sizes(bench);
    let Some(case) = bench.case(format!("{name}/{}/{len}", dtype.name()), len) else { return };
    case.op("ours", move || {
        Tensor::<1, K>::random_with([len], &ours, bench.source(bench.key()), (&bench.device, dtype))
    })
    .peer("curand", curand(bench, Engine::Philox, name, dtype, len))
    .peer("rand_distr", host_loop(bench, len, peer))
    .run();
}

pub fn scalar_parameters(bench: &Bench) {
    use DType::{F32, I32};
    use rand_distr::{self as peer, Distribution as _};

    // rand_distr has neither of these two, so they are made as a user of it would.
    law(
        bench,
        "truncated_normal",
        F32,
        TruncatedNormal::new(0.0, 1.0, -2.0, 2.0).unwrap(),
        Truncated,
    );
    let laplace =
        peer::Open01.map(|u: f32| if u < 0.5 { (2.0 * u).ln() } else { -(2.0 - 2.0 * u).ln() });
    law::<Float, _>(bench, "laplace", F32, Laplace::new(0.0, 1.0).unwrap(), laplace);
    law(
        bench,
        "log_normal",
        F32,
        LogNormal::new(0.0, 1.0).unwrap(),
        peer::LogNormal::new(0f32, 1.0).unwrap(),
    );
    law(bench, "exponential", F32, Exponential::new(1.0).unwrap(), peer::Exp::new(1f32).unwrap());
    law(
        bench,
        "gumbel",
        F32,
        Gumbel::new(0.0, 1.0).unwrap(),
        peer::Gumbel::new(0f32, 1.0).unwrap(),
    );
    law(
        bench,
        "cauchy",
        F32,
        Cauchy::new(0.0, 1.0).unwrap(),
        peer::Cauchy::new(0f32, 1.0).unwrap(),
    );
    law(bench, "gamma", F32, Gamma::new(50.0, 1.0).unwrap(), peer::Gamma::new(50f32, 1.0).unwrap());
    law(bench, "beta", F32, Beta::new(2.0, 5.0).unwrap(), peer::Beta::new(2f32, 5.0).unwrap());
    law(bench, "student_t", F32, StudentT::new(5.0).unwrap(), peer::StudentT::new(5f32).unwrap());
    law::<Int, _>(
        bench,
        "poisson",
        I32,
        Poisson::new(50.0).unwrap(),
        peer::Poisson::new(50f32).unwrap(),
    );
    law::<Int, _>(
        bench,
        "poisson-large",
        I32,
        Poisson::new(1e6).unwrap(),
        peer::Poisson::new(1e6f32).unwrap(),
    );
    law::<Int, _>(
        bench,
        "binomial",
        I32,
        Binomial::new(100, 0.3).unwrap(),
        peer::Binomial::new(100, 0.3).unwrap(),
    );
    law::<Int, _>(
        bench,
        "geometric",
        I32,
        Geometric::new(0.1).unwrap(),
        peer::Geometric::new(0.1).unwrap(),
    );
}

/// A standard normal, drawn again until it is within ±2.
struct Truncated;

impl rand_distr::Distribution<f32> for Truncated {
    fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> f32 {
        rand_distr::StandardNormal.sample_iter(rng).find(|x: &f32| x.abs() <= 2.0).unwrap()
    }
}

pub fn tensor_parameters(bench: &Bench) {
    let (device, source) = (&bench.device, || bench.source(bench.key()));
    let len = sizes(bench)[0].min(1 << 26);
    if let Some(case) = bench.case(format!("poisson-per-element/f32/{len}"), len) {
        let law = Poisson::per_element(Tensor::<1>::full([len], 50.0, device));
        case.op("ours", move || Tensor::<1>::random_with([len], &law, source(), device)).run();
    }
    for rows in [256, 1] {
        let Some(case) = bench.case(format!("categorical/f32/{rows}x131072"), rows * 131_072)
        else {
            continue;
        };
        let logits = Tensor::<2>::random_normal([rows, 131_072], 0.0, 1.0, bench.key(), device);
        let law = Categorical::from_logits(logits.clone());
        case.with_output(rows)
            .op("ours", move || Tensor::<2, Int>::random_with([rows, 1], &law, source(), device))
            .op("builtin", move || softmax(logits.clone(), 1).categorical(1))
            .run();
    }
    let len = 1 << 24;
    if let Some(case) = bench.case(format!("permutation/i32/{len}"), len) {
        case.op("ours", move || {
            Tensor::<1, Int>::random_with([len], &Permutation, source(), (device, DType::I32))
        })
        .run();
    }
}

/// cuRAND's other two engines, and each from far into its stream.
pub fn engines(bench: &Bench) {
    for engine in [Engine::Xorwow, Engine::Mrg32k3a] {
        engine_case(bench, engine, "uniform", Uniform::new(0.0, 1.0).unwrap());
        engine_case(bench, engine, "normal", Normal::new(0.0, 1.0).unwrap());
    }
}

fn engine_case(bench: &Bench, engine: Engine, name: &str, law: impl Distribution<Float> + Copy) {
    let [len, _] = sizes(bench);
    let Some(case) = bench.case(format!("{}-{name}/f32/{len}", engine.name()), len) else { return };
    let from = |offset| {
        move || {
            Tensor::<1>::random_with(
                [len],
                &law,
                bench.source(bench.key().with_engine(engine).with_offset(offset)),
                &bench.device,
            )
        }
    };
    case.op("ours", from(0))
        .op("offset-2^50", from(1 << 50))
        .peer("curand", curand(bench, engine, name, DType::F32, len))
        .run();
}
