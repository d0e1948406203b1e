//! fGN, fBm and other stationary processes.

use crate::support::{
    Backend, FLOATS, Tested, assert_close, assert_refused, catalog::Call, devices, epsilon, floats,
    max_error, oracle, stats, widen,
};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::{Distribution, prelude::*, tuning::Blueprint};
use burn_rng_kernels::fft::fgn_autocovariance;
use statrs::distribution::{self, ContinuousCDF};
use std::f64::consts::{PI, TAU};

/// The documented agreement between devices, for values of standard deviation 1.
fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-13,
        DType::F32 => 1e-5,
        half => 4.0 * epsilon(half),
    }
}

fn draw(
    law: &impl Distribution<burn::tensor::Float>,
    [paths, steps]: [usize; 2],
    key: Key,
    device: &Device,
    dtype: DType,
) -> Vec<f64> {
    floats(Tensor::<2>::random_with([paths, steps], law, key, (device, dtype)))
}

fn embedding_size(steps: usize) -> usize {
    2 * (steps - 1).max(2).next_power_of_two()
}

/// Forced barriers on the CPU runtime spin a thread a unit, so they get only short paths.
fn blueprints(tested: &Tested, steps: usize) -> &'static [Option<Blueprint>] {
    let all = tested.blueprints();
    if tested.backend == Backend::Cpu && steps > 65 { &all[..1] } else { all }
}

#[track_caller]
fn assert_matches_host(
    law: &impl Distribution<burn::tensor::Float>,
    call: Call,
    tested: &Tested,
    dtype: DType,
    scale: f64,
) {
    let host = widen(&call.draw(law, &Device::flex(), dtype));
    for &blueprint in blueprints(tested, call.shape[2]) {
        let call = Call { blueprint, ..call };
        assert_close(
            &widen(&call.draw(law, &tested.device, dtype)),
            &host,
            tolerance(dtype) * scale,
            (tested.backend, dtype, call),
        );
    }
}

fn eigenvalues(hurst: f64, size: usize) -> Vec<f64> {
    let term = |k: usize, lag: usize| {
        oracle::fgn_autocovariance(hurst, lag.min(size - lag))
            * (TAU * (k * lag % size) as f64 / size as f64).cos()
    };
    (0..size).map(|k| (0..size).map(|lag| term(k, lag)).sum()).collect()
}

/// The documented map from a path's normals to its steps, as a plain sum of waves.
fn synthesise(normals: &[f64], eigenvalues: &[f64], steps: usize) -> Vec<f64> {
    let size = normals.len();
    let wave = |k: usize, re: f64, im: f64, step: usize| {
        let (sin, cos) = (TAU * (k * step % size) as f64 / size as f64).sin_cos();
        let copies = if k.is_multiple_of(size / 2) { 1.0 } else { 2.0 };
        (copies * eigenvalues[k] / size as f64).sqrt() * (re * cos - im * sin)
    };
    let value = |step| {
        let quads = normals.chunks(4).enumerate().map(|(k, z)| match k {
            0 => {
                wave(0, z[0], 0.0, step)
                    + wave(size / 2, z[1], 0.0, step)
                    + wave(size / 4, z[2], z[3], step)
            }
            _ => wave(k, z[0], z[1], step) + wave(size / 2 - k, z[2], z[3], step),
        });
        quads.sum()
    };
    (0..steps).map(value).collect()
}

#[test]
fn the_autocovariance_does_not_cancel() {
    let known = [
        (0.7, 1, 0.3195079107728943),
        (0.1, 1, -0.4256508225014825),
        (0.9, 10_000, 0.1141123098800226),
        (0.99, 1 << 20, 0.7352741064141952),
    ];
    for (hurst, lag, value) in known {
        assert_close(&[fgn_autocovariance(hurst, lag)], &[value], 1e-15, (hurst, lag));
        assert_close(&[fgn_autocovariance(hurst as f32, lag).into()], &[value], 1e-6, (hurst, lag));
    }
    for hurst in [0.01, 0.3, 0.5, 0.99] {
        for lag in 0..10 {
            assert_close(
                &[fgn_autocovariance(hurst, lag)],
                &[oracle::fgn_autocovariance(hurst, lag as usize)],
                3e-14,
                (hurst, lag),
            );
        }
    }
}

/// The map from normals to a path is linear, so its Gram matrix is the covariance, with no sampling.
#[test]
fn the_documented_map_has_exactly_the_covariance() {
    assert_close(
        &[eigenvalues(0.99, 16).into_iter().fold(1.0, f64::min)],
        &[0.015985],
        1e-6,
        "least eigenvalue",
    );
    for (hurst, steps) in [(0.7, 1), (0.2, 3), (0.99, 8), (0.01, 17), (0.6, 50)] {
        let size = embedding_size(steps);
        let eigenvalues = eigenvalues(hurst, size);
        let unit = |at: usize| (0..size).map(|i| f64::from(i == at)).collect::<Vec<_>>();
        let columns: Vec<_> =
            (0..size).map(|at| synthesise(&unit(at), &eigenvalues, steps)).collect();
        for (s, t) in (0..steps).flat_map(|s| (s..steps).map(move |t| (s, t))) {
            let gram: f64 = columns.iter().map(|column| column[s] * column[t]).sum();
            assert_close(
                &[gram],
                &[oracle::fgn_autocovariance(hurst, t - s)],
                1e-12,
                (hurst, s, t),
            );
        }
    }
}

#[test]
fn every_device_applies_the_documented_map_to_its_keys_normals() {
    for (hurst, steps) in
        [(0.7, 1), (0.2, 3), (0.99, 8), (0.01, 17), (0.6, 50), (0.8, 1000), (0.3, 1025)]
    {
        let (size, noise) = (embedding_size(steps), Fgn::new(hurst).unwrap());
        let eigenvalues = eigenvalues(hurst, size);
        for dtype in [DType::F32, DType::F64] {
            let normals = oracle::normals(Key::new(1), 3 * size, dtype == DType::F64);
            let expected: Vec<_> =
                normals.chunks(size).flat_map(|z| synthesise(z, &eigenvalues, steps)).collect();
            // The oracle's own autocovariance cancels at long lags.
            let tolerance = tolerance(dtype).max(1e-14 * (size * size) as f64);
            for tested in devices().into_iter().filter(|tested| tested.device.supports_dtype(dtype))
            {
                for &blueprint in blueprints(&tested, steps) {
                    let call =
                        Call { shape: [1, 3, steps], key: Key::new(1), blueprint, shard: None };
                    assert_close(
                        &widen(&call.draw(&noise, &tested.device, dtype)),
                        &expected,
                        tolerance,
                        (tested.backend, dtype, call),
                    );
                }
            }
        }
    }
}

/// One kernel ends at 1,025 steps at WebGPU's limits, 2,049 on software Vulkan, 4,097 with 48 KiB of
/// shared memory, and 8,193 (f64) or 16,385 (f32) on an H100.
#[test]
fn devices_agree_on_both_sides_of_each_routes_boundary() {
    let noise = Fgn::new(0.75).unwrap();
    for tested in devices() {
        for steps in [252, 2049, 2050, 4097, 8193, 16_385, 16_386] {
            assert_matches_host(
                &noise,
                Call { shape: [1, 3, steps], ..Call::flat(0, Key::new(2)) },
                &tested,
                DType::F32,
                1.0,
            );
        }
        for dtype in tested.having(&[DType::F64]) {
            for steps in [8193, 8194] {
                assert_matches_host(&noise, Call::flat(steps, Key::new(2)), &tested, dtype, 1.0);
            }
        }
    }
}

#[test]
fn devices_agree_on_a_million_steps_and_across_batches() {
    for tested in devices() {
        assert_matches_host(
            &Fgn::new(0.99).unwrap(),
            Call::flat(1 << 20, Key::new(3)),
            &tested,
            DType::F32,
            1.0,
        );
        let batches = Call {
            shape: [1, 4100, 1024],
            ..Call::flat(0, Key::new(3).with_engine(Engine::Pcg32))
        };
        assert_matches_host(&Fgn::new(0.3).unwrap(), batches, &tested, DType::F32, 1.0);
    }
}

#[test]
fn devices_agree_in_every_dtype_at_any_offset_and_on_empty_shapes() {
    let noise = Fgn::new(0.4).unwrap();
    for tested in devices() {
        for dtype in tested.having(&FLOATS) {
            for offset in [0, 3] {
                assert_matches_host(
                    &noise,
                    Call { shape: [2, 3, 50], ..Call::flat(0, Key::new(4).with_offset(offset)) },
                    &tested,
                    dtype,
                    1.0,
                );
            }
        }
        for shape in [[0, 50], [3, 0]] {
            assert!(draw(&noise, shape, Key::new(4), &tested.device, DType::F32).is_empty());
        }
    }
}

#[test]
fn a_path_can_be_drawn_alone_at_its_offset() {
    let (noise, device) = (Fgn::new(0.7).unwrap(), Device::flex());
    let all = draw(&noise, [4, 100], Key::new(5), &device, DType::F32);
    assert_eq!(
        draw(&noise, [1, 100], Key::new(5).with_offset(3 * 256), &device, DType::F32),
        all[300..]
    );
}

/// Durbin-Levinson: each step's error of prediction from the earlier ones, over its deviation.
fn whiten(paths: &[f64], steps: usize, autocovariance: impl Fn(usize) -> f64) -> Vec<f64> {
    let lags: Vec<_> = (0..steps).map(autocovariance).collect();
    let (mut weights, mut variance) = (Vec::<f64>::new(), lags[0]);
    let mut white = vec![0.0; paths.len()];
    for step in 0..steps {
        let predict = |weights: &[f64], past: &[f64]| {
            weights.iter().zip(past.iter().rev()).map(|(w, x)| w * x).sum::<f64>()
        };
        if step > 0 {
            let reflection = (lags[step] - predict(&weights, &lags[1..step])) / variance;
            weights = weights
                .iter()
                .zip(weights.iter().rev())
                .map(|(w, back)| w - reflection * back)
                .chain([reflection])
                .collect();
            variance *= 1.0 - reflection * reflection;
        }
        for (path, white) in paths.chunks(steps).zip(white.chunks_mut(steps)) {
            white[step] = (path[step] - predict(&weights, &path[..step])) / variance.sqrt();
        }
    }
    white
}

#[track_caller]
fn assert_white(white: &[f64], what: impl std::fmt::Debug + Copy) {
    let standard = distribution::Normal::standard();
    assert_eq!(stats::fits_continuous(white, |x| standard.cdf(x)), Ok(()), "{what:?}");
    for lag in [1, 2, 3, 16, 64] {
        stats::assert_uncorrelated(white, &white[lag..], (what, lag));
    }
}

#[test]
fn whitened_paths_are_white_for_every_exponent() {
    for tested in devices() {
        for hurst in [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99] {
            let paths = draw(
                &Fgn::new(hurst).unwrap(),
                [400, 252],
                Key::new(6),
                &tested.device,
                DType::F32,
            );
            assert_white(
                &whiten(&paths, 252, |lag| oracle::fgn_autocovariance(hurst, lag)),
                (tested.backend, hurst),
            );
        }
    }
}

#[test]
fn rows_of_one_call_are_uncorrelated() {
    for tested in devices() {
        let paths =
            draw(&Fgn::new(0.7).unwrap(), [4096, 1024], Key::new(7), &tested.device, DType::F32);
        let rows: Vec<_> = paths.chunks(1024).collect();
        for apart in [1, 2, 2048] {
            let dot = |(a, b): (&&[f64], &&[f64])| a.iter().zip(*b).map(|(a, b)| a * b).sum();
            stats::assert_mean(
                &rows.iter().zip(&rows[apart..]).map(dot).collect::<Vec<f64>>(),
                0.0,
                (tested.backend, apart),
            );
        }
    }
}

#[test]
fn motion_has_the_variance_of_its_horizon_and_spitzers_maximum() {
    for tested in devices() {
        let motion = |hurst, horizon| {
            let law = Fbm::new(hurst).unwrap().with_horizon(horizon).unwrap();
            draw(&law, [20_000, 256], Key::new(8), &tested.device, DType::F32)
        };
        let squares: Vec<_> = motion(0.7, 10.0).chunks(256).map(|path| path[255].powi(2)).collect();
        stats::assert_mean(&squares, 25.1189, tested.backend);
        let maxima: Vec<_> = motion(0.5, 1.0)
            .chunks(256)
            .map(|path| path.iter().copied().fold(0.0, f64::max))
            .collect();
        stats::assert_mean(&maxima, 0.762251, tested.backend);
    }
}

fn running_sums(noise: &[f64], steps: usize) -> Vec<f64> {
    let sum = |total: &mut f64, x: &f64| {
        *total += x;
        Some(*total)
    };
    noise.chunks(steps).flat_map(|path| path.iter().scan(0.0, sum)).collect()
}

#[test]
fn motion_is_the_running_sum_of_the_same_keys_noise() {
    let (noise, motion) = (Fgn::new(0.7).unwrap(), Fbm::new(0.7).unwrap());
    for tested in devices() {
        for steps in [1, 3, 17, 50, 1025, 16_386] {
            for &blueprint in blueprints(&tested, steps) {
                let call = Call { shape: [1, 3, steps], key: Key::new(9), blueprint, shard: None };
                let expected =
                    running_sums(&widen(&call.draw(&noise, &tested.device, DType::F32)), steps);
                let tolerance = 2e-6 * (steps as f64).powf(0.7);
                assert_close(
                    &widen(&call.draw(&motion, &tested.device, DType::F32)),
                    &expected,
                    tolerance,
                    (tested.backend, call),
                );
            }
        }
        for dtype in tested.having(&[DType::F64, DType::F16]) {
            assert_matches_host(&motion, Call::flat(50, Key::new(9)), &tested, dtype, 16.0);
        }
    }
}

#[test]
fn motion_stays_accurate_over_sixteen_million_steps() {
    let (steps, key) = (1 << 24, Key::new(10));
    let noise = Fgn::new(0.7).unwrap();
    let host = draw(&noise, [1, steps], key, &Device::flex(), DType::F32);
    let (expected, motion) = (running_sums(&host, steps), Fbm::new(0.7).unwrap());
    for tested in devices() {
        let actual = draw(&motion, [1, steps], key, &tested.device, DType::F32);
        let error = max_error(&actual, &expected) / (steps as f64).powf(0.7);
        println!(
            "fBm of 2^24 steps on {:?}: largest error {error:.1e} of B(horizon)'s deviation",
            tested.backend
        );
        assert!(error < 1e-5, "{:?}: {error:e}", tested.backend);
        assert_close(&actual[..16], &expected[..16], 1e-4, tested.backend);
    }
}

#[test]
fn a_path_with_its_own_exponent_is_that_exponents_path() {
    let exponents = [0.01, 0.1, 0.5, 0.7, 0.9, 0.99];
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            for steps in [3, 252, 16_386] {
                let hurst = Tensor::<1>::from_data(exponents, (&tested.device, dtype));
                let exact = floats(hurst.clone());
                let paths = draw(
                    &Fgn::per_path(hurst).with_horizon(2.0).unwrap(),
                    [6, steps],
                    Key::new(11),
                    &tested.device,
                    dtype,
                );
                for (row, &hurst) in exact.iter().enumerate() {
                    let shared = draw(
                        &Fgn::new(hurst).unwrap().with_horizon(2.0).unwrap(),
                        [6, steps],
                        Key::new(11),
                        &Device::flex(),
                        dtype,
                    );
                    let rows = row * steps..(row + 1) * steps;
                    let error = max_error(&paths[rows.clone()], &shared[rows])
                        / (2.0 / steps as f64).powf(hurst);
                    if error > 0.0 {
                        println!(
                            "H {hurst:.2}, {steps} steps, {dtype:?} on {:?}: error {error:.1e}",
                            tested.backend
                        );
                    }
                    let limit = if hurst > 0.95 { 200.0 } else { 10.0 } * tolerance(dtype);
                    assert!(
                        error <= limit,
                        "{:?} {dtype:?} H {hurst}, {steps} steps: {error:e}",
                        tested.backend
                    );
                }
            }
        }
    }
}

#[test]
fn exponents_broadcast_and_a_bad_one_spoils_only_its_paths() {
    for tested in devices() {
        let hurst =
            Tensor::<2>::from_data([[0.3], [1.0], [f32::NAN], [-0.2], [0.8]], &tested.device);
        let paths = floats(Tensor::<3>::random_with(
            [5, 2, 252],
            &Fbm::per_path(hurst.clone()),
            Key::new(12),
            &tested.device,
        ));
        let spoiled = paths.chunks(2 * 252).map(|rows| rows.iter().filter(|x| x.is_nan()).count());
        assert_eq!(spoiled.collect::<Vec<_>>(), [0, 504, 504, 504, 0], "{:?}", tested.backend);
        let mismatched = Tensor::<3>::try_random_with(
            [4, 2, 252],
            &Fgn::per_path(hurst),
            Key::new(12),
            &tested.device,
        );
        assert_refused(mismatched, &["`hurst`", "[5, 1]", "[4, 2]"]);
    }
}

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
fn an_embedding_that_is_no_covariance_is_refused_and_a_longer_one_may_serve() {
    let (device, mut rng) = (Device::flex(), Generator::new(14));
    let smooth = Stationary::new(|lag| (-(lag as f64 / 20.0).powi(2)).exp()).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([16], &smooth, &mut rng, &device),
        &["negative eigenvalue", "size 32", "more steps"],
    );
    assert_eq!(rng.offset(), 0);
    assert!(
        draw(&smooth, [1, 512], Key::new(14), &device, DType::F32).iter().all(|x| x.is_finite())
    );

    let broken =
        Stationary::new(|lag| if lag == 5 { f64::NAN } else { (PI * lag as f64).cos() }).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([16], &broken, &mut rng, &device),
        &["`autocovariance`", "lag 5", "NaN"],
    );
    assert_refused(Stationary::new(|_| 0.0), &["`autocovariance(0)`", "0.0"]);
}
