//! Riemann-Liouville and fractional Ornstein-Uhlenbeck paths.

use super::*;

/// The mean of `√(2H) u^(H - 1/2)` over the step that ends `back` steps ago, for unit steps.
fn mean_kernel(hurst: f64, back: usize) -> f64 {
    let (power, back) = (hurst + 0.5, back as f64);
    (2.0 * hurst).sqrt() * ((back + 1.0).powf(power) - back.powf(power)) / power
}

#[test]
fn riemann_liouville_has_the_hybrid_schemes_covariance_and_the_exact_one_with_its_increments() {
    for (hurst, steps) in [(0.07, 1), (0.1, 50), (0.5, 5), (0.9, 32)] {
        let (motion, step) =
            (RiemannLiouville::new(hurst).unwrap().with_horizon(2.0).unwrap(), 2.0 / steps as f64);
        let responses: Vec<_> =
            responses(&motion, steps).iter().map(|x| x / step.powf(hurst)).collect();
        // The newest step's own part has the exact variance, which is 1.
        let shared = |s: usize, t: usize, j: usize| {
            if j == t { 1.0 } else { mean_kernel(hurst, s - j) * mean_kernel(hurst, t - j) }
        };
        assert_covariance(&responses, steps, 1e-11, |s, t| (0..=s).map(|j| shared(s, t, j)).sum());
        for (j, response) in responses.chunks(steps).take(steps).enumerate() {
            let causal: Vec<_> = (0..steps)
                .map(|t| t.checked_sub(j).map_or(0.0, |back| mean_kernel(hurst, back)))
                .collect();
            assert_close(response, &causal, 1e-12, (hurst, j));
        }
        let variance: f64 = responses.chunks(steps).map(|row| row[steps - 1].powi(2)).sum();
        assert_close(&[variance / (steps as f64).powf(2.0 * hurst)], &[1.0], 1e-3, hurst);
    }
}

#[test]
fn the_increments_are_the_first_normals_of_the_paths() {
    let motion = RiemannLiouville::new(0.1).unwrap().with_horizon(2.0).unwrap();
    for tested in devices() {
        for (steps, key) in [(252, Key::new(1)), (255, Key::new(1).with_offset(2))] {
            let shard = || key.shard_batch(9, 4);
            let (paths, increments) =
                motion.draw_with_increments([3, steps], shard(), &tested.device).unwrap();
            let normals = Tensor::<2>::random_normal([3, 512], 0.0, 1.0, shard(), &Device::flex());
            let expected = normals.clone().narrow(1, 0, steps) * (2.0 / steps as f64).sqrt();
            assert_close(&floats(increments), &floats(expected), 1e-6, tested.backend);
            assert_close(
                &floats(paths),
                &floats(motion.transform_normals(normals, steps).unwrap()),
                1e-5,
                tested.backend,
            );
        }
    }
    assert_eq!(
        motion.draw_with_increments([2, 0], Key::new(1), &Device::flex()).unwrap().1.dims(),
        [2, 0]
    );
    let too_long = motion.draw_with_increments([1, (1 << 22) + 1], Key::new(1), &Device::flex());
    assert_refused(too_long, &["`steps`", "4194304"]);
}

/// The longest take two passes, and more than one batch.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn devices_agree_on_riemann_liouville_paths() {
    let motion = RiemannLiouville::new(0.1).unwrap().with_horizon(1.0).unwrap();
    for tested in cube_devices() {
        for shape in [[2, 40, 3], [1, 3, 1024], [1, 100, 32_769]] {
            assert_matches_host(
                &motion,
                Call { shape, ..Call::flat(0, Key::new(2)) },
                &tested,
                DType::F32,
                1.0,
            );
        }
        for dtype in tested.having(&[DType::F64]) {
            assert_matches_host(&motion, Call::flat(100, Key::new(2)), &tested, dtype, 1.0);
        }
    }
}

#[test]
fn the_hybrid_scheme_leaves_out_under_a_hundredth_of_the_variance() {
    for hurst in [1e-6, 0.01, 0.1, 0.3, 0.7, 0.999_999] {
        let responses = responses(&RiemannLiouville::new(hurst).unwrap(), 16);
        for step in 0..16 {
            let variance: f64 = responses.chunks(16).map(|row| row[step].powi(2)).sum();
            let share = variance / (step as f64 + 1.0).powf(2.0 * hurst);
            assert_close(&[share], &[1.0], 0.01, (hurst, step));
        }
    }
}

fn covariance(responses: &[f64], steps: usize, s: usize, t: usize) -> f64 {
    responses.chunks(steps).map(|row| row[s] * row[t]).sum()
}

#[test]
fn ornstein_uhlenbeck_paths_have_the_covariances_that_are_known() {
    for rate in [1e-300, 1e-12, 0.01, 3.0, 1e5, 1e200f64] {
        let markov = responses(&FractionalOu::new(0.5, rate, 1.0).unwrap(), 8);
        let variance = |s: usize| -(-2.0 * rate * (s as f64 + 1.0)).exp_m1() / (2.0 * rate);
        assert_covariance(&markov, 8, 1e-13 * variance(7), |s, t| {
            variance(s) * (-rate * (t - s) as f64).exp()
        });
    }
    // Fast paths are stationary from their first step on, and fall off by a power.
    for (hurst, rate) in [(0.01, 1e8f64), (0.3, 1e300), (0.9, 1e8), (0.99, 1e100)] {
        let fast = responses(&FractionalOu::new(hurst, rate, rate.powf(hurst)).unwrap(), 8);
        let power = 2.0 * hurst;
        assert_covariance(&fast, 8, 1e-12, |s, t| match t - s {
            0 => statrs::function::gamma::gamma(power + 1.0) / 2.0,
            lag => hurst * (power - 1.0) * (rate * lag as f64).powf(power - 2.0),
        });
    }
    for tested in devices() {
        for (hurst, rate, volatility, variance) in
            [(0.5, 3.0, 1.0, 1.0 / 6.0), (0.1, 2.0, 0.3, 0.03597)]
        {
            let process = FractionalOu::new(hurst, rate, volatility).unwrap();
            let paths = draw(&process, [50_000, 8], Key::new(4), &tested.device, DType::F32);
            let squares: Vec<_> = paths.chunks(8).map(|path| path[7].powi(2)).collect();
            stats::assert_mean(&squares, variance, (tested.backend, hurst));
        }
    }
}

/// Only an exact method gives one law at every step size.
#[test]
fn finer_steps_leave_an_ornstein_uhlenbeck_path_its_covariance() {
    for hurst in [1e-9, 0.01, 0.3, 0.7, 0.99, 1.0 - 1e-9] {
        for rate in [0.0, 1e-15, 1e-6, 0.3, 5.0, 200.0, 4e9, 1e30] {
            let process = FractionalOu::new(hurst, rate, 2.0).unwrap().with_horizon(4.0).unwrap();
            let fine = responses(&process, 64);
            let tolerance = 1e-11 * covariance(&fine, 64, 63, 63);
            assert_covariance(&responses(&process, 4), 4, tolerance, |s, t| {
                covariance(&fine, 64, 16 * s + 15, 16 * t + 15)
            });
        }
    }
}

#[test]
fn an_ornstein_uhlenbeck_path_that_cannot_be_held_is_refused() {
    let process = FractionalOu::new(0.3, 0.4, 2.0).unwrap();
    assert_refused(FractionalOu::new(0.3, -1.0, 1.0), &["`rate`", "-1.0"]);
    let far = process.with_start(1e6).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([4], &far, Key::new(0), (&Device::flex(), DType::F16)),
        &["`start`", "F16"],
    );
}

#[test]
fn every_device_pulls_the_same_path_from_its_start_to_its_mean() {
    let (key, flex) = (Key::new(3), Device::flex());
    for steps in [257, 65_537] {
        let centred = |rate| FractionalOu::new(0.6, rate, 0.5).unwrap().with_horizon(2.0).unwrap();
        let motion = Fbm::new(0.6).unwrap().with_horizon(2.0).unwrap();
        let halved: Vec<_> =
            draw(&motion, [2, steps], key, &flex, DType::F32).iter().map(|x| x / 2.0).collect();
        for rate in [0.0, 1e-9] {
            assert_close(
                &draw(&centred(rate), [2, steps], key, &flex, DType::F32),
                &halved,
                2e-6,
                rate,
            );
        }
        for rate in [0.0, 1e-9, 3.0, 2e4, 1e300] {
            let process = centred(rate);
            let mut expected = draw(&process, [2, steps], key, &flex, DType::F32);
            for (at, x) in expected.iter_mut().enumerate() {
                *x += 3.0 * (-rate * 2.0 * (at % steps + 1) as f64 / steps as f64).exp() - 1.0;
            }
            let process = process.with_mean(-1.0).unwrap().with_start(2.0).unwrap();
            for tested in devices() {
                let paths = draw(&process, [2, steps], key, &tested.device, DType::F32);
                assert_close(&paths, &expected, 2e-5, (tested.backend, steps, rate));
            }
        }
    }
}
