//! Stationary processes from functions, named covariances and tables.

use super::*;

#[test]
fn a_stationary_process_has_its_autocovariance() {
    let autocovariance = |lag: usize| 4.0 * (-0.05 * lag as f64).exp();
    let process = Stationary::new(autocovariance).unwrap();
    for tested in devices() {
        let paths = draw(&process, [400, 252], Key::new(13), &tested.device, DType::F32);
        assert_white(&whiten(&paths, 252, autocovariance), tested.backend);
    }
}

#[test]
fn named_covariances_have_their_values() {
    let matern = [
        (0.01, 0.001, 0.16438990282285126),
        (0.3, 0.05, 0.8648271083769199),
        (0.5, 2.0, (-2f64).exp()),
        (1.0, 1.0, 0.44434252363223603),
        (2.7, 3.0, 0.026840686827922625),
        (40.0, 2.0, 0.13538622653062643),
        (1000.0, 1.5, 0.32449286517091236),
    ];
    for (smoothness, lengths, value) in matern {
        let covariance = Covariance::matern(smoothness, 2.0).unwrap();
        let at = [0.0, 2.0 * lengths, 1e300].map(|distance| covariance.at(distance));
        assert_close(&at, &[1.0, value, 0.0], 1e-14, smoothness);
    }
    assert_eq!(
        Covariance::exponential(2.0).unwrap().with_variance(3.0).unwrap().at(-4.0),
        3.0 * (-2f64).exp()
    );
    assert_eq!(Covariance::squared_exponential(2.0).unwrap().at(6.0), (-4.5f64).exp());
    assert_refused(Covariance::matern(0.0, 1.0), &["`smoothness`", "0.0"]);
    assert_refused(Covariance::exponential(f64::NAN), &["`length`", "NaN"]);
}

#[test]
fn only_the_ratio_of_step_to_length_counts() {
    let path = |size: f64| {
        let process = Stationary::from_covariance(&Covariance::matern(1.5, size).unwrap(), size);
        draw(&process.unwrap(), [1, 50], Key::new(1), &Device::flex(), DType::F64)
    };
    for size in [1e-320, 1e-200, 1e200, 1e308] {
        assert_close(&path(size), &path(1.0), 1e-12, size);
    }
    // So rough a covariance is far from 1 at any distance. The value is mpmath's.
    assert_close(
        &[Covariance::matern(0.01, 1.0).unwrap().at(1e-200)],
        &[0.9999040591239716],
        1e-14,
        "close",
    );
}

#[test]
fn a_smooth_covariance_is_padded_and_stays_exact() {
    for covariance in [Covariance::squared_exponential(7.0), Covariance::matern(2.5, 6.0)] {
        let covariance = covariance.unwrap().with_variance(3.0).unwrap();
        let smooth = Stationary::from_covariance(&covariance, 0.5).unwrap();
        let size = smooth.normals_needed(16).unwrap();
        assert!(size > 32, "{size}");
        assert_covariance(&responses(&smooth, 16), 16, 1e-12, |s, t| {
            covariance.at(0.5 * (t - s) as f64)
        });

        let mut rng = Generator::new(1);
        Tensor::<2>::random_with([0, 16], &smooth, (&mut rng).shard_batch(3, 1), &Device::flex());
        assert_eq!(rng.offset(), 3 * size as u64);
    }
    let smooth = Stationary::new(|lag| (-(lag as f64 / 40.0).powi(2)).exp()).unwrap();
    for tested in devices() {
        assert_matches_host(
            &smooth,
            Call { shape: [1, 3, 100], ..Call::flat(0, Key::new(2)) },
            &tested,
            DType::F32,
            1.0,
        );
    }
}

#[test]
fn a_table_is_exact_over_its_lags_and_uncorrelated_beyond() {
    let lasting: Vec<_> = (0..252).map(|lag| oracle::fgn_autocovariance(0.95, lag)).collect();
    let waving: Vec<_> =
        (0..20).map(|lag| (-0.02 * lag as f64).exp() * (0.7 * lag as f64).cos()).collect();
    let cases = [
        (lasting, vec![1, 100, 252]),
        (waving, vec![7, 20]),
        (vec![2.0, 0.9, 0.1], vec![2, 3, 4, 30]),
    ];
    for (table, lengths) in cases {
        let process = Stationary::from_lags(table.clone()).unwrap();
        for steps in lengths {
            assert_covariance(&responses(&process, steps), steps, 1e-12, |s, t| {
                table.get(t - s).copied().unwrap_or(0.0)
            });
        }
    }
}

#[test]
fn what_is_no_covariance_is_refused() {
    let (device, mut rng) = (Device::flex(), Generator::new(14));
    let mut draw = |process: burn_rng::Result<Stationary>| {
        Tensor::<1>::try_random_with([16], &process?, &mut rng, &device)
    };
    let too_close = |lag| if lag < 2 { 1.0 } else { 0.0 };
    assert_refused(
        draw(Stationary::new(too_close)),
        &["negative eigenvalue", "size 8388608", "positive definite"],
    );
    assert_refused(
        draw(Stationary::from_lags([1.0, 0.9])),
        &["negative eigenvalue", "positive definite"],
    );
    let broken = |lag| if lag == 5 { f64::NAN } else { (PI * lag as f64).cos() };
    assert_refused(draw(Stationary::new(broken)), &["`autocovariance`", "lag 5", "NaN"]);
    assert_refused(draw(Stationary::new(|_| 0.0)), &["`autocovariance(0)`", "0.0"]);
    assert_refused(draw(Stationary::from_lags([])), &["`lags`", "lag 0"]);
    assert_refused(draw(Stationary::from_lags([1.0, 0.5, 2.0])), &["`lags`", "lag 2", "2.0"]);
    assert_eq!(rng.offset(), 0);
}
