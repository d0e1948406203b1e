//! Gaussian paths, fields and vectors.

mod fields;
mod given;
mod map;
mod motion;
mod rough;
mod stationary;
mod vectors;

use crate::support::{
    Backend, FLOATS, Tested, assert_close, assert_refused, catalog::Call, cube_devices, devices,
    devices_with, epsilon, floats, max_error, oracle, stats, widen,
};
use burn::tensor::{DType, Device, Tensor, TensorData};
use burn_rng::{__private::Blueprint, Distribution, prelude::*};
use statrs::distribution::{self, ContinuousCDF};
use std::f64::consts::PI;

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

/// Forced barriers on the CPU runtime spin a thread a unit, so they get only short paths.
/// Nor can one unit of software Vulkan take a long path, since its loops end after 65,535 turns.
fn blueprints(tested: &Tested, steps: usize) -> &'static [Option<Blueprint>] {
    let all = tested.blueprints();
    let longest = match tested.backend {
        Backend::Cpu => 65,
        Backend::Cuda => usize::MAX,
        _ => 16_386,
    };
    if steps > longest { &all[..1] } else { all }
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

/// Row `k` is what normal `k` adds to a row's values.
fn responses(law: &impl FromNormals, len: usize) -> Vec<f64> {
    let size = law.normals_needed(len).unwrap();
    let units: Vec<_> = (0..size * size).map(|at| f64::from(at / size == at % size)).collect();
    let units =
        Tensor::<2>::from_data(TensorData::new(units, [size, size]), (&Device::flex(), DType::F64));
    floats(law.transform_normals(units, len).unwrap())
}

/// The map from normals is linear, so its Gram matrix is the covariance, with no sampling.
#[track_caller]
fn assert_covariance(
    responses: &[f64],
    len: usize,
    tolerance: f64,
    expected: impl Fn(usize, usize) -> f64,
) {
    for (s, t) in (0..len).flat_map(|s| (s..len).map(move |t| (s, t))) {
        let gram = responses.chunks(len).map(|row| row[s] * row[t]).sum();
        assert_close(&[gram], &[expected(s, t)], tolerance, (len, s, t));
    }
}

/// One kernel ends at 1,025 steps at WebGPU's limits, 2,049 on software Vulkan, 4,097 with 48 KiB of
/// shared memory, and 8,193 (f64) or 16,385 (f32) on an H100.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn devices_agree_on_both_sides_of_each_routes_boundary() {
    let noise = Fgn::new(0.75).unwrap();
    for tested in cube_devices() {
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
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn devices_agree_on_a_million_steps() {
    for tested in cube_devices() {
        assert_matches_host(
            &Fgn::new(0.99).unwrap(),
            Call::flat(1 << 20, Key::new(3)),
            &tested,
            DType::F32,
            1.0,
        );
    }
}

/// A batch has 48 MiB of normals, or 192 MiB of points between the two passes of plain noise.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn devices_agree_across_batches() {
    let draws = |device: &Device| {
        let (key, noise) = (Key::new(3), Fgn::new(0.3).unwrap());
        let own = Fbm::per_path(Tensor::<1>::random_uniform([6200], 0.3, 0.7, key, device));
        let (own, summed) = (own.with_horizon(1.0), Fbm::new(0.7).unwrap().with_horizon(1.0));
        [
            draw(&noise, [6200, 1024], key.with_engine(Engine::Pcg32), device, DType::F32),
            draw(&noise, [390, 32_770], key, device, DType::F32),
            draw(&own.unwrap(), [6200, 1024], key, device, DType::F32),
            draw(&summed.unwrap(), [100, 32_770], key, device, DType::F32),
        ]
    };
    let host = draws(&Device::flex());
    for tested in cube_devices() {
        for (case, (actual, host)) in draws(&tested.device).iter().zip(&host).enumerate() {
            assert_close(actual, host, 10.0 * tolerance(DType::F32), (tested.backend, case));
        }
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
                    let transformed = steps < 2048 || dtype == DType::F64;
                    let limit =
                        if hurst > 0.95 && transformed { 200.0 } else { 10.0 } * tolerance(dtype);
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
fn an_f64_exponent_that_rounds_to_an_end_still_gives_an_f32_path() {
    for tested in devices_with(DType::F64) {
        let exponents = [[0.999_999_99, 1e-60], [1.0, f64::NAN]];
        let noise = Fgn::per_path(Tensor::<2>::from_data(exponents, (&tested.device, DType::F64)));
        let paths = Tensor::<3>::random_with(
            [2, 2, 2000],
            &noise,
            Key::new(1),
            (&tested.device, DType::F32),
        );
        let values = floats(paths);
        assert!(values[..4000].iter().all(|x| x.is_finite()), "{:?}", tested.backend);
        assert!(values[4000..].iter().all(|x| x.is_nan()), "{:?}", tested.backend);
        // So close to 1, a path is nearly constant.
        assert_close(&values[1..2000], &values[..1999], 0.05, tested.backend);
    }
}
