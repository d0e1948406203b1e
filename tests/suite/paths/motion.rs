//! Fractional Brownian motion.

use super::*;
use crate::support::running_sums;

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

fn path_sums(noise: &[f64], steps: usize) -> Vec<f64> {
    noise.chunks(steps).flat_map(running_sums).collect()
}

#[test]
fn motion_is_the_running_sum_of_the_same_keys_noise() {
    let (noise, motion) = (Fgn::new(0.7).unwrap(), Fbm::new(0.7).unwrap());
    for tested in devices() {
        for steps in [1, 3, 17, 50, 1025, 16_386] {
            for &blueprint in blueprints(&tested, steps) {
                let call = Call { shape: [1, 3, steps], key: Key::new(9), blueprint, shard: None };
                let expected =
                    path_sums(&widen(&call.draw(&noise, &tested.device, DType::F32)), steps);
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
    for (hurst, limit) in [(0.7, 1e-5), (0.1, 1e-3)] {
        let noise = Fgn::new(hurst).unwrap();
        let host = draw(&noise, [1, steps], key, &Device::flex(), DType::F32);
        let (expected, motion) = (path_sums(&host, steps), Fbm::new(hurst).unwrap());
        for tested in devices() {
            let actual = draw(&motion, [1, steps], key, &tested.device, DType::F32);
            let error = max_error(&actual, &expected) / (steps as f64).powf(hurst);
            println!(
                "fBm of 2^24 steps, H {hurst}, on {:?}: largest error {error:.1e} of B(horizon)'s deviation",
                tested.backend
            );
            assert!(error < limit, "{:?}: {error:e}", tested.backend);
            assert_close(&actual[..16], &expected[..16], 1e-4, tested.backend);
        }
    }
}

#[test]
fn a_path_with_its_own_exponent_stays_accurate_at_both_ends_of_the_range() {
    let (exponents, key) = ([1e-4f32, 0.01, 0.99, 0.9999], Key::new(16));
    // The first horizon's steps are so short that their variance is near f32's least.
    for (steps, horizon) in [(1 << 20, 1e-9), (1025, 1.0)] {
        let of_exponent = |(row, &hurst): (usize, &f32)| {
            let motion = Fbm::new(hurst.into()).unwrap().with_horizon(horizon).unwrap();
            let key = key.with_offset((row * motion.normals_needed(steps).unwrap()) as u64);
            draw(&motion, [1, steps], key, &Device::flex(), DType::F32)
        };
        let expected: Vec<_> = exponents.iter().enumerate().map(of_exponent).collect();
        for tested in devices() {
            let motion = Fbm::per_path(Tensor::<1>::from_floats(exponents, &tested.device));
            let motion = motion.with_horizon(horizon).unwrap();
            let paths = draw(&motion, [4, steps], key, &tested.device, DType::F32);
            for ((path, expected), hurst) in paths.chunks(steps).zip(&expected).zip(exponents) {
                let error = max_error(path, expected) / horizon.powf(hurst.into());
                println!(
                    "fBm of {steps} steps, its own H {hurst}, on {:?}: error {error:.1e}",
                    tested.backend
                );
                // A short path's least eigenvalue comes from a transform, and here is as small as its rounding.
                let limit = if steps == 1025 && hurst < 0.01 { 1e-2 } else { 2e-3 };
                assert!(error < limit, "{:?}, H {hurst}, {steps} steps: {error:e}", tested.backend);
            }
        }
    }
}

#[test]
fn new_exponents_keep_the_horizon_which_the_dtype_must_hold_for_any_of_them() {
    let device = Device::flex();
    let [old, new] = [0.2, 0.9].map(|hurst| Tensor::<1>::from_floats([hurst], &device));
    let motion = |hurst| Fbm::per_path(hurst).with_horizon(1e6).unwrap();
    let (reused, fresh) = (motion(old).with_exponents(new.clone()).unwrap(), motion(new));
    let paths = |law| draw(law, [2, 50], Key::new(15), &device, DType::F32);
    assert_eq!(paths(&reused), paths(&fresh));
    let halves = Tensor::<1>::try_random_with([50], &fresh, Key::new(15), (&device, DType::F16));
    assert_refused(halves, &["`horizon`", "F16"]);
}
