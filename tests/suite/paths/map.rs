//! The linear map from a key's normals to a path, checked exactly.

use super::*;
use burn_rng_kernels::__private::gaussian::fgn_autocovariance;
use std::f64::consts::TAU;

fn embedding_size(steps: usize) -> usize {
    2 * (steps - 1).max(2).next_power_of_two()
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
