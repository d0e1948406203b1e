//! Implicit gradients, value by value, against the series of the incomplete gamma and beta functions in f64.

use super::KEY;
use crate::support::{devices, floats};
use burn::tensor::{DType, Device, Tensor, TensorData};
use burn_rng::prelude::*;
use statrs::function::gamma::digamma;

const SHAPES: [f64; 9] = [0.01, 0.05, 0.3, 1.0, 2.5, 10.0, 80.0, 400.0, 1000.0];
const DRAWS: usize = 100;

/// The sum over `n` of `score(n)` times the product of `ratio(0)` to `ratio(n - 1)`.
fn series(ratio: impl Fn(f64) -> f64, score: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term, mut n) = (0.0, 1.0, 0.0);
    while term > 1e-18 {
        (sum, term, n) = (sum + term * score(n), term * ratio(n), n + 1.0);
    }
    sum
}

fn gamma_slope(shape: f64, x: f64) -> f64 {
    -x / shape * series(|n| x / (shape + n + 1.0), |n| x.ln() - digamma(shape + n + 1.0))
}

/// In `a`, where `y` is `1 - x`. The series runs in the smaller of the two.
fn beta_slope(a: f64, b: f64, x: f64, y: f64) -> f64 {
    // Only the smaller one has all its digits.
    let ln_x = if x < y { x.ln() } else { (-y).ln_1p() };
    let rising = |n: f64| ln_x + digamma(a + b + n);
    match x < y {
        true => {
            -x * y / a
                * series(|n| x * (a + b + n) / (a + n + 1.0), |n| rising(n) - digamma(a + n + 1.0))
        }
        false => {
            x * y / b * series(|n| y * (a + b + n) / (b + n + 1.0), |n| rising(n) - digamma(a))
        }
    }
}

fn column(values: impl Iterator<Item = f64>, device: &Device) -> Tensor<1> {
    let values: Vec<_> = values.flat_map(|value| [value; DRAWS]).collect();
    Tensor::from_data(TensorData::from(values.as_slice()), (device, DType::F32)).require_grad()
}

/// Values that have all but underflowed have no slope to speak of.
#[track_caller]
fn assert_slope(
    actual: f64,
    expected: impl Fn() -> f64,
    least_value: f64,
    what: impl std::fmt::Debug,
) {
    let (expected, allowed) =
        if least_value > 1e-30 { (expected(), 1e-3 * expected().abs()) } else { (0.0, 1e-24) };
    assert!((actual - expected).abs() <= allowed, "{what:?}: {actual:e} is not {expected:e}");
}

#[test]
fn gamma_slopes_are_within_a_thousandth() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let shape = column(SHAPES.into_iter().chain([1e-6, 1999.0, 2001.0, 1e5]), device);
        let x = shape.random_like_with(
            &Gamma::per_element(shape.clone(), Tensor::<1>::full([1], 2.0, device)),
            KEY,
        );
        let slopes = floats(shape.grad(&x.clone().sum().backward()).unwrap());
        for ((slope, shape), x) in slopes.into_iter().zip(floats(shape)).zip(floats(x)) {
            assert_slope(
                slope,
                || 2.0 * gamma_slope(shape, x / 2.0),
                x,
                (tested.backend, shape, x),
            );
        }
    }
}

fn pairs() -> impl Iterator<Item = [f64; 2]> {
    SHAPES.into_iter().flat_map(|a| SHAPES.map(|b| [a, b])).chain([[3000.0, 9000.0]])
}

#[test]
fn beta_slopes_are_within_a_thousandth() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let shapes = [0, 1].map(|side| column(pairs().map(|pair| pair[side]), device));
        let x = shapes[0]
            .random_like_with(&Beta::per_element(shapes[0].clone(), shapes[1].clone()), KEY);
        let gradients = x.clone().sum().backward();
        let [in_a, in_b] = shapes.each_ref().map(|shape| floats(shape.grad(&gradients).unwrap()));
        let [a, b] = shapes.map(floats);
        for (at, x) in floats(x).into_iter().enumerate() {
            let (a, b, y) = (a[at], b[at], 1.0 - x);
            if x == f64::from(1f32.next_down()) {
                // It stands for all values nearer to 1. `edges.rs` checks the mean of such slopes.
                assert!(in_a[at].abs().max(in_b[at].abs()) < 1e-3, "{a} {b}");
                continue;
            }
            assert_slope(
                in_a[at],
                || beta_slope(a, b, x, y),
                x.min(y),
                (tested.backend, "a", a, b, x),
            );
            assert_slope(
                in_b[at],
                || -beta_slope(b, a, y, x),
                x.min(y),
                (tested.backend, "b", a, b, x),
            );
        }
    }
}

#[test]
fn dirichlet_slopes_are_within_a_thousandth() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let columns = [0, 1, 1].map(|side| column(pairs().map(|pair| pair[side]), device));
        let alpha = Tensor::stack::<2>(columns.to_vec(), 1).detach().require_grad();
        let x = alpha.random_like_with(&Dirichlet::new(alpha.clone()), KEY);
        let slopes = floats(alpha.grad(&x.clone().narrow(1, 0, 1).sum().backward()).unwrap());
        for ((slopes, a), x) in
            slopes.chunks(3).zip(floats(alpha).chunks(3)).zip(floats(x).chunks(3))
        {
            let (least, what) = (x[0].min(x[1]), (tested.backend, a, x));
            let own = || beta_slope(a[0], a[1] + a[2], x[0], x[1] + x[2]);
            assert_slope(slopes[0], own, x[0].min(x[1] + x[2]), what);
            // The others make room in proportion to their sizes.
            let other = || -beta_slope(a[1], a[0] + a[2], x[1], x[0] + x[2]) * x[0] / (x[0] + x[2]);
            assert_slope(slopes[1], other, least.min(x[0] * x[1]), what);
        }
    }
}

/// With a second shape of 1, a value is `u^(1 / a)`.
#[test]
fn f64_slopes_hold_far_below_the_range_of_f32() {
    let device = &Device::flex().autodiff();
    let a = Tensor::<1>::full([DRAWS], 0.02, (device, DType::F64)).require_grad();
    let x = a.random_like_with(&Beta::per_element(a.clone(), Tensor::<1>::ones([1], device)), KEY);
    let slopes = floats(a.grad(&x.clone().log().sum().backward()).unwrap());
    assert!(floats(x.clone().min())[0] < 1e-60);
    for (slope, x) in slopes.into_iter().zip(floats(x)) {
        assert_slope(slope, || -x.ln() / 0.02, 1.0, x);
    }
}
