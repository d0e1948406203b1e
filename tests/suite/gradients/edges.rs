//! Gradients where values saturate, far in a tail, and of nothing.

use super::{KEY, assert_estimates};
use crate::support::{assert_close, devices, floats};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;

const LEN: usize = 1 << 15;

fn tracked(value: f64, len: usize, device: &Device) -> Tensor<1> {
    Tensor::full([len], value, device).require_grad()
}

/// The derivative of the digamma function.
fn trigamma(x: f64) -> f64 {
    (0..1000).map(|n| (x + f64::from(n)).powi(-2)).sum::<f64>() + 1.0 / (x + 999.5)
}

#[test]
fn gradients_of_logarithms_are_unbiased_where_values_saturate() {
    for tested in devices() {
        let (device, backend) = (&tested.device.clone().autodiff(), tested.backend);
        for shape in [0.5, 0.02] {
            let [alpha, beta] = [shape; 2].map(|shape| tracked(shape, LEN, device));
            let x = alpha.random_like_with(&Beta::per_element(alpha.clone(), beta.clone()), KEY);
            let gradients = (-x + 1.0).log().sum().backward();
            let [in_alpha, in_beta] = [alpha, beta].map(|p| floats(p.grad(&gradients).unwrap()));
            assert_estimates(&in_alpha, -trigamma(2.0 * shape), (backend, shape));
            assert_estimates(&in_beta, trigamma(shape) - trigamma(2.0 * shape), (backend, shape));
        }
        for shape in [0.08, 0.01] {
            let alpha = Tensor::<2>::full([LEN / 4, 4], shape, device).require_grad();
            let x = alpha.random_like_with(&Dirichlet::new(alpha.clone()), KEY);
            let slopes = floats(alpha.grad(&x.log().mean_dim(1).sum().backward()).unwrap());
            let first: Vec<_> = slopes.into_iter().step_by(4).collect();
            assert_estimates(
                &first,
                trigamma(shape) / 4.0 - trigamma(4.0 * shape),
                (backend, shape),
            );
        }
        let shape = tracked(1e-3, LEN, device);
        let x = shape.random_like_with(&Gamma::per_element(shape.clone(), shape.ones_like()), KEY);
        let slopes = floats(shape.grad(&x.log().sum().backward()).unwrap());
        assert_estimates(&slopes, trigamma(1e-3), backend);
    }
}

#[test]
fn gradients_of_logarithms_are_finite_in_half_precision() {
    for dtype in [DType::F16, DType::BF16] {
        let device = &Device::flex().autodiff();
        let (p, options) = (tracked(0.02, 4, device), (device, dtype));
        let shares = [
            Tensor::<2>::random_with(
                [999, 4],
                &Beta::per_element(p.clone(), p.clone()),
                KEY,
                options,
            ),
            Tensor::random_with([999, 4], &Dirichlet::new(p.clone()), KEY, options),
            Tensor::random_with([999, 4], &Exponential::per_element(p.clone() * 1e7), KEY, options),
            p.clone().cast(dtype).expand([999, 4]).random_gumbel_softmax(0.02, KEY),
        ];
        for (number, x) in shares.into_iter().enumerate() {
            let loss = (x.clone().log() + (-x + 1.0).log()).cast(DType::F32).mean();
            let all = [floats(p.grad(&loss.clone().backward()).unwrap()), floats(loss)].concat();
            assert!(all.iter().all(|x| x.is_finite()), "{dtype:?} {number} {all:?}");
        }
    }
}

#[test]
fn a_truncated_normal_has_its_gradients_far_in_a_tail() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        // At a bound of 1, every value rounds to the same number.
        for bound in [0.0, 1.0] {
            let parameters =
                [bound + 0.5, 1e-5, -1.0, bound].map(|value| tracked(value, LEN, device));
            let [mean, std, low, high] = parameters.clone();
            let x = mean
                .clone()
                .random_like_with(&TruncatedNormal::per_element(mean, std, low, high), KEY);
            let gradients = x.sum().backward();
            for (parameter, slope) in parameters.iter().zip([4e-10, -4e-5, 0.0, 1.0]) {
                let slopes = floats(parameter.grad(&gradients).unwrap());
                let unit = if slope == 0.0 { 1.0 } else { slope };
                let ratios: Vec<_> = slopes.iter().map(|x| x / unit).collect();
                assert_estimates(&ratios, slope / unit, (tested.backend, bound, slope));
            }
        }
    }
}

#[test]
fn an_invalid_parameter_spoils_no_other_gradient() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let [valid, mixed] = [[2.0, 2.0, 2.0], [2.0, -1.0, f32::NAN]].map(|shapes| {
            let shape = Tensor::<1>::from_floats(shapes, device).require_grad();
            let x =
                shape.random_like_with(&Beta::per_element(shape.clone(), shape.ones_like()), KEY);
            floats(shape.grad(&x.narrow(0, 0, 1).sum().backward()).unwrap())
        });
        assert!(valid[0] > 0.0);
        assert_close(&mixed, &valid, 0.0, tested.backend);
    }
}

#[test]
fn an_empty_draw_has_a_gradient_of_0() {
    let device = &Device::flex().autodiff();
    let p = tracked(1.0, 1, device);
    let x =
        Tensor::<2>::random_with([3, 0], &Gamma::per_element(p.clone(), p.clone()), KEY, device);
    assert_eq!(floats(p.grad(&x.sum().backward()).unwrap()), [0.0]);
}
