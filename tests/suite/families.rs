//! What every formula gives its distribution: numbers and tensors in any mix, and slopes.

use crate::{
    laws::{assert_counts, scalar},
    support::{assert_close, assert_refused, devices, floats, kumaraswamy::Kumaraswamy, stats},
};
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_rng::{custom::Custom, distributions::Argument, prelude::*};
use statrs::distribution::{self as exact, DiscreteCDF};
use std::f64::consts::PI;

const KEY: Key = Key::new(11);
const LEN: usize = 96;

type Draw = fn(Vec<Argument>, (&Device, DType)) -> Tensor<1>;

/// What a family's slopes hold fixed.
#[derive(Clone, Copy)]
enum Fixed {
    Noise,
    /// That of this density on this interval. `implicit.rs` checks gamma and beta more widely.
    Quantile(fn(f64, &[f64]) -> f64, fn(&[f64]) -> [f64; 2]),
    /// It has no slopes.
    Nothing,
}

macro_rules! families {
    ($($make:expr, [$($name:ident = $value:expr),+], $fixed:expr;)*) => {
        vec![$((stringify!($make), vec![$($value),+], $fixed, (|given: Vec<Argument>, options: (&Device, DType)| {
            let [$($name),+] = given.try_into().unwrap();
            Tensor::<1>::random_with([LEN], &$make($($name),+), KEY, options)
        }) as Draw)),*]
    };
}

fn families() -> Vec<(&'static str, Vec<f64>, Fixed, Draw)> {
    use Fixed::*;
    fn own(a: Argument, b: Argument) -> Custom<Kumaraswamy> {
        Custom::per_element([a, b])
    }
    let wald = Quantile(
        |x, p| (-p[1] * (x - p[0]).powi(2) / (2.0 * p[0] * p[0] * x)).exp() / x.powf(1.5),
        |p| [p[1].min(p[0]) / 200.0, p[0] * (2.0 + 100.0 * p[0] / p[1])],
    );
    // Each angle is taken within half a turn of `loc`.
    let von_mises =
        Quantile(|x, p| (p[1] * ((x - p[0]).cos() - 1.0)).exp(), |p| [p[0] - PI, p[0] + PI]);
    let truncated = Quantile(|x, p| (-((x - p[0]) / p[1]).powi(2) / 2.0).exp(), |p| [p[2], p[3]]);
    let beta = Quantile(|x, p| x.powf(p[0] - 1.0) * (1.0 - x).powf(p[1] - 1.0), |_| [0.0, 1.0]);
    let gamma = Quantile(|x, p| x.powf(p[0] - 1.0) * (-x / p[1]).exp(), |_| [0.0, 99.0]);
    let chi_squared = Quantile(|x, p| x.powf(p[0] / 2.0 - 1.0) * (-x / 2.0).exp(), |_| [0.0, 99.0]);
    families! {
        Beta::per_element, [alpha = 4.0, beta = 5.0], beta;
        Cauchy::per_element, [loc = 0.5, scale = 2.0], Noise;
        ChiSquared::per_element, [df = 9.0], chi_squared;
        Exponential::per_element, [rate = 3.0], Noise;
        Gamma::per_element, [shape = 4.5, scale = 2.0], gamma;
        Gumbel::per_element, [loc = 0.5, scale = 2.0], Noise;
        Laplace::per_element, [loc = 0.5, scale = 2.0], Noise;
        Logistic::per_element, [loc = 0.5, scale = 2.0], Noise;
        LogNormal::per_element, [mean = 0.5, std = 0.75], Noise;
        Normal::per_element, [mean = 0.5, std = 2.0], Noise;
        Pareto::per_element, [shape = 3.0, scale = 2.0], Noise;
        Rayleigh::per_element, [scale = 2.0], Noise;
        StudentT::per_element, [df = 4.0], Noise;
        TanhNormal::per_element, [mean = 0.5, std = 0.75], Noise;
        Triangular::per_element, [low = -1.0, mode = 0.5, high = 4.0], Noise;
        TruncatedNormal::per_element, [mean = 0.5, std = 2.0, low = -1.0, high = 4.0], truncated;
        TruncatedNormal::per_element, [mean = 0.5, std = 2.0, low = -9.0, high = -4.0], truncated;
        Uniform::per_element, [low = 0.5, high = 2.0], Noise;
        VonMises::per_element, [loc = 2.5, kappa = 0.25], von_mises;
        VonMises::per_element, [loc = -1.0, kappa = 3.0], von_mises;
        VonMises::per_element, [loc = 0.5, kappa = 400.0], von_mises;
        Wald::per_element, [mean = 2.0, shape = 3.0], wald;
        Wald::per_element, [mean = 0.5, shape = 300.0], wald;
        Weibull::per_element, [shape = 1.5, scale = 2.0], Noise;
        own, [a = 2.0, b = 3.0], Noise;
        Bernoulli::per_element, [p = 0.25], Nothing;
        Geometric::per_element, [p = 0.0078125], Nothing;
        NegativeBinomial::per_element, [n = 4.0, p = 0.25], Nothing;
    }
}

/// The numbers, with a tensor in each place that `mask` has.
fn mixed(at: &[f64], mask: usize, tensor: impl Fn(f64) -> Tensor<1>) -> Vec<Argument> {
    let given = |(place, &x)| if mask >> place & 1 == 1usize { tensor(x).into() } else { x.into() };
    at.iter().enumerate().map(given).collect()
}

#[test]
fn any_mix_of_numbers_and_tensors_gives_the_same_values() {
    let flex = &Device::flex();
    for (name, at, _, draw) in families() {
        let values = |mask, device: &Device| {
            floats(draw(mixed(&at, mask, |x| scalar(x, device)), (device, DType::F32)))
        };
        let (expected, all) = (values(1, flex), (1 << at.len()) - 1);
        // With numbers alone, a truncated normal takes fewer words.
        for mask in usize::from(name.starts_with("Truncated"))..=all {
            assert_eq!(values(mask, flex), expected, "{name} {mask}");
        }
        for tested in devices() {
            let tolerance = if tested.is_exact() { 0.0 } else { 1e-3 };
            let last = 1 << (at.len() - 1);
            assert_close(
                &values(last, &tested.device),
                &expected,
                tolerance,
                (tested.backend, name),
            );
        }
    }
}

#[test]
fn a_nan_spoils_its_own_element_in_a_tensor_and_is_refused_as_a_number() {
    let device = &Device::flex();
    for (name, at, _, draw) in families() {
        for place in 0..at.len() {
            let holed = |x| Tensor::<1>::full([LEN], x, device).slice_fill(1..2, f32::NAN);
            let values = floats(draw(mixed(&at, 1 << place, holed), (device, DType::F32)));
            assert!(values.iter().map(|x| x.is_nan()).eq((0..LEN).map(|at| at == 1)), "{name}");
        }
    }
    let mut rng = Generator::new(0);
    let negative = Normal::per_element(scalar(0.0, device), -1.0);
    assert_refused(
        Tensor::<1>::try_random_with([2], &negative, &mut rng, device),
        &["`std`", "-1"],
    );
    assert_eq!(rng.offset(), 0);
    let unordered = Triangular::per_element(0.0, Tensor::<1>::from_floats([1.0, 3.0], device), 2.0);
    let values = floats(Tensor::<1>::random_with([2], &unordered, KEY, device));
    assert!(values[0] < 2.0 && values[1].is_nan());
}

#[test]
fn bounds_that_round_together_give_that_value_and_a_far_angle_is_wrapped_or_marked() {
    let device = &Device::flex();
    let narrow = Triangular::new(1e8, 1e8 + 1.0, 1e8 + 2.0).unwrap();
    assert_eq!(floats(Tensor::<1>::random_with([4], &narrow, KEY, device)), [1e8; 4]);
    let locs = Tensor::<1>::from_floats([1.0 - 40.0 * PI, 1e12], device);
    let angles = floats(locs.random_like_with(&VonMises::per_element(locs.clone(), 1e9), KEY));
    assert!((angles[0] - 1.0).abs() < 1e-3 && angles[1].is_nan(), "{angles:?}");
}

/// By Simpson's rule.
fn integral(f: impl Fn(f64) -> f64, from: f64, to: f64) -> f64 {
    const STEPS: usize = 6000;
    let step = (to - from) / STEPS as f64;
    let weight = |k| if k % STEPS == 0 { 1.0 } else { 2.0 + 2.0 * (k % 2) as f64 };
    (0..=STEPS).map(|k| weight(k) * f(from + k as f64 * step)).sum::<f64>() * step / 3.0
}

/// The slope of each of `values` in one parameter, by a central difference in f64.
fn exact_slopes(at: &[f64], place: usize, fixed: Fixed, draw: Draw, values: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-5;
    let [below, above] = [-STEP, STEP].map(|by| {
        let mut moved = at.to_vec();
        moved[place] += by;
        moved
    });
    let Fixed::Quantile(density, range) = fixed else {
        let [below, above] = [below, above].map(|at| {
            floats(draw(at.into_iter().map(Into::into).collect(), (&Device::flex(), DType::F64)))
        });
        return below
            .iter()
            .zip(above)
            .map(|(below, above)| (above - below) / (2.0 * STEP))
            .collect();
    };
    let mass = |p: &[f64], to: f64| integral(|x| density(x, p), range(p)[0], to);
    let [total, total_below, total_above] = [at, &below, &above].map(|p| mass(p, range(p)[1]));
    let slope = |&x: &f64| {
        let [low, high] = range(at);
        let x = low + (x - low).rem_euclid(high - low);
        let rise = mass(&above, x) / total_above - mass(&below, x) / total_below;
        -rise / (2.0 * STEP) / (density(x, at) / total)
    };
    values.iter().map(slope).collect()
}

#[test]
fn each_slope_is_that_of_a_finite_difference() {
    let device = &Device::flex().autodiff();
    for (name, at, fixed, draw) in families() {
        for place in 0..at.len() {
            let given = Tensor::<1>::full([LEN], at[place], (device, DType::F64)).require_grad();
            let drawn = draw(mixed(&at, 1 << place, |_| given.clone()), (device, DType::F64));
            if matches!(fixed, Fixed::Nothing) {
                assert!(!drawn.is_tracked(), "{name}");
                continue;
            }
            let slopes = floats(given.grad(&drawn.clone().sum().backward()).unwrap());
            let expected = exact_slopes(&at, place, fixed, draw, &floats(drawn));
            let typical = expected.iter().map(|x| x.abs()).sum::<f64>() / LEN as f64;
            assert_close(&slopes, &expected, 1e-3 * typical, (name, &at, place));
        }
    }
}

#[test]
fn every_device_gives_the_slopes_of_flex() {
    for (name, at, _, draw) in families().into_iter().filter(|it| !matches!(it.2, Fixed::Nothing)) {
        let slopes = |device: &Device| {
            let (device, last) = (&device.clone().autodiff(), at.len() - 1);
            let given = Tensor::<1>::full([LEN], at[last], device).require_grad();
            let drawn = draw(mixed(&at, 1 << last, |_| given.clone()), (device, DType::F32));
            floats(given.grad(&drawn.sum().backward()).unwrap())
        };
        let expected = slopes(&Device::flex());
        let largest = expected.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
        for tested in devices() {
            assert_close(
                &slopes(&tested.device),
                &expected,
                1e-3 * largest,
                (tested.backend, name),
            );
        }
    }
}

#[test]
fn counts_with_tensor_parameters_fit_and_mark_what_the_dtype_cannot_hold() {
    let device = &Device::flex();
    for p in [0.75, 0.03125, 2f64.powi(-18)] {
        let cdf = |count| exact::Geometric::new(p).unwrap().cdf(count);
        assert_counts(&Geometric::per_element(scalar(p, device)), device, cdf, p);
    }
    let trials = Tensor::<1, Int>::from_ints([40], device);
    let cdf = |count| exact::Binomial::new(0.25, 40).unwrap().cdf(count);
    assert_counts(&Binomial::per_element(trials, 0.25), device, cdf, "int trials");

    let chances = Tensor::<1>::from_floats([1.0, 1e-17, 0.0], device);
    let ints = Tensor::<1, Int>::zeros([3], (device, DType::I32));
    let waits = ints.random_like_with(&Geometric::per_element(chances.clone()), KEY);
    assert_eq!(floats(waits), [1.0, -1.0, -1.0]);
    let failures = ints.random_like_with(&NegativeBinomial::per_element(9, chances.clone()), KEY);
    assert_eq!(floats(failures), [0.0, -1.0, -1.0]);
    assert_refused(ints.try_random_like_with(&Binomial::per_element(2.5, chances), KEY), &["`n`"]);
}

#[test]
fn integers_between_tensors_are_flat_and_over_a_wide_span_those_between_numbers() {
    for tested in devices() {
        for dtype in tested.having(&[DType::I32, DType::I64]) {
            let options = (&tested.device, dtype);
            let highs = [7, i64::from(i32::MAX), -9, -10];
            let column =
                Tensor::<2, Int>::from_data(TensorData::new(highs.to_vec(), [4, 1]), options);
            let drawn = |law| floats(Tensor::<2, Int>::random_with([4, 999], &law, KEY, options));
            let values = drawn(UniformInt::per_element(-9, column));
            for (row, values) in values.chunks(999).enumerate().skip(1) {
                let expected = UniformInt::new(-9, highs[row].into()).map(drawn);
                let expected =
                    expected.map_or(vec![-1.0; 999], |all| all[row * 999..][..999].to_vec());
                assert_eq!(values, expected, "{tested:?} {dtype:?} {row}");
            }
            assert_eq!(stats::flat(values[..999].iter().map(|x| (x + 9.0) as usize), 16), Ok(()));
        }
    }
    let device = &Device::flex();
    let wide = Tensor::<1, Int>::from_data([1i64 << 32, (1 << 32) + 1], (device, DType::I64));
    let values = floats(wide.random_like_with(&UniformInt::per_element(0, wide.clone()), KEY));
    assert!(values[0] >= 0.0 && values[1] == -1.0);
    let narrow = Tensor::<1, Int>::zeros([2], (device, DType::I32));
    for (high, cause) in
        [(wide.into(), "I64"), (scalar(3.0, device).into(), "F32"), (2.5.into(), "whole")]
    {
        let law = UniformInt::per_element(0, Argument::clone(&high));
        assert_refused(narrow.try_random_like_with(&law, KEY), &["`high`", cause]);
    }
}
