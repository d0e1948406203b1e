//! The goodness of fit of the distributions that are formulas, and of multinomial counts.

use crate::{
    laws::{assert_continuous, assert_counts},
    support::{assert_refused, catalog::assert_same, devices, floats, running_sums, stats},
};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;
use statrs::distribution::{self as exact, ContinuousCDF, DiscreteCDF};
use std::f64::consts::{PI, TAU};

#[test]
fn closed_forms_fit() {
    for (shape, scale) in [(0.3, 2.0), (1.0, 1e-3), (7.0, 40.0)] {
        assert_continuous(ChiSquared::new(3.0 * shape), |x| {
            exact::ChiSquared::new(3.0 * shape).unwrap().cdf(x)
        });
        assert_continuous(Logistic::new(shape, scale), |x| {
            1.0 / (1.0 + ((shape - x) / scale).exp())
        });
        assert_continuous(Weibull::new(shape, scale), |x| -(-(x / scale).powf(shape)).exp_m1());
        assert_continuous(Pareto::new(shape, scale), |x| 1.0 - (scale / x).powf(shape));
        assert_continuous(Rayleigh::new(scale), |x| -(-0.5 * (x / scale).powi(2)).exp_m1());
    }
    for mode in [-1.0, 0.2, 3.0] {
        assert_continuous(Triangular::new(-1.0, mode, 3.0), |x| {
            exact::Triangular::new(-1.0, 3.0, mode).unwrap().cdf(x)
        });
    }
    for (mean, shape) in [(1.0f64, 1e-4), (2.0, 3.0), (0.5, 100.0)] {
        let normal = |x| exact::Normal::standard().cdf(x);
        assert_continuous(Wald::new(mean, shape), |x: f64| {
            let root = (shape / x).sqrt();
            normal(root * (x / mean - 1.0))
                + (2.0 * shape / mean).exp() * normal(-root * (x / mean + 1.0))
        });
    }
}

#[test]
fn von_mises_angles_fit_under_both_proposals_and_wrap() {
    const CELLS: usize = 1 << 18;
    for (loc, kappa) in [(0.0, 0.0), (3.0, 0.39), (-2.0, 0.41), (20.0, 4.0), (0.5, 1e4)] {
        let density = |cell: usize| {
            (kappa * (((cell as f64 + 0.5) / CELLS as f64 * TAU - PI - loc).cos() - 1.0)).exp()
        };
        let sums = running_sums(&(0..CELLS).map(density).collect::<Vec<_>>());
        assert_continuous(VonMises::new(loc, kappa), |x| {
            assert!(x.abs() <= PI + 1e-6, "{x}");
            let place = ((x + PI) / TAU * CELLS as f64).clamp(0.0, CELLS as f64 - 1e-6);
            (sums[place as usize] - (1.0 - place.fract()) * density(place as usize))
                / sums[CELLS - 1]
        });
    }
}

#[test]
fn negative_binomial_counts_and_signs_fit() {
    let device = Device::flex();
    for (n, p) in [(0.05, 0.3), (1.0, 0.9), (5.0, 0.3), (2.5, 1e-4), (2.5, 1e-9), (4000.0, 0.5)] {
        let cdf = |count| exact::NegativeBinomial::new(n, p).unwrap().cdf(count);
        assert_counts(&NegativeBinomial::new(n, p).unwrap(), &device, cdf, (n, p));
    }
    let certain = NegativeBinomial::new(3.0, 1.0).unwrap();
    assert_eq!(floats(Tensor::<1>::random_with([9], &certain, Key::new(0), &device)), [0.0; 9]);

    let signs = floats(Tensor::<1, Int>::random_with([1 << 16], &Rademacher, Key::new(0), &device));
    assert_eq!(
        stats::flat(
            signs.iter().map(|&sign| [-1.0, 1.0].iter().position(|&x| x == sign).unwrap()),
            2
        ),
        Ok(())
    );
    assert_eq!(
        floats(Tensor::<1>::random_with(
            [1 << 16],
            &Rademacher,
            Key::new(0),
            (&device, DType::F64)
        )),
        signs
    );
}

#[test]
fn multinomial_counts_sum_to_n_and_each_sum_of_them_is_binomial() {
    for tested in devices() {
        for (n, classes, rows) in [(1, 3, 20_000), (50, 40, 20_000), (1 << 24, 300, 2000)] {
            let weights: Vec<f32> =
                (0..classes).map(|class| ((class + 1) * 7 % 11) as f32).collect();
            let draw = |device: &Device| {
                let counts = Multinomial::from_weights(
                    n,
                    Tensor::<1>::from_floats(weights.as_slice(), device),
                )
                .unwrap();
                floats(Tensor::<2, Int>::random_with([rows, classes], &counts, Key::new(2), device))
            };
            let counts = draw(&tested.device);
            assert!(
                counts.chunks(classes).all(|row| row.iter().sum::<f64>() == n as f64),
                "{tested:?}"
            );
            assert!(
                counts
                    .iter()
                    .zip(weights.iter().cycle())
                    .all(|(&count, &weight)| weight > 0.0 || count == 0.0)
            );
            for group in [vec![0], vec![classes - 1], vec![1, classes / 2 + 1]] {
                let p = f64::from(
                    group.iter().map(|&class| weights[class]).sum::<f32>()
                        / weights.iter().sum::<f32>(),
                );
                let sums: Vec<f64> = counts
                    .chunks(classes)
                    .map(|row| group.iter().map(|&class| row[class]).sum())
                    .collect();
                let (mean, variance) = (n as f64 * p, n as f64 * p * (1.0 - p));
                let cdf = |count| match variance > 1e3 {
                    true => {
                        exact::Normal::new(mean, variance.sqrt()).unwrap().cdf(count as f64 + 0.5)
                    }
                    false => exact::Binomial::new(p, n).unwrap().cdf(count),
                };
                assert_eq!(stats::fits_counts(&sums, cdf), Ok(()), "{tested:?} {n} {group:?}");
            }
            if tested.is_exact() {
                assert_same(&counts, &draw(&Device::flex()), (tested.backend, n));
            }
        }
        let weights =
            Tensor::<2>::from_floats([[0.0, 0.0], [1.0, -1.0], [0.0, 2.0]], &tested.device);
        let counts = Tensor::<2, Int>::random_with(
            [3, 2],
            &Multinomial::from_weights(5, weights).unwrap(),
            Key::new(0),
            &tested.device,
        );
        assert_eq!(floats(counts), [-1.0, -1.0, -1.0, -1.0, 0.0, 5.0], "{tested:?}");
    }
}

#[test]
fn power_tails_saturate_in_half_precision() {
    let pareto = Pareto::new(0.1, 1.0).unwrap();
    let values = floats(Tensor::<1>::random_with(
        [999],
        &pareto,
        Key::new(0),
        (&Device::flex(), DType::F16),
    ));
    assert_eq!(values.into_iter().reduce(f64::max), Some(65_504.0));
}

#[test]
fn bad_parameters_are_refused() {
    assert_refused(ChiSquared::new(0.0), &["`df`"]);
    assert_refused(Logistic::new(f64::NAN, 1.0), &["`loc`"]);
    assert_refused(Weibull::new(0.0, 1.0), &["`shape`"]);
    assert_refused(Pareto::new(1.0, -1.0), &["`scale`"]);
    assert_refused(Rayleigh::new(f64::INFINITY), &["`scale`"]);
    assert_refused(Triangular::new(0.0, 2.0, 1.0), &["`mode`"]);
    assert_refused(Triangular::new(1.0, 1.0, 1.0), &["`low`"]);
    assert_refused(VonMises::new(f64::INFINITY, 1.0), &["`loc`"]);
    assert_refused(VonMises::new(0.0, -1.0), &["`kappa`"]);
    assert_refused(Wald::new(0.0, 1.0), &["`mean`"]);
    assert_refused(NegativeBinomial::new(1.0, 0.0), &["`p`"]);
    let (key, device) = (Key::new(0), &Device::flex());
    let die = |n| Multinomial::from_weights(n, Tensor::<1>::ones([6], device));
    assert_refused(die(1 << 25), &["`n`", "2^24"]);
    assert_refused(
        Tensor::<1>::try_random_with([5], &die(9).unwrap(), key, device),
        &["`shape`", "6"],
    );
    assert_refused(
        Tensor::<1, Int>::try_random_with([5], &Rademacher, key, (device, DType::U32)),
        &["U32"],
    );
    assert_refused(
        Tensor::<1>::try_random_with([5], &Rayleigh::new(2e4).unwrap(), key, (device, DType::F16)),
        &["`scale`"],
    );
}
