//! Each element-wise law against `statrs`, over grids that cross every switch of method.
//!
//! `contract.rs` ties scalar parameters on other devices to the host, so their grids run on Flex.

use crate::support::{assert_close, devices, floats, oracle, running_sums, stats};
use burn::tensor::{DType, Device, Float, Int, Tensor};
use burn_rng::{Distribution, prelude::*};
use statrs::{
    distribution::{self as exact, ContinuousCDF, Discrete, DiscreteCDF},
    function::{beta::beta, gamma::gamma},
};
use std::fmt::Debug;

const LEN: usize = 1 << 18;

fn draw(law: &impl Distribution<Float>, device: &Device, dtype: DType) -> Vec<f64> {
    floats(Tensor::<1>::random_with([LEN], law, Key::new(1), (device, dtype)))
}

#[track_caller]
pub fn assert_continuous(
    law: burn_rng::Result<impl Distribution<Float> + Debug>,
    cdf: impl Fn(f64) -> f64,
) {
    let law = law.unwrap();
    for dtype in [DType::F32, DType::F64] {
        assert_eq!(
            stats::fits_continuous(&draw(&law, &Device::flex(), dtype), &cdf),
            Ok(()),
            "{law:?} {dtype:?}"
        );
    }
}

#[track_caller]
pub fn assert_counts(
    law: &impl Distribution<Float>,
    device: &Device,
    cdf: impl Fn(u64) -> f64,
    what: impl Debug,
) {
    let dtype = if device.supports_dtype(DType::F64) { DType::F64 } else { DType::F32 };
    assert_eq!(
        stats::fits_counts(&draw(law, device, dtype), cdf),
        Ok(()),
        "{what:?} on {device:?}"
    );
}

pub fn scalar(value: f64, device: &Device) -> Tensor<1> {
    Tensor::from_data([value], (device, DType::F32))
}

#[test]
fn the_harness_catches_samplers_that_are_slightly_wrong() {
    let (device, standard) = (Device::flex(), exact::Normal::standard());
    let wide = draw(&Normal::new(0.0, 1.02).unwrap(), &device, DType::F32);
    assert!(stats::fits_continuous(&wide, |x| standard.cdf(x)).is_err());
    let tailless = draw(&TruncatedNormal::new(0.0, 1.0, -3.5, 3.5).unwrap(), &device, DType::F32);
    assert!(stats::fits_continuous(&tailless, |x| standard.cdf(x)).is_err());
    let rounded: Vec<_> = draw(&Normal::new(200.0, 200f64.sqrt()).unwrap(), &device, DType::F32)
        .iter()
        .map(|x| x.round())
        .collect();
    assert!(stats::fits_counts(&rounded, |k| exact::Poisson::new(200.0).unwrap().cdf(k)).is_err());
}

#[test]
fn closed_forms_fit() {
    for (loc, scale) in [(0.0, 1.0), (-30.0, 0.25)] {
        assert_continuous(Exponential::new(scale), |x| exact::Exp::new(scale).unwrap().cdf(x));
        assert_continuous(Laplace::new(loc, scale), |x| {
            exact::Laplace::new(loc, scale).unwrap().cdf(x)
        });
        assert_continuous(Gumbel::new(loc, scale), |x| {
            exact::Gumbel::new(loc, scale).unwrap().cdf(x)
        });
        assert_continuous(Cauchy::new(loc, scale), |x| {
            exact::Cauchy::new(loc, scale).unwrap().cdf(x)
        });
        assert_continuous(LogNormal::new(loc, scale), |x| {
            exact::LogNormal::new(loc, scale).unwrap().cdf(x)
        });
    }
    for df in [0.3, 1.0, 2.0, 30.0, 1e5] {
        assert_continuous(StudentT::new(df), |x| {
            exact::StudentsT::new(0.0, 1.0, df).unwrap().cdf(x)
        });
    }
    let far = draw(&LogNormal::new(300.0, 40.0).unwrap(), &Device::flex(), DType::F64);
    let logs: Vec<_> = far.iter().map(|x| x.ln()).collect();
    assert_close(
        &logs,
        &draw(&Normal::new(300.0, 40.0).unwrap(), &Device::flex(), DType::F64),
        1e-12,
        "f64's whole range",
    );
}

#[test]
fn truncated_normals_fit_under_each_proposal() {
    let tail = |x: f64| exact::Normal::standard().sf(x);
    let infinity = f64::INFINITY;
    for [low, high] in [
        [-2.0, 2.0],
        [0.0, 2.0],
        [-0.1, 1.89],
        [-1e-3, 1e-3],
        [0.5, 1.5],
        [0.5, 1.51],
        [0.01, infinity],
        [5.5, 1e6],
        [30.0, 30.1],
        [-infinity, infinity],
    ] {
        let cdf = |x: f64| (tail(low) - tail(x)) / (tail(low) - tail(high));
        assert_continuous(TruncatedNormal::new(0.0, 1.0, low, high), cdf);
        assert_continuous(TruncatedNormal::new(1.0, 2.0, 1.0 - 2.0 * high, 1.0 - 2.0 * low), |x| {
            1.0 - cdf((1.0 - x) / 2.0)
        });
    }
}

#[test]
fn truncated_normals_hold_in_bf16_and_far_out() {
    for tested in devices() {
        for dtype in tested.having(&[DType::BF16]) {
            let law = TruncatedNormal::new(0.0, 0.02, -2.0, 2.0).unwrap();
            let values = floats(Tensor::<1>::random_with(
                [1_000_000],
                &law,
                Key::new(2),
                (&tested.device, dtype),
            ));
            assert!(values.iter().all(|x| x.abs() < 0.14));
            assert_close(&[stats::variance(&values).sqrt()], &[0.02], 2e-4, tested.backend);
            let cut =
                draw(&TruncatedNormal::new(0.0, 1.0, -0.3, 0.7).unwrap(), &tested.device, dtype);
            assert!(cut.iter().all(|x| (-0.3..=0.7).contains(x)));
        }
        stats::assert_mean(
            &draw(&TruncatedNormal::new(0.0, 1.0, 5.5, 1e6).unwrap(), &tested.device, DType::F32),
            5.6714,
            tested.backend,
        );
    }
}

#[test]
fn gamma_and_beta_fit() {
    // statrs rounds the gamma CDF to 0 below 1e-15, which matters for smaller shapes.
    for shape in [0.4, 0.999, 1.0, 2.5, 50.0, 1e6] {
        assert_continuous(Gamma::new(shape, 2.0), |x| {
            exact::Gamma::new(shape, 0.5).unwrap().cdf(x)
        });
    }
    for (alpha, beta) in [(0.5, 0.9), (1.0, 1.0), (0.3, 40.0), (2.0, 5.0), (3e3, 1e3)] {
        assert_continuous(Beta::new(alpha, beta), |x| {
            exact::Beta::new(alpha, beta).unwrap().cdf(x)
        });
    }
}

#[test]
fn tiny_shapes_keep_their_law() {
    for tested in devices() {
        let values = draw(&Beta::new(0.001, 0.001).unwrap(), &tested.device, DType::F32);
        assert!(values.iter().all(|x| (0.0..=1.0).contains(x)));
        stats::assert_mean(
            &values.iter().map(|&x| f64::from(x > 0.1 && x < 0.9)).collect::<Vec<_>>(),
            0.00219,
            tested.backend,
        );
        stats::assert_mean(&values, 0.5, tested.backend);

        for scale in [1.0, 1e10, 1e30] {
            let values = draw(&Gamma::new(0.01, scale).unwrap(), &tested.device, DType::F32);
            assert!(values.iter().all(|&x| x > 0.0));
            for edge in [2e-38, 1e-30, 1e-10] {
                let below: Vec<_> = values.iter().map(|&x| f64::from(x < edge)).collect();
                let chance = (edge / scale).powf(0.01) / gamma(1.01);
                stats::assert_mean(&below, chance, (tested.backend, scale, edge));
            }
        }
    }
}

#[test]
fn students_t_keeps_its_tail_up_to_where_it_saturates() {
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            let (df, greatest) =
                (0.005, if dtype == DType::F64 { f64::MAX } else { f32::MAX.into() });
            let values = draw(&StudentT::new(df).unwrap(), &tested.device, dtype);
            for edge in [1e30, greatest / 100.0, greatest] {
                let beyond: Vec<_> = values.iter().map(|x| f64::from(x.abs() >= edge)).collect();
                // The leading term of both tails, which is exact this far out.
                let chance = df.powf(df / 2.0) / edge.powf(df) / (df / 2.0 * beta(df / 2.0, 0.5));
                stats::assert_mean(&beyond, chance, (tested.backend, dtype, edge));
            }
        }
    }
}

#[test]
fn poisson_counts_fit_with_one_rate_and_with_a_rate_each() {
    for rate in [0.01, 1.0, 9.9, 10.0, 10.1, 50.0, 7e4, 9e4, 1e6, 1e7] {
        let cdf = |k| exact::Poisson::new(rate).unwrap().cdf(k);
        assert_counts(&Poisson::new(rate).unwrap(), &Device::flex(), cdf, rate);
        for tested in devices() {
            assert_counts(
                &Poisson::per_element(scalar(rate, &tested.device)),
                &tested.device,
                cdf,
                rate,
            );
        }
    }
    for rate in [0.0, 1e-8] {
        assert_eq!(draw(&Poisson::new(rate).unwrap(), &Device::flex(), DType::F32), [0.0; LEN]);
        assert_eq!(
            draw(&Poisson::per_element(scalar(rate, &Device::flex())), &Device::flex(), DType::F32),
            [0.0; LEN]
        );
    }
}

#[test]
fn counts_of_a_large_variance_fit_in_their_high_and_low_digits() {
    // The skew is below what so many draws can show.
    let bell = |mean: f64, variance: f64| {
        move |count| exact::Normal::new(mean, variance.sqrt()).unwrap().cdf(count as f64 + 0.5)
    };
    for tested in devices() {
        let device = &tested.device;
        macro_rules! fits {
            ($($dtype:ident: $law:expr => $cdf:expr;)+) => {$(
                for dtype in tested.having(&[DType::$dtype]) {
                    let counts = floats(Tensor::<1, Int>::random_with([LEN], &$law(device), Key::new(1), (device, dtype)));
                    let what = (tested.backend, stringify!($law));
                    assert_eq!(stats::fits_counts(&counts, $cdf), Ok(()), "{what:?}");
                    let on_host = Tensor::<1, Int>::random_with([LEN], &$law(&Device::flex()), Key::new(1), (&Device::flex(), dtype));
                    let on_host = floats(on_host);
                    let differing = counts.iter().zip(&on_host).filter(|(own, host)| own != host).count();
                    assert!(differing <= if tested.is_exact() { 0 } else { LEN / 100 }, "{what:?} {differing}");
                    let digits = counts.iter().map(|&count| count as usize % 256);
                    assert_eq!(stats::flat(digits, 256), Ok(()), "{what:?}");
                }
            )+};
        }
        fits! {
            I32: |_| Poisson::new(1.1e7).unwrap() => bell(1.1e7, 1.1e7);
            I32: |_| Poisson::new(2e9).unwrap() => bell(2e9, 2e9);
            I64: |_| Poisson::new(1e15).unwrap() => bell(1e15, 1e15);
            I32: |_| Binomial::new(1 << 30, 0.75).unwrap() => bell(805_306_368.0, 201_326_592.0);
            I64: |_| Binomial::new(1 << 50, 0.5).unwrap() => bell(2f64.powi(49), 2f64.powi(48));
            I64: |_| Geometric::new(1e-13).unwrap() => |count| -(-1e-13 * count as f64).exp_m1();
            I32: |device| Poisson::per_element(scalar(1.5e7, device)) => bell(1.5e7, 1.5e7);
            I32: |device| Binomial::per_element(scalar(6e7, device), scalar(0.25, device)) => bell(1.5e7, 1.125e7);
        }
        let rates = Poisson::per_element(Tensor::<1>::from_floats([1e9, 3e9], device));
        let counts =
            floats(Tensor::<1, Int>::random_with([2], &rates, Key::new(1), (device, DType::I32)));
        assert_close(&counts, &[1e9, -1.0], 2e5, tested.backend);
    }
    let rare = Binomial::new(1 << 40, 2f64.powi(-38)).unwrap();
    assert_counts(
        &rare,
        &Device::flex(),
        |k| exact::Poisson::new(4.0).unwrap().cdf(k),
        "2^40 trials",
    );
}

#[test]
fn a_tiny_mean_in_a_tensor_gets_its_share_of_the_words() {
    for tested in devices() {
        let device = &tested.device;
        for mean in [1e-8, 1e-7, 1e-6, 1e-4] {
            let poisson = Poisson::per_element(scalar(mean, device));
            let binomial =
                Binomial::per_element(scalar(100.0, device), scalar(mean / 100.0, device));
            let share = (-f64::exp_m1(-mean) * 2f64.powi(32)) as u32;
            for (from_top, count) in [(share - 3, 1.0), (share + 3, 0.0)] {
                let key = oracle::key_for([!from_top, 0, 0, 0]);
                let counts = [
                    Tensor::<1>::random_with([1], &poisson, key, device),
                    Tensor::random_with([1], &binomial, key, device),
                ];
                assert_eq!(counts.map(floats), [[count]; 2], "{:?} {mean}", tested.backend);
            }
        }
    }
}

#[test]
fn binomial_counts_fit_with_scalars_and_with_tensors() {
    for (n, p) in [
        (1, 0.9),
        (19, 0.5),
        (21, 0.5),
        (100, 0.099),
        (100, 0.89),
        (1000, 0.3),
        (1_000_000, 2e-6),
        (1_000_000, 0.75),
    ] {
        // statrs's own CDF does not converge at a million trials.
        let law = exact::Binomial::new(p, n).unwrap();
        let sums = running_sums(&(0..=n).map(|k| law.ln_pmf(k).exp()).collect::<Vec<_>>());
        let cdf = |k| sums[k as usize];
        assert_counts(&Binomial::new(n, p).unwrap(), &Device::flex(), cdf, (n, p));
        for tested in devices() {
            let law =
                Binomial::per_element(scalar(n as f64, &tested.device), scalar(p, &tested.device));
            assert_counts(&law, &tested.device, cdf, (n, p));
        }
    }
    // So rare a success is Poisson to within 1e-4.
    let cdf = |k| exact::Poisson::new(2e5).unwrap().cdf(k);
    assert_counts(&Binomial::new(2_000_000_000, 1e-4).unwrap(), &Device::flex(), cdf, "2e9 trials");
}

#[test]
fn binomial_counts_stay_within_their_trials_for_any_words() {
    for tested in devices() {
        let device = &tested.device;
        for (n, p, support) in [
            (1, 0.9, 0.0..=1.0),
            (7, 0.0, 0.0..=0.0),
            (7, 1.0, 7.0..=7.0),
            (0, 0.5, 0.0..=0.0),
            (30, 0.5, 0.0..=30.0),
        ] {
            for law in [
                Binomial::new(n, p).unwrap(),
                Binomial::per_element(scalar(n as f64, device), scalar(p, device)),
            ] {
                for key in oracle::extreme_keys() {
                    let values = floats(Tensor::<1>::random_with([256], &law, key, device));
                    assert!(
                        values.iter().all(|x| support.contains(x)),
                        "{:?} {n} {p}",
                        tested.backend
                    );
                }
            }
        }
    }
}

#[test]
fn geometric_counts_fit_in_their_high_and_low_digits() {
    let device = Device::flex();
    for p in [0.9, 0.1, 0.016, 0.015, 1e-4, 1e-8] {
        assert_counts(
            &Geometric::new(p).unwrap(),
            &device,
            |k| exact::Geometric::new(p).unwrap().cdf(k),
            p,
        );
    }
    stats::flat(
        draw(&Geometric::new(1e-8).unwrap(), &device, DType::F64).iter().map(|&x| x as usize % 256),
        256,
    )
    .unwrap();
    assert_eq!(draw(&Geometric::new(1.0).unwrap(), &device, DType::F32), [1.0; LEN]);
}

#[test]
fn an_exponential_is_above_zero_in_every_dtype() {
    for tested in devices() {
        for (dtype, rate) in
            [(DType::F16, 500.0), (DType::F16, 1e9), (DType::BF16, 1e30), (DType::F32, 1e30)]
        {
            for dtype in tested.having(&[dtype]) {
                let (waits, options) = (Exponential::new(rate).unwrap(), (&tested.device, dtype));
                let values =
                    floats(Tensor::<1>::random_with([1 << 20], &waits, Key::new(1), options));
                assert!(values.iter().all(|&x| x > 0.0), "{:?} {dtype:?} {rate}", tested.backend);
            }
        }
    }
    for (dtype, rate) in [(DType::BF16, 1e38), (DType::F32, 1e42), (DType::F64, f64::MAX)] {
        let (waits, options) = (Exponential::new(rate).unwrap(), (&Device::flex(), dtype));
        let values = floats(Tensor::<1>::random_with([1 << 16], &waits, Key::new(1), options));
        assert!(values.iter().all(|&x| x > 0.0), "{dtype:?}");
    }
}
