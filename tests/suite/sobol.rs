//! Sobol points.

use crate::support::{
    assert_close, assert_refused,
    catalog::{Call, assert_same},
    cube_devices, devices, floats, widen,
};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;
use statrs::distribution::{self, ContinuousCDF};

fn points(sobol: Sobol, shape: [usize; 2], source: impl KeySource, dtype: DType) -> Vec<f64> {
    floats(Tensor::<2>::random_with(shape, &sobol, source, (&Device::flex(), dtype)))
}

fn root_mean_square(errors: impl Iterator<Item = f64>) -> f64 {
    let squares: Vec<_> = errors.map(|error| error * error).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

#[test]
fn unscrambled_points_equal_scipys() {
    let saved: serde_json::Value =
        serde_json::from_str(include_str!("data/sobol-scipy.json")).unwrap();
    let cases: [[u64; 4]; 6] =
        serde_json::from_value(saved["start_count_dimensions_checksum"].clone()).unwrap();
    for [start, count, dimensions, checksum] in cases {
        let (sobol, shape) = (
            Sobol::unscrambled().with_start(start).unwrap(),
            [count as usize, dimensions as usize],
        );
        let wide = points(sobol, shape, Key::new(start), DType::F64);
        let sum: u128 =
            (1..).zip(&wide).map(|(place, x)| place * (x * 2f64.powi(53)) as u128).sum();
        assert_eq!(sum % ((1 << 61) - 1), checksum.into(), "from {start}");
        let cut: Vec<_> =
            wide.iter().map(|x| (x * 2f64.powi(24)).floor() / 2f64.powi(24)).collect();
        assert_same(&points(sobol, shape, Key::new(0), DType::F32), &cut, start);
    }
}

#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn every_device_gives_the_hosts_points_from_any_start() {
    let (plain, scrambled) = (Sobol::unscrambled(), Sobol::new());
    let from = |start| scrambled.with_start(start).unwrap();
    let whole = |shape| Call { shape, ..Call::flat(0, Key::new(1)) };
    let cases = [
        (plain, DType::F32, whole([1, 3, 21_201])),
        (scrambled, DType::F32, whole([1, 1 << 15, 256])),
        (from((1 << 32) - 1001), DType::F32, whole([3, 1000, 12])),
        (
            from(5),
            DType::F32,
            Call { key: Key::new(2).with_engine(Engine::Pcg32), ..whole([1, 1, 1]) },
        ),
        (
            from(1 << 63),
            DType::F32,
            Call { shard: Some(([9, 1 << 40, 6], [2, 77, 0])), ..whole([3, 333, 6]) },
        ),
        (scrambled, DType::F64, whole([1, 999, 1])),
        (from((1 << 40) - 7), DType::F64, whole([1, 5000, 3])),
        (scrambled.normal(), DType::F32, whole([1, 1 << 14, 64])),
        (scrambled.normal(), DType::F64, whole([1, 1 << 12, 64])),
    ];
    for tested in cube_devices() {
        for (sobol, dtype, call) in
            cases.into_iter().filter(|case| tested.device.supports_dtype(case.1))
        {
            let [actual, host] = [&tested.device, &Device::flex()]
                .map(|device| widen(&call.draw(&sobol, device, dtype)));
            let loose = sobol == sobol.normal() && !tested.is_exact();
            let tolerance = if loose { 32.0 * crate::support::epsilon(dtype) } else { 0.0 };
            assert_close(&actual, &host, tolerance, (tested.backend, sobol, dtype, call));
        }
    }
}

#[test]
fn chunks_and_shards_join_and_a_generator_gives_replicates() {
    let (key, dtype) = (Key::new(3), DType::F32);
    let all = points(Sobol::new(), [70_001, 5], key, dtype);
    for start in [1, 64, 65_535] {
        let (shape, expected) = ([70_001 - start, 5], &all[5 * start..]);
        assert_same(
            &points(Sobol::new().with_start(start as u64).unwrap(), shape, key, dtype),
            expected,
            start,
        );
        assert_same(
            &points(Sobol::new(), shape, key.shard_batch(70_001, start), dtype),
            expected,
            start,
        );
    }
    let mut rng = Generator::new(3);
    assert_eq!(points(Sobol::new(), [9, 5], &mut rng, dtype), all[..45]);
    assert_eq!(rng.offset(), 4);
    assert!(
        points(Sobol::new(), [9, 5], &mut rng, dtype)
            .iter()
            .zip(&all)
            .all(|(next, first)| next != first)
    );
    assert!(
        points(Sobol::new(), [0, 5], key, dtype).is_empty()
            && points(Sobol::new(), [5, 0], key, dtype).is_empty()
    );
}

#[test]
fn row_keys_give_a_replicate_each() {
    let keys = Key::new(4).split::<3>();
    let expected = keys.map(|key| points(Sobol::new(), [100, 12], key, DType::F32)).concat();
    for tested in devices() {
        let rows = RowKeys::new(keys, &tested.device).unwrap();
        let drawn = Tensor::<3>::random_with([3, 100, 12], &Sobol::new(), &rows, &tested.device);
        assert_same(&floats(drawn), &expected, tested.backend);
    }
}

#[test]
fn scrambled_points_fill_each_cell_of_every_axis_once() {
    for (bits, dimensions, start) in [(0, 3, 0), (5, 21_201, 32), (12, 300, 0), (17, 4, 3 << 17)] {
        for dtype in [DType::F32, DType::F64] {
            let (count, sobol) = (1 << bits, Sobol::new().with_start(start).unwrap());
            let mut filled = vec![false; count * dimensions];
            for (at, x) in
                points(sobol, [count, dimensions], Key::new(5), dtype).into_iter().enumerate()
            {
                filled[(x * count as f64) as usize * dimensions + at % dimensions] = true;
            }
            assert!(filled.into_iter().all(|filled| filled), "2^{bits} points in {dtype:?}");
        }
    }
}

#[test]
fn each_scrambled_point_is_uniform_down_to_its_finest_digits() {
    let values = points(Sobol::new(), [2, 20_000], Key::new(6), DType::F64);
    for scale in [1.0, 2f64.powi(20), 2f64.powi(36)] {
        let digits: Vec<_> = values.iter().map(|x| (x * scale).fract()).collect();
        assert_eq!(
            crate::support::stats::fits_continuous(&digits[20_000..], |x| x),
            Ok(()),
            "{scale}"
        );
        if scale > 1.0 {
            crate::support::stats::assert_uncorrelated(&digits[..20_000], &digits[20_000..], scale);
        }
    }
}

#[test]
fn normals_are_the_quantiles_of_the_points_and_never_infinite() {
    let (shape, key, standard) = ([1 << 15, 16], Key::new(7), distribution::Normal::standard());
    let exact: Vec<_> = points(Sobol::new(), shape, key, DType::F64)
        .iter()
        .map(|&x| standard.inverse_cdf(x))
        .collect();
    // The points have 53 digits and the normals 64, or 32 in `f32`. That shows in the far tails.
    for (dtype, rounding, cell) in
        [(DType::F32, 1e-6, 2f64.powi(-32)), (DType::F64, 1e-14, 2f64.powi(-52))]
    {
        for (z, exact) in points(Sobol::new().normal(), shape, key, dtype).into_iter().zip(&exact) {
            let steepness = 2.51 * (0.5 * z * z).exp();
            assert!(
                (z - exact).abs() <= rounding + cell * steepness,
                "{dtype:?}: {z} is not {exact}"
            );
        }
    }
}

#[test]
fn unscrambled_normals_are_those_of_the_cells_centres() {
    let (key, sobol, shape) = (Key::new(0), Sobol::unscrambled(), [1024, 3]);
    let quantile = |x: &f64| distribution::Normal::standard().inverse_cdf(x + 0.5 / 1024.0);
    let expected: Vec<_> = points(sobol, shape, key, DType::F64).iter().map(quantile).collect();
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            let options = (&tested.device, dtype);
            let normals = floats(Tensor::<2>::random_with(shape, &sobol.normal(), key, options));
            assert_close(&normals, &expected, 2e-6, (tested.backend, dtype));
            let mean = normals.iter().map(|z| (-z).exp()).sum::<f64>() / 3072.0;
            assert_close(&[mean], &[1.649], 0.005, (tested.backend, dtype));
            let part = Tensor::<2>::random_with(
                [9, 3],
                &sobol.normal(),
                key.shard_batch(1024, 5),
                options,
            );
            assert_same(&floats(part), &normals[15..42], (tested.backend, dtype));
        }
    }
}

#[test]
fn later_dimensions_are_those_of_a_wider_draw() {
    for tested in devices() {
        for sobol in [Sobol::new(), Sobol::unscrambled()] {
            let all = points(sobol, [40, 1100], Key::new(1), DType::F32);
            for (first, len) in [(0, 1), (1, 1), (2, 4), (99, 3), (1099, 1)] {
                let later = sobol.with_first_dimension(first).unwrap();
                let drawn =
                    Tensor::<2>::random_with([40, len], &later, Key::new(1), &tested.device);
                let expected: Vec<_> =
                    all.chunks(1100).flat_map(|point| &point[first..][..len]).copied().collect();
                assert_same(&floats(drawn), &expected, (tested.backend, first));
            }
        }
    }
}

#[test]
fn an_euler_loop_that_draws_one_column_a_step_gets_its_price() {
    const PATHS: usize = 1 << 14;
    for tested in devices() {
        let price = |noise: &mut dyn FnMut(usize) -> Tensor<2>| {
            let walk = (0..16).map(noise).reduce(|sum, step| sum + step).unwrap();
            let spots =
                floats(walk).into_iter().map(|end| (0.2 * end / 4.0 - 0.02).exp_m1().max(0.0));
            spots.sum::<f64>() / PATHS as f64
        };
        let (sobol, device) = (Sobol::new().normal(), &tested.device);
        let column = |sobol, key| Tensor::random_with([PATHS, 1], &sobol, key, device);
        let exact = 2.0 * distribution::Normal::standard().cdf(0.1) - 1.0;
        for key in Key::new(2).split::<4>() {
            let mut rng = Generator::from(key);
            let plain = [
                price(&mut |_| Tensor::random_with([PATHS, 1], &sobol, &mut rng, device)),
                price(&mut |step| column(sobol, key.fold_in(step))),
            ];
            // Five standard errors of what the steps do together, which their own evenness does not remove.
            assert_close(&plain, &[exact; 2], 2.5e-3, tested.backend);
            let placed = price(&mut |step| column(sobol.with_first_dimension(step).unwrap(), key));
            assert_close(&[placed], &[exact], 8e-4, tested.backend);
        }
    }
}

#[test]
fn one_column_has_the_first_dimensions_points_in_another_order() {
    let [mut column, mut first] = [Sobol::new(), Sobol::new().with_first_dimension(0).unwrap()]
        .map(|sobol| points(sobol, [256, 1], Key::new(3), DType::F32));
    assert_ne!(column, first);
    assert_eq!(
        points(Sobol::new().with_start(77).unwrap(), [179, 1], Key::new(3), DType::F32),
        column[77..]
    );
    [&mut column, &mut first].into_iter().for_each(|points| points.sort_by(f64::total_cmp));
    assert_eq!(column, first);
}

#[test]
fn the_error_of_a_smooth_integral_falls_faster_than_the_points_grow() {
    let integrand = |point: &[f64]| {
        point.iter().map(|x| (x / 2.0).exp() / (2.0 * 0.5f64.exp_m1())).product::<f64>()
    };
    let error = |count: usize| {
        root_mean_square(Key::new(8).children().take(24).map(|key| {
            points(Sobol::new(), [count, 8], key, DType::F64).chunks(8).map(integrand).sum::<f64>()
                / count as f64
                - 1.0
        }))
    };
    let order = (error(1 << 7) / error(1 << 17)).log2() / 10.0;
    println!("the error falls as n^-{order:.2}");
    assert!(order > 1.05, "{order}");
}

#[test]
fn an_asian_option_has_a_tenth_of_the_error_of_random_paths() {
    let (paths, steps, volatility, device) = (1 << 16, 64, 0.2, Device::flex());
    let time = |step: usize| (step + 1) as f64 / steps as f64;
    let motion = BrownianMotion::new((0..steps).map(time)).unwrap();
    // The geometric mean is log-normal, so this option has an exact price.
    let mean_time = (0..steps).map(time).sum::<f64>() / steps as f64;
    let overlap = (0..steps * steps).map(|at| time((at / steps).min(at % steps))).sum::<f64>()
        / (steps * steps) as f64;
    let (drift, spread) = (-0.5 * volatility * volatility * mean_time, volatility * overlap.sqrt());
    let cdf = |x| distribution::Normal::standard().cdf(x);
    let exact =
        (drift + 0.5 * spread * spread).exp() * cdf(drift / spread + spread) - cdf(drift / spread);
    let error = |normals: &dyn Fn(Key) -> Tensor<2>| {
        root_mean_square(Key::new(9).children().take(8).map(|key| {
            let means = floats(motion.transform_normals(normals(key), steps).unwrap().mean_dim(1));
            means.iter().map(|mean| (drift + volatility * mean).exp_m1().max(0.0)).sum::<f64>()
                / paths as f64
                - exact
        }))
    };
    let quasi =
        error(&|key| Tensor::random_with([paths, steps], &Sobol::new().normal(), key, &device));
    let pseudo = error(&|key| Tensor::random_normal([paths, steps], 0.0, 1.0, key, &device));
    println!("Sobol paths have {:.0} times less error", pseudo / quasi);
    assert!(10.0 * quasi < pseudo, "{quasi} against {pseudo}");
}

#[test]
fn what_sobol_points_cannot_be_is_refused() {
    let draw = |dimensions, dtype| {
        Tensor::<2>::try_random_with(
            [2, dimensions],
            &Sobol::new(),
            Key::new(0),
            (&Device::flex(), dtype),
        )
    };
    assert_refused(draw(21_202, DType::F32), &["`dimensions`", "21201", "21202"]);
    assert_refused(draw(2, DType::BF16), &["BF16", "F32 or F64"]);
    assert_refused(Sobol::new().with_first_dimension(21_201), &["`first`", "21201"]);
    assert_refused(Sobol::new().with_start(u64::MAX), &["`start`", "2^63"]);
}
