//! Permutations and Dirichlet vectors.

use crate::support::{
    assert_close, assert_refused, catalog::assert_same, devices, floats, oracle, stats,
};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;
use burn_rng_kernels::{__private::rows::Bijection, engines::Block};
use statrs::distribution::{self as exact, ContinuousCDF};

fn permutations(count: usize, len: usize, key: Key, device: &Device) -> Vec<usize> {
    let tensor =
        Tensor::<2, Int>::random_with([count, len], &Permutation, key, (device, DType::I32));
    tensor.into_data().iter::<i32>().map(|x| x as usize).collect()
}

fn cycles(permutation: &[usize]) -> usize {
    let mut seen = vec![false; permutation.len()];
    let opens_cycle = |&start: &usize| {
        let (fresh, mut at) = (!seen[start], start);
        while !std::mem::replace(&mut seen[at], true) {
            at = permutation[at];
        }
        fresh
    };
    (0..permutation.len()).filter(opens_cycle).count()
}

#[test]
fn every_row_is_a_permutation_and_the_same_on_every_device() {
    for len in [0, 1, 2, 3, 5, 255, 257, 10_007] {
        let host = permutations(3, len, Key::new(1).with_offset(3), &Device::flex());
        for row in host.chunks(len.max(1)) {
            let mut sorted = row.to_vec();
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..len));
        }
        for tested in devices() {
            assert_same(
                &permutations(3, len, Key::new(1).with_offset(3), &tested.device),
                &host,
                (tested.backend, len),
            );
        }
        assert_eq!(
            permutations(1, len, Key::new(1).with_offset(11), &Device::flex()),
            host[2 * len..]
        );
    }
}

#[test]
fn all_orders_of_a_few_items_are_equally_likely() {
    for (len, orders) in [(2, 2), (3, 6), (4, 24), (5, 120), (6, 720)] {
        let rank = |order: &[usize]| {
            (0..len).fold(0, |rank, at| {
                rank * (len - at) + order[at..].iter().filter(|&&x| x < order[at]).count()
            })
        };
        let rows = permutations(240_000, len, Key::new(2), &Device::flex());
        stats::flat(rows.chunks(len).map(rank), orders).unwrap();
        // A data loader takes the bijection at any length.
        let (bijection, keys) =
            (Bijection::new(len as u32), oracle::words(Key::new(2), 4 * 240_000));
        let order = |key: &[u32]| {
            let key = Block::new(key[0], key[1], key[2], key[3]);
            rank(&Vec::from_iter((0..len as u32).map(|at| bijection.at(key, at) as usize)))
        };
        stats::flat(keys.chunks(4).map(order), orders).unwrap();
    }
}

#[test]
fn short_permutations_are_shuffles_by_their_rows_words_on_every_device() {
    for ([count, len], offset) in [([3, 0], 0), ([3, 1], 0), ([2000, 11], 3), ([70, 256], 8)] {
        let key = Key::new(1).with_offset(offset);
        let shuffled = |row: &[u32]| {
            let [seed, stream] = [0, 2].map(|at| u64::from(row[at]) | u64::from(row[at + 1]) << 32);
            let words = oracle::words(Key::new(seed).with_stream(stream), 2 * len);
            let mut order: Vec<_> = (0..len).collect();
            for (at, pair) in words.chunks(2).enumerate() {
                let fraction = u128::from(pair[0]) | u128::from(pair[1]) << 32;
                order.swap(at, ((fraction * (at as u128 + 1)) >> 64) as usize);
            }
            order
        };
        let expected: Vec<_> = oracle::words(key, 4 * count).chunks(4).flat_map(shuffled).collect();
        for tested in devices() {
            let drawn = permutations(count, len, key, &tested.device);
            assert_same(&drawn, &expected, (tested.backend, len));
        }
    }
}

#[test]
fn parities_cycles_positions_and_neighbours_are_those_of_uniform_permutations() {
    for (len, count) in [(256, 4000), (264, 20_000), (1000, 4000), (1 << 16, 256)] {
        let all = permutations(count, len, Key::new(3), &Device::flex());
        let cycles: Vec<_> = all.chunks(len).map(cycles).collect();
        stats::flat(cycles.iter().map(|cycles| cycles % 2), 2).unwrap();
        stats::assert_mean(
            &cycles.iter().map(|&c| c as f64).collect::<Vec<_>>(),
            (1..=len).map(|k| 1.0 / k as f64).sum(),
            len,
        );
        stats::flat(all.iter().enumerate().map(|(at, x)| at % len * 8 / len * 8 + x * 8 / len), 64)
            .unwrap();
        // The cipher's grid would show in the differences between items a row or a column apart.
        for apart in [1, len.isqrt()] {
            let gaps = all.chunks(len).flat_map(|row| {
                row.iter().zip(&row[apart..]).map(|(a, b)| (a + len - b) % len - 1)
            });
            stats::flat(gaps, len - 1).unwrap();
        }
    }
}

#[test]
fn a_shuffle_reorders_one_axis_and_carries_gradients() {
    for tested in devices() {
        let device = tested.device.clone().autodiff();
        let order: Vec<_> =
            permutations(1, 7, Key::new(4), &device).into_iter().map(|x| x as f64).collect();
        let x = Tensor::<1, Int>::arange(0..7, &device).float().expand([2, 7]).require_grad();
        let shuffled = x.clone().random_shuffle(1, Key::new(4));
        assert_eq!(floats(shuffled.clone()), order.repeat(2));
        let gradients = (shuffled.square() / 2.0).sum().backward();
        assert_eq!(floats(x.grad(&gradients).unwrap()), floats(x.clone()));
        assert_refused(x.try_random_shuffle(2, Key::new(4)), &["`axis`", "2"]);
    }
    let narrow = Tensor::<1, Int>::try_random_with(
        [257],
        &Permutation,
        Key::new(4),
        (&Device::flex(), DType::U8),
    );
    assert_refused(narrow, &["`n`", "257", "U8"]);
}

fn dirichlet(alpha: &[f64], rows: usize, device: &Device, dtype: DType) -> Vec<f64> {
    let law = Dirichlet::new(Tensor::<1>::from_data(alpha, (device, DType::F32)));
    floats(Tensor::<2>::random_with([rows, alpha.len()], &law, Key::new(5), (device, dtype)))
}

#[test]
fn dirichlet_components_are_betas_that_sum_to_one() {
    let alpha = [0.5, 1.0, 6.0];
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            let values = dirichlet(&alpha, 50_000, &tested.device, dtype);
            assert!(values.chunks(3).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-6));
            for (column, &own) in alpha.iter().enumerate() {
                let (component, beta) = (
                    values.iter().skip(column).step_by(3),
                    exact::Beta::new(own, 7.5 - own).unwrap(),
                );
                stats::fits_continuous(&component.copied().collect::<Vec<_>>(), |x| beta.cdf(x))
                    .unwrap();
            }
            if tested.is_exact() {
                assert_same(
                    &values,
                    &dirichlet(&alpha, 50_000, &Device::flex(), dtype),
                    (tested.backend, dtype),
                );
            }
        }
    }
}

#[test]
fn dirichlet_rows_survive_tiny_concentrations_and_mark_invalid_ones() {
    for tested in devices() {
        let values = dirichlet(&[1e-4; 600], 200, &tested.device, DType::F32);
        let sums: Vec<f64> = values.chunks(600).map(|row| row.iter().sum()).collect();
        assert_close(&sums, &[1.0; 200], 1e-5, tested.backend);

        let law = Dirichlet::new(Tensor::<2>::from_data(
            [[1.0, -1.0], [1.0, 1.0], [f32::NAN, 1.0], [0.0, 0.0]],
            &tested.device,
        ));
        let values = floats(Tensor::<2>::random_with([4, 2], &law, Key::new(6), &tested.device));
        assert!(
            values
                .iter()
                .map(|x| x.is_nan())
                .eq([true, true, false, false, true, true, true, true]),
            "{:?}",
            tested.backend
        );
    }
}

#[test]
fn a_concentration_of_zero_gives_a_component_of_exactly_zero() {
    for tested in devices() {
        let values = dirichlet(&[3.0, 0.0, 1.0], 20_000, &tested.device, DType::F32);
        let column = |at: usize| values.iter().skip(at).step_by(3).copied().collect::<Vec<_>>();
        stats::assert_mean(&column(0), 0.75, "the first");
        stats::assert_mean(&column(2), 0.25, "the last");
        assert!(column(1).iter().all(|&x| x == 0.0), "{:?}", tested.backend);
    }
}

#[test]
fn long_dirichlet_rows_are_the_hosts_on_every_device() {
    // The longer one's sums take two launches.
    for len in [100_000, (1 << 22) + 300] {
        let draw = |device: &Device| {
            let halves = Dirichlet::new(Tensor::<1>::full([1], 1.5, device));
            floats(Tensor::<1>::random_with([len], &halves, Key::new(7), device))
        };
        let host = draw(&Device::flex());
        for tested in devices() {
            let tolerance = if tested.is_exact() { 0.0 } else { 1e-3 };
            let drawn = draw(&tested.device);
            let differing =
                drawn.iter().zip(&host).filter(|(x, host)| (*x - *host).abs() > tolerance * *host);
            assert!(
                differing.count() <= if tested.is_exact() { 0 } else { len / 10_000 },
                "{:?}",
                tested.backend
            );
            assert_close(&[drawn.iter().sum()], &[1.0], 1e-4, tested.backend);
        }
    }
}

#[test]
fn short_dirichlet_rows_are_the_hosts_on_every_device() {
    for len in [1, 3, 16, 100, 256, 257] {
        let alpha: Vec<_> = (0..len).map(|at| 0.25 + (at % 7) as f64 / 2.0).collect();
        let host = dirichlet(&alpha, 101, &Device::flex(), DType::F32);
        for tested in devices() {
            let drawn = dirichlet(&alpha, 101, &tested.device, DType::F32);
            assert_close(&drawn, &host, if tested.is_exact() { 0.0 } else { 1e-5 }, (&tested, len));
        }
    }
}
