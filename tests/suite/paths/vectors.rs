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

#[test]
fn a_matrix_that_is_no_covariance_is_refused_with_the_cause() {
    let of = |matrix: [[f64; 2]; 2]| MultivariateNormal::new([0.0; 2], matrix);
    assert_refused(
        of([[1.0, 0.5], [0.4, 1.0]]),
        &["symmetric", "0.5 at [1, 0] as at [0, 1]", "0.4"],
    );
    assert_refused(of([[1.0, 0.0], [0.0, -1e-9]]), &["positive semi-definite", "[1, 1]"]);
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
