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
fn devices_agree_on_riemann_liouville_paths() {
    let motion = RiemannLiouville::new(0.1).unwrap().with_horizon(1.0).unwrap();
    for tested in devices() {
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
fn ornstein_uhlenbeck_paths_have_the_covariance_of_their_recursion() {
    let (hurst, rate, volatility, steps) = (0.3, 0.4f64, 2.0, 12);
    let weight = |back: usize| volatility * -(-rate).exp_m1() / rate * (-rate * back as f64).exp();
    let process = FractionalOu::new(hurst, rate, volatility).unwrap();
    assert_covariance(&responses(&process, steps), steps, 1e-12, |s, t| {
        let pairs = (0..=s).flat_map(|i| (0..=t).map(move |j| (i, j)));
        pairs
            .map(|(i, j)| {
                weight(s - i) * weight(t - j) * oracle::fgn_autocovariance(hurst, i.abs_diff(j))
            })
            .sum()
    });
    assert_refused(FractionalOu::new(0.3, -1.0, 1.0), &["`rate`", "-1.0"]);
    let far = process.with_start(1e6).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([4], &far, Key::new(0), (&Device::flex(), DType::F16)),
        &["`start`", "F16"],
    );
}

#[test]
fn every_device_scans_the_same_keys_noise() {
    let (key, hurst) = (Key::new(3), 0.6);
    for steps in [257, 65_537] {
        let noise = draw(
            &Fgn::new(hurst).unwrap().with_horizon(2.0).unwrap(),
            [2, steps],
            key,
            &Device::flex(),
            DType::F32,
        );
        for rate in [0.0, 3.0, 2e4, 1e300] {
            let process = FractionalOu::new(hurst, rate, 0.5).unwrap().with_horizon(2.0).unwrap();
            let process = process.with_mean(-1.0).unwrap().with_start(2.0).unwrap();
            let slowing = rate * 2.0 / steps as f64;
            let kept = if rate == 0.0 { 1.0 } else { -(-slowing).exp_m1() / slowing };
            let step = |x: &mut f64, noise: &f64| {
                *x = (*x + 1.0) * (-slowing).exp() - 1.0 + 0.5 * kept * noise;
                Some(*x)
            };
            let expected: Vec<_> =
                noise.chunks(steps).flat_map(|row| row.iter().scan(2.0, step)).collect();
            for tested in devices() {
                let paths = draw(&process, [2, steps], key, &tested.device, DType::F32);
                assert_close(&paths, &expected, 2e-5, (tested.backend, steps, rate));
            }
        }
    }
}
