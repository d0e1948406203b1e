//! Brownian bridges and multivariate normals.

use super::*;

#[test]
fn a_bridge_has_the_covariance_of_brownian_motion_on_any_grid() {
    let halving = (0..40).rev().map(|power| 0.5f64.powi(power)).collect();
    let uneven = (0..37).map(|at| f64::from(at * at) / 7.0).collect();
    for times in [vec![0.0], vec![2.0], vec![0.0, 1.0], halving, uneven] {
        let (len, motion) = (times.len(), BrownianMotion::new(times.clone()).unwrap());
        assert_covariance(&responses(&motion, len), len, 1e-12, |s, _| times[s]);
    }
}

#[test]
fn a_bridge_spends_its_first_normals_on_the_coarsest_steps() {
    let peaks = |times: &[f64]| {
        let responses = responses(&BrownianMotion::new(times.to_vec()).unwrap(), times.len());
        let peak = |row: &[f64]| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap();
        responses.chunks(times.len()).map(|row| times[peak(row)]).collect::<Vec<_>>()
    };
    assert_eq!(
        peaks(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]),
        [8.0, 4.0, 2.0, 6.0, 1.0, 3.0, 5.0, 7.0]
    );
    assert_eq!(peaks(&[0.15, 0.3, 0.4, 6.0, 9.0, 10.0]), [10.0, 6.0, 9.0, 0.4, 0.15, 0.3]);
}

#[test]
fn times_that_are_no_grid_are_refused() {
    assert_refused(BrownianMotion::new([]), &["`times`", "none"]);
    assert_refused(BrownianMotion::new([1.0, 2.0, 2.0]), &["increasing at index 2", "[2.0, 2.0]"]);
    assert_refused(BrownianMotion::new([-1.0, 2.0]), &["`times`", "-1.0"]);
    let motion = BrownianMotion::new([1.0, 2.0]).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([3], &motion, Key::new(0), &Device::flex()),
        &["number of times, 2", "3"],
    );
}

/// `B Bᵀ` for a random `B` of `rank` columns, whose rows have very different sizes.
fn random_covariance(len: usize, rank: usize) -> Vec<f64> {
    let entries = oracle::normals(Key::new(5), 2 * len * rank, true);
    let entry = |row: usize, k: usize| entries[row * rank + k] * 10f64.powi(row as i32 % 5 - 4);
    (0..len * len)
        .map(|at| (0..rank).map(|k| entry(at / len, k) * entry(at % len, k)).sum())
        .collect()
}

#[test]
fn a_multivariate_normal_has_its_covariance_whatever_its_rank() {
    for (len, rank) in [(1, 1), (3, 0), (5, 1), (30, 7), (30, 29), (40, 80)] {
        let matrix = random_covariance(len, rank);
        for (dtype, tolerance) in [(DType::F64, 1e-11), (DType::F32, 1e-3)] {
            let data = TensorData::new(matrix.clone(), [len, len]).convert_dtype(dtype);
            let law = MultivariateNormal::new(&vec![0.0; len][..], data).unwrap();
            assert_covariance(&responses(&law, len), len, tolerance, |s, t| matrix[s * len + t]);
        }
    }
    let shifted = MultivariateNormal::new([10.0, 20.0], [[4.0, 2.0], [2.0, 10.0]]).unwrap();
    assert_close(&responses(&shifted, 2), &[12.0, 21.0, 10.0, 23.0], 1e-14, "Cholesky's factor");
    let wide =
        MultivariateNormal::from_factor([0.0, 0.0], [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]).unwrap();
    assert_eq!(responses(&wide, 2), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
}

/// That of a squared exponential of length 1, seen at 0.2 and 0.7, with each product rounded by `round`.
fn posterior(points: &[f64], noise: f64, round: fn(f64) -> f64) -> Vec<f64> {
    let prior = |a: f64, b: f64| round((-0.5 * (a - b).powi(2)).exp());
    let (own, shared) = (round(1.0 + noise), prior(0.2, 0.7));
    let entry = |a: f64, b: f64| {
        let weight = |near, far| {
            round((own * prior(a, near) - shared * prior(a, far)) / (own * own - shared * shared))
        };
        round(
            prior(a, b)
                - round(weight(0.2, 0.7) * prior(b, 0.2) + weight(0.7, 0.2) * prior(b, 0.7)),
        )
    };
    points.iter().flat_map(|&a| points.iter().map(move |&b| entry(a, b))).collect()
}

fn centred(matrix: &[f64]) -> MultivariateNormal {
    let len = matrix.len().isqrt();
    MultivariateNormal::new(&vec![0.0; len][..], TensorData::new(matrix.to_vec(), [len, len]))
        .unwrap()
}

#[test]
fn a_covariance_may_carry_the_rounding_of_how_it_was_computed() {
    let line = |len: u32| Vec::from_iter((0..len).map(|at| f64::from(at) / f64::from(len - 1)));
    let single = |x: f64| f64::from(x as f32);
    let cases = [
        (posterior(&line(16), 1e-6, |x| x), 1e-12),
        (posterior(&line(101), 0.0, |x| x), 1e-11),
        (posterior(&[0.2, 0.7], 0.0, |x| x), 1e-14),
        (posterior(&line(101), 1e-6, single), 1e-5),
        (random_covariance(30, 7).into_iter().map(|x| single(x) * 1.1).collect(), 1e-4),
        (vec![2.0, 0.5, 0.5 + 1e-9, 1.0], 1e-9),
        (vec![1.0, 0.0, 0.0, -1e-9], 2e-9),
    ];
    for (matrix, tolerance) in cases {
        let len = matrix.len().isqrt();
        assert_covariance(&responses(&centred(&matrix), len), len, tolerance, |s, t| {
            matrix[s * len + t]
        });
    }
    let (process, constant) =
        (centred(&posterior(&line(16), 1e-6, |x| x)), centred(&[1.0, 0.0, 0.0, -1e-17]));
    for tested in devices() {
        let paths = draw(&process, [20_000, 16], Key::new(7), &tested.device, DType::F32);
        for (end, variance) in [(0, 0.008578), (15, 0.023639)] {
            let squares: Vec<_> = paths.chunks(16).map(|path| path[end].powi(2)).collect();
            stats::assert_mean(&squares, variance, (tested.backend, end));
        }
        let pairs = draw(&constant, [100, 2], Key::new(7), &tested.device, DType::F32);
        assert!(
            pairs.chunks(2).all(|pair| pair[0] != 0.0 && pair[1] == 0.0),
            "{:?}",
            tested.backend
        );
    }
}

#[test]
fn a_component_keeps_its_variance_at_any_scale() {
    let tiny = centred(&[1.0, 5e-16, 0.0, 5e-16, 1e-30, 0.0, 0.0, 0.0, -1e-17]);
    let mut responses = responses(&tiny, 3);
    responses.iter_mut().skip(1).step_by(3).for_each(|x| *x *= 1e15);
    let expected = [[1.0, 0.5, 0.0], [0.5, 1.0, 0.0], [0.0; 3]];
    assert_covariance(&responses, 3, 1e-14, |s, t| expected[s][t]);

    let huge = MultivariateNormal::from_factor([0.0], [[1e200]]).unwrap();
    assert_eq!(super::responses(&huge, 1), [1e200]);
}

#[test]
fn a_matrix_that_is_no_covariance_is_refused_with_the_cause() {
    let of = |matrix: [[f64; 2]; 2]| MultivariateNormal::new([0.0; 2], matrix);
    assert_refused(
        of([[1.0, 0.5], [0.4, 1.0]]),
        &["symmetric", "0.5 at [1, 0] as at [0, 1]", "0.4"],
    );
    assert_refused(of([[1.0, 0.0], [0.0, -1e-6]]), &["positive semi-definite", "[1, 1]"]);
    assert_refused(of([[1e-12, 2e-12], [2e-12, 1e-12]]), &["positive semi-definite", "[1, 0]"]);
    let beside = [[1e5, 0.0, 0.0], [0.0, 0.1, 0.11], [0.0, 0.11, 0.1]];
    assert_refused(
        MultivariateNormal::new([0.0; 3], beside),
        &["positive semi-definite", "[2, 1]"],
    );
    assert_refused(of([[0.0, 0.1], [0.1, 1.0]]), &["positive semi-definite", "[1, 0]"]);
    assert_refused(of([[1.0, f64::NAN], [0.0, 1.0]]), &["finite", "NaN"]);
    let triangle = [[1.0, 0.9, -0.9], [0.9, 1.0, 0.9], [-0.9, 0.9, 1.0]];
    assert_refused(
        MultivariateNormal::new([0.0; 3], triangle),
        &["positive semi-definite", "entry"],
    );
    let hidden = [[1.0, 1.0, 1.0], [1.0, 1.0, 0.5], [1.0, 0.5, 1.0]];
    assert_refused(
        MultivariateNormal::new([0.0; 3], hidden),
        &["positive semi-definite", "[2, 1]"],
    );
    assert_refused(MultivariateNormal::new([0.0; 2], triangle), &["[2, 2]", "[3, 3]"]);
    assert_refused(MultivariateNormal::from_factor([0.0; 2], triangle), &["`factor`", "2 rows"]);
    let law = of([[1.0, 0.0], [0.0, 1.0]]).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([3], &law, Key::new(0), &Device::flex()),
        &["the mean, 2", "3"],
    );
}

/// The last call has more than one batch.
#[test]
fn devices_give_the_hosts_bridges_and_vectors() {
    let motion = BrownianMotion::new((1..=37).map(|at| f64::from(at * at) / 1369.0)).unwrap();
    let vectors =
        MultivariateNormal::new([1.0; 37], TensorData::new(random_covariance(37, 3), [37, 37]))
            .unwrap();
    let whole = |shape| Call { shape, ..Call::flat(0, Key::new(6).with_offset(1)) };
    let shard = Call { shard: Some(([4, 9, 37], [1, 3, 0])), ..whole([2, 5, 37]) };
    for tested in devices() {
        let tolerance = if tested.is_exact() { 0.0 } else { 2e-5 };
        for call in [shard, whole([1, 340_001, 37])] {
            let both = |device| {
                [call.draw(&motion, device, DType::F32), call.draw(&vectors, device, DType::F32)]
            };
            let flex = Device::flex();
            for (actual, host) in both(&tested.device).iter().zip(&both(&flex)) {
                assert_close(&widen(actual), &widen(host), tolerance, (tested.backend, call));
            }
        }
    }
    let all = widen(&whole([4, 9, 37]).draw(&motion, &Device::flex(), DType::F32));
    assert_eq!(
        widen(&shard.draw(&motion, &Device::flex(), DType::F32))[5 * 37..],
        all[21 * 37..26 * 37]
    );
}

/// A GPU works in tiles of 64 places, and leaves out the zeros of a triangular factor.
#[test]
fn devices_give_the_hosts_vectors_of_any_factor() {
    for (len, columns, triangular) in
        [(5, 5, true), (24, 3, false), (132, 132, true), (131, 70, false)]
    {
        let entry = |at: usize| {
            if triangular && at % columns > at / columns {
                0.0
            } else {
                (at % 17) as f64 / 16.0 - 0.4
            }
        };
        let factor = TensorData::new((0..len * columns).map(entry).collect(), [len, columns]);
        let means: Vec<_> = (0..len).map(|at| at as f64 / 8.0).collect();
        let vectors = MultivariateNormal::from_factor(&means[..], factor).unwrap();
        let call = Call { shape: [1, 150, len], ..Call::flat(0, Key::new(6)) };
        for tested in devices() {
            for dtype in tested.having(&[DType::F32, DType::F64]) {
                let [actual, host] = [&tested.device, &Device::flex()]
                    .map(|device| widen(&call.draw(&vectors, device, dtype)));
                assert_close(
                    &actual,
                    &host,
                    if tested.is_exact() { 0.0 } else { 1e-4 },
                    (&tested, len, dtype),
                );
            }
        }
    }
}
