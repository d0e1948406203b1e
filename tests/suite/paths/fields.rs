//! Fields on grids of two and three axes.

use super::*;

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
