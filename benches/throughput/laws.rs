//! The cases of the other distributions and engines.

use crate::{
    draws::{curand, sizes},
    harness::{Batch, Bench},
};
use burn::tensor::{DType, Float, Int, Tensor, kind::Autodiff};
use burn_rng::{Distribution, prelude::*};
use rand::{SeedableRng, rngs::SmallRng};
use rayon::prelude::*;
use std::hint::black_box;

/// On Flex, `rand_distr` with `rand`'s fastest generator and as many threads as we have, into a kept vector.
fn host_loop<'a, T: Clone + Default + Send + 'a>(
    bench: &Bench,
    len: usize,
    law: impl rand_distr::Distribution<T> + Sync + 'a,
) -> Option<Batch<'a>> {
    let mut values = bench.is_flex().then(|| vec![T::default(); len])?;
    Some(Box::new(move |repetitions| {
        for repetition in 0..repetitions {
            values.par_chunks_mut(1 << 15).enumerate().for_each(|(task, values)| {
                let mut rng = SmallRng::seed_from_u64((repetition * len + task) as u64);
                values.fill_with(|| law.sample(&mut rng));
            });
            black_box(&values);
        }
    }))
}

fn law<K: Autodiff, T: Clone + Default + Send>(
    bench: &Bench,
    name: &str,
    dtype: DType,
    ours: impl Distribution<K>,
    peer: impl rand_distr::Distribution<T> + Sync,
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
    law(
        bench,
        "weibull",
        F32,
        Weibull::new(1.5, 1.0).unwrap(),
        peer::Weibull::new(1f32, 1.5).unwrap(),
    );
    law(
        bench,
        "wald",
        F32,
        Wald::new(1.0, 2.0).unwrap(),
        peer::InverseGaussian::new(1f32, 2.0).unwrap(),
    );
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
    if let Some(case) = bench.case(format!("gamma-per-element/f32/{len}"), len) {
        let scale = Tensor::<1>::ones([1], device);
        let law = Gamma::per_element(Tensor::<1>::full([len], 50.0, device), scale);
        case.op("ours", move || Tensor::<1>::random_with([len], &law, source(), device)).run();
    }
}

/// cuRAND's other two engines, and each from far into its stream and from inside a block.
pub fn engines(bench: &Bench) {
    for engine in [Engine::Xorwow, Engine::Mrg32k3a] {
        engine_case(bench, engine, "uniform", Uniform::new(0.0, 1.0).unwrap());
        engine_case(bench, engine, "normal", Normal::new(0.0, 1.0).unwrap());
    }
}

fn engine_case(bench: &Bench, engine: Engine, name: &str, law: impl Distribution<Float>) {
    let law = &law;
    let [len, _] = sizes(bench);
    let Some(case) = bench.case(format!("{}-{name}/f32/{len}", engine.name()), len) else { return };
    let from = |offset| {
        move || {
            Tensor::<1>::random_with(
                [len],
                law,
                bench.source(bench.key().with_engine(engine).with_offset(offset)),
                &bench.device,
            )
        }
    };
    case.op("ours", from(0))
        .op("offset-2^50", from(1 << 50))
        .op("offset-1", from(1))
        .op("offset-2", from(2))
        .peer("curand", curand(bench, engine, name, DType::F32, len))
        .run();
}
