//! Fields on grids of two and three axes.

use super::*;
use burn_rng_kernels::__private::gaussian::{FieldEmbedding, LinearMap, Mixture, Waves};

fn fields(
    field: &GaussianField,
    shape: [usize; 4],
    source: impl KeySource,
    device: &Device,
    dtype: DType,
) -> Vec<f64> {
    floats(Tensor::<4>::random_with(shape, field, source, (device, dtype)))
}

/// What each normal adds to a field, solved by Gauss and Jordan from as many fields as one has normals.
fn field_responses(field: &GaussianField, [a, b, c]: [usize; 3]) -> Vec<f64> {
    let (mut rng, device, len) = (Generator::new(1), Device::flex(), a * b * c);
    fields(field, [1, a, b, c], &mut rng, &device, DType::F64);
    let size = rng.offset() as usize / 2;
    let values = fields(field, [size, a, b, c], Key::new(1), &device, DType::F64);
    let normals = oracle::normals(Key::new(1), size * size, true);
    let mut rows: Vec<_> =
        normals.chunks(size).zip(values.chunks(len)).map(|(z, x)| [z, x].concat()).collect();
    for k in 0..size {
        let best =
            (k..size).max_by(|&i, &j| rows[i][k].abs().total_cmp(&rows[j][k].abs())).unwrap();
        rows.swap(k, best);
        let pivot: Vec<_> = rows[k].iter().map(|x| x / rows[k][k]).collect();
        for row in &mut rows {
            let factor = row[k];
            row.iter_mut().zip(&pivot).for_each(|(x, pivot)| *x -= factor * pivot);
        }
        rows[k] = pivot;
    }
    rows.iter().flat_map(|row| &row[size..]).copied().collect()
}

#[test]
fn a_field_has_exactly_its_covariance_padded_or_not() {
    let cases = [
        (Covariance::exponential(1.0), vec![1.0, 0.7], [1, 3, 6]),
        (Covariance::squared_exponential(2.0), vec![1.0, 2.0], [1, 3, 2]),
        (Covariance::matern(1.5, 0.8), vec![1.0, 0.6, 0.9], [2, 5, 4]),
        (Covariance::from_fn(|d| 1.0 / (1.0 + d * d).powi(3)), vec![0.5, 1.0, 2.0], [6, 1, 3]),
    ];
    for (covariance, spacing, grid) in cases {
        let covariance = covariance.unwrap().with_variance(2.0).unwrap();
        let field = GaussianField::new(&covariance, spacing.clone()).unwrap();
        let place = |at: usize| [at % grid[2], at / grid[2] % grid[1], at / grid[2] / grid[1]];
        assert_covariance(&field_responses(&field, grid), grid.iter().product(), 1e-10, |s, t| {
            let along = |(axis, step): (usize, &f64)| {
                (place(s)[axis].abs_diff(place(t)[axis]) as f64 * step).powi(2)
            };
            covariance.at(spacing.iter().rev().enumerate().map(along).sum::<f64>().sqrt())
        });
    }
}

#[test]
fn only_the_ratio_of_spacing_to_length_counts() {
    for tested in devices() {
        let values = |size: f64| {
            let field = GaussianField::new(&Covariance::exponential(size).unwrap(), [size; 2]);
            fields(&field.unwrap(), [1, 1, 6, 5], Key::new(1), &tested.device, DType::F32)
        };
        let of_function = |size: f64| {
            let covariance = Covariance::from_fn(move |d| (-d / size).exp()).unwrap();
            let field = GaussianField::new(&covariance, [size; 2]).unwrap();
            fields(&field, [1, 1, 6, 5], Key::new(1), &tested.device, DType::F32)
        };
        for size in [1e-300, 1e-200, 1e200, 1e308] {
            assert_close(&values(size), &values(1.0), 1e-6, (tested.backend, size));
        }
        for size in [1e-200, 1e200] {
            assert_close(&of_function(size), &values(1.0), 1e-6, (tested.backend, size));
        }
    }
}

#[test]
fn a_sum_of_waves_has_exactly_its_covariance_at_any_length() {
    let decades = |from: i32, to: i32| Vec::from_iter((from..=to).map(|power| 3f64.powi(power)));
    let cases = [
        (decades(-9, 4), [5, 4]),
        (decades(-50, 4), [1, 200]),
        (decades(-14, -14), [40, 3]),
        (decades(-2, -2), [1, 40]),
    ];
    for (rates, grid) in cases {
        let terms: Vec<_> = rates.iter().map(|rate| (rate.ln(), 1.0)).collect();
        let waves = Waves::new(&Mixture::new(&terms, &[2.0, 1.0]), &grid, 3.0);
        let (mut unit, len) = (vec![0.0; waves.normals()], waves.row_len());
        let mut responses = vec![0.0; unit.len() * len];
        for (at, response) in responses.chunks_mut(len).enumerate() {
            unit[at] = 1.0;
            waves.apply::<f64>(&unit, response);
            unit[at] = 0.0;
        }
        assert_covariance(&responses, len, 1e-11, |s, t| {
            let (down, across) = (t / grid[1] - s / grid[1], (t % grid[1]).abs_diff(s % grid[1]));
            let square = (4 * down * down + across * across) as f64;
            3.0 * rates.iter().map(|rate| (-rate * square).exp()).sum::<f64>() / rates.len() as f64
        });
    }
}

/// If it did, a field would be padded further, and get other values.
#[test]
fn the_screen_never_passes_over_a_valid_embedding() {
    let mut refused = 0;
    for (count, halves) in [(1, vec![32, 16]), (12, vec![32, 16]), (12, vec![8, 16, 2])] {
        for length in (0..120).map(|at| 0.1 * 1.05f64.powi(at)) {
            let rates: Vec<_> = (0..count).map(|at| 2f64.powi(at) / (length * length)).collect();
            let terms: Vec<_> = rates.iter().map(|rate| (rate.ln(), 1.0)).collect();
            let spacing = &[1.0, 1.5, 6.0][..halves.len()];
            if Mixture::new(&terms, spacing).screen(&halves).is_err() {
                let at = |d: f64| rates.iter().map(|rate| (-rate * d * d).exp()).sum();
                let lags = FieldEmbedding::lags(&halves, spacing, at);
                assert!(FieldEmbedding::new(&halves, lags).is_err(), "{halves:?}, {length}");
                refused += 1;
            }
        }
    }
    assert!((50..300).contains(&refused), "{refused}");
}

/// None has a circulant embedding. The first two have a dense factor, and the others are sums of waves.
#[test]
fn a_field_may_be_far_smaller_than_its_correlation_length() {
    let cases = [
        (Covariance::exponential(20.0), vec![1.0; 3], [400, 8, 8, 8]),
        (Covariance::from_fn(|d| 1.0 / (1.0 + d * d / 400.0)), vec![1.0, 2.0, 3.0], [400, 3, 4, 5]),
        (Covariance::matern(1.5, 0.5), vec![1.0 / 32.0; 3], [40, 32, 32, 32]),
        (Covariance::squared_exponential(500.0), vec![1.0, 3.0, 9.0], [1000, 6, 5, 7]),
        (Covariance::exponential(1e4), vec![1.0, 3.0], [200, 1, 64, 47]),
    ];
    for (covariance, spacing, shape @ [count, a, b, c]) in cases {
        let covariance = covariance.unwrap().with_variance(2.0).unwrap();
        let (field, key) = (GaussianField::new(&covariance, spacing.clone()).unwrap(), Key::new(3));
        let (host, len) = (fields(&field, shape, key, &Device::flex(), DType::F32), a * b * c);
        let of_each = |mean: &dyn Fn(&[f64]) -> f64| Vec::from_iter(host.chunks(len).map(mean));
        stats::assert_mean(&of_each(&|field| field[len / 2].powi(2)), 2.0, shape);
        for (step, (stride, side)) in spacing.iter().rev().zip([(1, c), (c, b), (b * c, a)]) {
            for lag in [1, side - 1] {
                let starts = || (0..len).filter(|at| at / stride % side + lag < side);
                let squares = of_each(&|field| {
                    let square = |at: usize| (field[at + lag * stride] - field[at]).powi(2);
                    starts().map(square).sum::<f64>() / starts().count() as f64
                });
                let expected = 2.0 * (2.0 - covariance.at(lag as f64 * step));
                stats::assert_mean(&squares, expected, (shape, stride, lag));
            }
        }
        // Seven of the largest are more than one batch.
        for tested in devices() {
            let shard =
                fields(&field, [7, a, b, c], key.shard_batch(count, 1), &tested.device, DType::F32);
            assert_close(&shard, &host[len..8 * len], 1e-5, (tested.backend, shape));
        }
        let offsets = [0, 1].map(|rows| {
            let mut rng = Generator::new(1);
            fields(
                &field,
                [rows, a, b, c],
                (&mut rng).shard_batch(3, 1),
                &Device::flex(),
                DType::F32,
            );
            rng.offset()
        });
        assert_eq!(offsets[0], offsets[1], "an empty shard of {shape:?}");
    }
}

/// The third has more than one batch, and the fourth an axis of more than one pass.
#[test]
fn devices_agree_on_fields_and_their_shards() {
    let covariance = Covariance::exponential(2.0).unwrap();
    let [flat, solid] =
        [2, 3].map(|axes| GaussianField::new(&covariance, vec![1.0; axes]).unwrap());
    let key = Key::new(2);
    let cases = [
        (&flat, [2, 3, 252, 255], key),
        (&solid, [2, 30, 20, 26], key.with_engine(Engine::Pcg32)),
        (&flat, [1, 100, 252, 255], key),
        (&flat, [1, 1, 16_386, 20], key),
    ];
    for (field, shape, key) in cases {
        let host = fields(
            field,
            [shape[0] + 1, shape[1], shape[2], shape[3]],
            key,
            &Device::flex(),
            DType::F32,
        );
        for tested in devices() {
            let shard =
                fields(field, shape, key.shard_batch(shape[0] + 1, 1), &tested.device, DType::F32);
            assert_close(&shard, &host[host.len() - shard.len()..], 1e-5, (tested.backend, shape));
        }
    }
    for (tested, shape) in
        devices().iter().flat_map(|tested| [(tested, [0, 1, 4, 4]), (tested, [1, 1, 0, 4])])
    {
        assert!(fields(&flat, shape, key, &tested.device, DType::F32).is_empty());
    }
}

#[test]
fn what_no_field_can_be_is_refused() {
    let (device, covariance) = (Device::flex(), Covariance::exponential(1.0).unwrap());
    assert_refused(GaussianField::new(&covariance, [1.0]), &["`spacing`", "two or three"]);
    assert_refused(GaussianField::new(&covariance, [1.0, 0.0]), &["`spacing`", "0.0"]);
    let solid = GaussianField::new(&covariance, [1.0; 3]).unwrap();
    assert_refused(Tensor::<2>::try_random_with([4, 4], &solid, Key::new(0), &device), &["3 axes"]);
    assert_refused(
        Tensor::<3>::try_random_with([514, 513, 513], &solid, Key::new(0), &device),
        &["2^30"],
    );
    let cut = Key::new(0).shard([8, 4, 4], [4, 0, 0]);
    assert_refused(
        Tensor::<3>::try_random_with([4, 4, 4], &solid, cut, &device),
        &["last three axes"],
    );
    let draw = |covariance: fn(f64) -> f64| {
        let field = GaussianField::new(&Covariance::from_fn(covariance)?, [1.0; 2])?;
        Tensor::<2>::try_random_with([4097, 4097], &field, Key::new(0), &device)
    };
    assert_refused(draw(|d| f64::from(d < 1.5)), &["negative eigenvalue", "size 67108864"]);
    assert_refused(draw(|d| (1.0 - d).sqrt()), &["`covariance`", "NaN"]);
}
