//! Gradients through draws.

mod classes;
mod edges;
mod implicit;
mod inputs;
mod processes;

use crate::{
    laws::assert_continuous,
    support::{
        Tested, assert_close, assert_refused, devices, devices_with, floats, slow_beyond_flex,
        stats,
    },
};
use burn::tensor::{DType, Device, Tensor, activation::softmax};
use burn_rng::prelude::*;
use statrs::distribution::{self as exact, Continuous, ContinuousCDF};

const LEN: usize = 1 << 17;
const KEY: Key = Key::new(6);

type Make = fn(&[Tensor<1>], (&Device, DType)) -> Tensor<1>;
/// A distribution at some parameters, a function of its values, and that function's mean.
type Moment = (&'static str, &'static [f64], Make, fn(&[f64]) -> f64);

macro_rules! drawn {
    (|$p:ident| $distribution:expr, |$x:ident| $function:expr) => {
        |parameters, options| {
            let $p = |number: usize| parameters[number].clone();
            let $x = Tensor::<1>::random_with([LEN], &$distribution, KEY, options);
            $function
        }
    };
}

fn truncated_mean(p: &[f64]) -> f64 {
    let (normal, [low, high]) =
        (exact::Normal::standard(), [2, 3].map(|bound| (p[bound] - p[0]) / p[1]));
    p[0] + p[1] * (normal.pdf(low) - normal.pdf(high)) / (normal.sf(low) - normal.sf(high))
}

fn moments() -> [Moment; 13] {
    let truncated: Make = drawn!(|p| TruncatedNormal::per_element(p(0), p(1), p(2), p(3)), |x| x);
    [
        (
            "uniform",
            &[-1.0, 2.0],
            drawn!(|p| Uniform::per_element(p(0), p(1)), |x| x.square()),
            |p| (p[0] * p[0] + p[0] * p[1] + p[1] * p[1]) / 3.0,
        ),
        ("normal", &[0.5, 2.0], drawn!(|p| Normal::per_element(p(0), p(1)), |x| x.square()), |p| {
            p[0] * p[0] + p[1] * p[1]
        }),
        ("log-normal", &[0.2, 0.5], drawn!(|p| LogNormal::per_element(p(0), p(1)), |x| x), |p| {
            (p[0] + p[1] * p[1] / 2.0).exp()
        }),
        ("exponential", &[1.5], drawn!(|p| Exponential::per_element(p(0)), |x| x), |p| 1.0 / p[0]),
        (
            "laplace",
            &[0.5, 2.0],
            drawn!(|p| Laplace::per_element(p(0), p(1)), |x| x.square()),
            |p| p[0] * p[0] + 2.0 * p[1] * p[1],
        ),
        ("gumbel", &[0.5, 2.0], drawn!(|p| Gumbel::per_element(p(0), p(1)), |x| x), |p| {
            p[0] + 0.577_215_664_9 * p[1]
        }),
        (
            "cauchy",
            &[0.5, 2.0],
            drawn!(|p| Cauchy::per_element(p(0), p(1)), |x| (x.square() + 1.0).recip()),
            |p| (1.0 + p[1]) / (p[0] * p[0] + (1.0 + p[1]).powi(2)),
        ),
        ("student", &[9.0], drawn!(|p| StudentT::per_element(p(0)), |x| x.square()), |p| {
            p[0] / (p[0] - 2.0)
        }),
        ("truncated", &[0.5, 2.0, -1.0, 4.0], truncated, truncated_mean),
        ("narrow", &[0.5, 2.0, 1.0, 1.5], truncated, truncated_mean),
        ("tail", &[0.5, 2.0, 9.0, f64::INFINITY], truncated, truncated_mean),
        ("gamma", &[0.7, 2.0], drawn!(|p| Gamma::per_element(p(0), p(1)), |x| x.square()), |p| {
            p[0] * (p[0] + 1.0) * p[1] * p[1]
        }),
        ("beta", &[0.7, 2.0], drawn!(|p| Beta::per_element(p(0), p(1)), |x| x), |p| {
            p[0] / (p[0] + p[1])
        }),
    ]
}

/// The derivative of `moment` in parameter `number`.
fn derivative(moment: impl Fn(&[f64]) -> f64, at: &[f64], number: usize) -> f64 {
    let moved = |by: f64| {
        let mut parameters = at.to_vec();
        parameters[number] += by;
        moment(&parameters)
    };
    (moved(1e-4) - moved(-1e-4)) / 2e-4
}

#[track_caller]
fn assert_estimates(slopes: &[f64], expected: f64, what: impl std::fmt::Debug) {
    let allowed = 5.0 * (stats::variance(slopes) / slopes.len() as f64).sqrt() + 1e-5;
    assert_close(&[stats::mean(slopes)], &[expected], allowed, what);
}

fn gradients_estimate_the_derivatives_of_moments(devices: Vec<Tested>) {
    for tested in devices {
        let device = &tested.device.clone().autodiff();
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            for (name, at, make, moment) in moments() {
                let parameters: Vec<_> = at
                    .iter()
                    .map(|&x| {
                        Tensor::<1>::from_data([x], (device, dtype))
                            .repeat_dim(0, LEN)
                            .require_grad()
                    })
                    .collect();
                let values = make(&parameters, (device, dtype));
                stats::assert_mean(
                    &floats(values.clone()),
                    moment(at),
                    (tested.backend, dtype, name),
                );
                let gradients = values.sum().backward();
                for (number, parameter) in parameters.iter().enumerate() {
                    let slopes = floats(parameter.grad(&gradients).unwrap());
                    assert_estimates(
                        &slopes,
                        derivative(moment, at, number),
                        (tested.backend, dtype, name, number),
                    );
                }
            }
        }
    }
}
slow_beyond_flex!(gradients_estimate_the_derivatives_of_moments);

#[test]
fn what_needs_burns_exp_or_log_in_f64_is_refused_on_wgpu_alone() {
    for tested in devices_with(DType::F64) {
        let device = &tested.device.clone().autodiff();
        let x = Tensor::<1>::from_data([1.0, 2.0], (device, DType::F64)).require_grad();
        let shares = x.random_like_with(&Dirichlet::new(x.clone()), KEY);
        assert!(floats(x.grad(&shares.narrow(0, 0, 1).sum().backward()).unwrap())[0] > 0.0);
        let relaxed = x.try_random_gumbel_softmax(1.0, KEY);
        match tested.is_wgpu() {
            true => assert_refused(relaxed, &["F64", "`exp` and `log` on wgpu"]),
            false => assert!(floats(relaxed.unwrap()).iter().all(|&x| x > 0.0)),
        }
    }
}

#[test]
fn dirichlet_gradients_estimate_the_derivatives_of_a_mixed_moment() {
    let at = [0.3, 5.0, 1.2];
    let moment = |p: &[f64]| {
        let total: f64 = p.iter().sum();
        p[0] * p[1] / (total * (total + 1.0)) + p[2] / total
    };
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let alpha = Tensor::<2>::from_floats([at], device).repeat_dim(0, LEN / 4).require_grad();
        let x = Tensor::<2>::random_with([LEN / 4, 3], &Dirichlet::new(alpha.clone()), KEY, device);
        let part = |column| x.clone().narrow(1, column, 1);
        let slopes = floats(alpha.grad(&(part(0) * part(1) + part(2)).sum().backward()).unwrap());
        for number in 0..3 {
            let column: Vec<_> = slopes.iter().copied().skip(number).step_by(3).collect();
            assert_estimates(&column, derivative(moment, &at, number), (tested.backend, number));
        }
    }
}

#[test]
fn tracking_changes_no_value_and_sums_over_broadcasts_in_half_precision_and_under_checkpointing() {
    for device in [Device::flex().autodiff(), Device::flex().autodiff().gradient_checkpointing()] {
        for dtype in [DType::F32, DType::BF16] {
            let draw = |scale: Tensor<2>, dtype| {
                let laplace = Laplace::per_element(Tensor::<1>::zeros([5], &device), scale);
                Tensor::<3>::random_with(
                    [2, 3, 5],
                    &laplace,
                    KEY.shard([4, 3, 7], [1, 0, 2]),
                    (&device, dtype),
                )
            };
            let plain = Tensor::<2>::from_floats([[1.0], [2.0], [0.0]], &device);
            let scale = plain.clone().require_grad();
            let values = draw(scale.clone(), dtype);
            assert_eq!(
                (values.dtype(), floats(values.clone())),
                (dtype, floats(draw(plain.clone(), dtype)))
            );
            let standard = draw(plain.ones_like(), DType::F32).sum_dim(2).sum_dim(0);
            assert_close(
                &floats(scale.grad(&values.sum().backward()).unwrap()),
                &floats(standard),
                1e-5,
                dtype,
            );
        }
    }
}

#[test]
fn mixed_checkpointing_is_refused_before_a_generator_moves() {
    let (device, mut rng) = (Device::flex().autodiff(), Generator::new(0));
    let waits = Exponential::per_element(Tensor::<1>::ones([1], &device).require_grad());
    assert_refused(
        Tensor::<1>::try_random_with([2], &waits, &mut rng, &device.gradient_checkpointing()),
        &["`checkpointing`"],
    );
    assert_eq!(rng.state(), Key::new(0));
}

#[test]
fn a_positive_value_with_a_tensor_parameter_has_a_finite_reciprocal() {
    let device = &Device::flex();
    let waits = Exponential::per_element(Tensor::<1>::full([1], 1e7, device));
    let values = floats(Tensor::<1>::random_with([99], &waits, KEY, (device, DType::F16)));
    assert_eq!(values.into_iter().reduce(f64::min), Some(257.0 * 0.5f64.powi(24)));
}

#[test]
fn truncated_normals_with_tensor_parameters_fit_under_each_proposal() {
    let (tail, inf) = (|x: f64| exact::Normal::standard().sf(x), f64::INFINITY);
    let each = |parameters: [f64; 4]| {
        let [mean, std, low, high] =
            parameters.map(|x| Tensor::<1>::from_data([x], (&Device::flex(), DType::F64)));
        Ok(TruncatedNormal::per_element(mean, std, low, high))
    };
    for [low, high] in
        [[0.0, 2.0], [-0.1, 1.89], [0.5, 1.5], [0.5, 1.51], [0.01, inf], [30.0, 30.1], [-inf, inf]]
    {
        let cdf = |x: f64| (tail(low) - tail(x)) / (tail(low) - tail(high));
        assert_continuous(each([0.0, 1.0, low, high]), cdf);
        assert_continuous(each([1.0, 2.0, 1.0 - 2.0 * high, 1.0 - 2.0 * low]), |x| {
            1.0 - cdf((1.0 - x) / 2.0)
        });
    }
}

#[test]
fn gumbel_softmax_relaxes_a_categorical_draw_and_its_one_hot_form_has_the_same_gradient() {
    const ROWS: usize = 9000;
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let logits = Tensor::<2>::from_floats([[0.0, 1.0, f32::NEG_INFINITY, -1.0]], device)
            .repeat_dim(0, ROWS)
            .require_grad();
        let (soft, hard) = (
            logits.clone().random_gumbel_softmax(0.5, KEY),
            logits.clone().random_gumbel_one_hot(0.5, KEY),
        );
        let noise = logits.random_like_with(&Gumbel::new(0.0, 1.0).unwrap(), KEY);
        let by_hand = softmax((logits.clone() + noise) * 2.0, 1);
        assert_close(&floats(soft.clone()), &floats(by_hand.clone()), 1e-5, tested.backend);

        let ones = floats(hard.clone());
        assert!(
            ones.iter().all(|&x| x == 0.0 || x == 1.0)
                && ones.chunks(4).all(|row| row.iter().sum::<f64>() == 1.0)
        );
        let counts = [0, 1, 3].map(|class| ones.chunks(4).filter(|row| row[class] == 1.0).count());
        let weights = [0f64, 1.0, -1.0].map(f64::exp);
        assert_eq!(
            stats::chi_square(&counts, &weights.map(|weight| weight / weights.iter().sum::<f64>())),
            Ok(())
        );

        let [soft, hard, by_hand] = [soft, hard, by_hand]
            .map(|y| floats(logits.grad(&y.narrow(1, 0, 1).sum().backward()).unwrap()));
        assert_close(&soft, &by_hand, 1e-5, tested.backend);
        assert_close(&hard, &by_hand, 1e-5, tested.backend);
    }
    assert_refused(
        Tensor::<1>::ones([2], &Device::flex()).try_random_gumbel_softmax(0.0, KEY),
        &["`temperature`"],
    );
}
