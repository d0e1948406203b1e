//! Log-probabilities, and draws with their gradients.

use crate::{draws::sizes, gradient::loss_with_gradient, harness::Bench};
use burn::tensor::Tensor;
use burn_rng::prelude::*;

/// Forward, and backward from a given gradient to both parameters.
pub fn log_probs(bench: &Bench) {
    fn of<T: ClosedForms>(bench: &Bench, name: &str, law: fn(Tensor<1>, Tensor<1>) -> T) {
        let (device, len) = (&bench.device.clone().autodiff(), sizes(bench)[0] / 16);
        let Some(case) = bench.case(format!("log-prob-{name}/f32/{len}"), len) else { return };
        let uniform =
            |low, high| Tensor::<1>::random_uniform([len], low, high, bench.key(), device);
        let parameters = [(); 2].map(|()| uniform(0.5, 10.0).require_grad());
        let (values, gradient) = (uniform(0.01, 0.99), uniform(-1.0, 1.0).without_autodiff());
        case.op("ours", || {
            let [first, second] = parameters.clone();
            let log_probs = law(first, second).log_prob(values.clone()).unwrap();
            let gradients = loss_with_gradient(log_probs.clone(), gradient.clone()).backward();
            (log_probs, parameters.each_ref().map(|parameter| parameter.grad(&gradients)))
        })
        .run();
    }
    of(bench, "normal", Normal::per_element);
    of(bench, "gamma", Gamma::per_element);
    of(bench, "beta", Beta::per_element);
}

/// With shapes from 0.1 to 10, and with a tensor that is 2.5 throughout.
pub fn gamma_gradient(bench: &Bench) {
    let (device, len) = (&bench.device.clone().autodiff(), sizes(bench)[0] / 16);
    for (name, width) in [("gamma-gradient", 1.0), ("gamma-gradient-alike", 0.0)] {
        let Some(case) = bench.case(format!("{name}/f32/{len}"), len) else { continue };
        let offsets = Tensor::<1>::random_uniform([len], -2.4, 7.5, bench.key(), device);
        let shape = (offsets * width + 2.5).require_grad();
        let gamma = Gamma::per_element(shape.clone(), 1.0);
        case.op("ours", || {
            let values = shape.random_like_with(&gamma, bench.key());
            (values.clone(), shape.grad(&values.sum().backward()))
        })
        .run();
    }
}

/// The paths, and the backward pass from a given gradient. The plain draws have a number or a constant for the exponent.
pub fn hurst_gradient(bench: &Bench) {
    let (device, len) = (&bench.device.clone().autodiff(), sizes(bench)[0] / 4);
    let shape = [len / 1024, 1024];
    for (name, exponents) in [("fbm-gradient", 1), ("fbm-gradient-per-path", shape[0])] {
        let Some(case) = bench.case(format!("{name}/f32/{}x1024", shape[0]), len) else { continue };
        let hurst = Tensor::<1>::full([exponents], 0.1, device).require_grad();
        let gradient = Tensor::<1>::random_normal([len], 0.0, 1.0, bench.key(), &bench.device);
        let (tracked, constant) =
            (Fbm::per_path(hurst.clone()), Fbm::per_path(hurst.clone().without_autodiff()));
        let plain = if exponents == 1 { Fbm::new(0.1).unwrap() } else { constant };
        let draw = |motion: &Fbm| Tensor::<2>::random_with(shape, motion, bench.key(), device);
        case.op("ours", || {
            let paths = draw(&tracked);
            (
                paths.clone(),
                hurst.grad(&loss_with_gradient(paths.reshape([len]), gradient.clone()).backward()),
            )
        })
        .op("plain", || draw(&plain))
        .run();
    }
}
