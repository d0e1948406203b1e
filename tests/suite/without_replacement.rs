//! Classes without replacement. Many draws, or few classes, run a race; the others walk a tree.

use crate::support::{assert_close, catalog::assert_same, devices, floats, stats};
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_rng::prelude::*;

const KEY: Key = Key::new(31);

fn by_weights<const D: usize>(weights: Tensor<D>) -> Categorical {
    Categorical::from_weights(weights).without_replacement()
}

fn by_logits<const D: usize>(logits: Tensor<D>) -> Categorical {
    Categorical::from_logits(logits).without_replacement()
}

fn draw(
    shape: [usize; 2],
    order: &Categorical,
    source: impl KeySource,
    device: &Device,
) -> Vec<i32> {
    Tensor::<2, Int>::random_with(shape, order, source, (device, DType::I32))
        .into_data()
        .iter()
        .collect()
}

#[test]
fn ordered_pairs_have_the_chances_of_draws_without_replacement() {
    let (device, weights) = (Device::flex(), [1.0, 2.0, 3.0, 10.0f64]);
    let pairs = (0..4).flat_map(|first| (0..4).map(move |second| (first, second)));
    let pairs: Vec<_> = pairs.filter(|(first, second)| first != second).collect();
    let chances = |weights: [f64; 4]| {
        let total: f64 = weights.iter().sum();
        let chance =
            |&(a, b): &(usize, usize)| weights[a] / total * weights[b] / (total - weights[a]);
        pairs.iter().map(chance).collect::<Vec<_>>()
    };
    let tensor = |entries: [f64; 4], dtype| Tensor::<1>::from_data(entries, (&device, dtype));
    let steps = [0.0, 0.5, 1.0, 2.5];
    let cases = [
        (by_weights(tensor(weights, DType::F32)), weights),
        (by_weights(tensor(weights.map(|w| w * 1e-300), DType::F64)), weights),
        (by_logits(tensor(weights.map(|w| w.ln() - 1.0), DType::F32)), weights),
        (by_logits(tensor(steps.map(|x| x - 8e6), DType::F32)), steps.map(f64::exp)),
        (
            by_logits(tensor(steps, DType::F32)).with_temperature(0.5).unwrap(),
            steps.map(|x| (2.0 * x).exp()),
        ),
        (by_logits(tensor([-1e30; 4], DType::F32)), [1.0; 4]),
        (by_logits(tensor([f64::INFINITY; 4], DType::F64)), [1.0; 4]),
    ];
    for (number, (order, weights)) in cases.into_iter().enumerate() {
        let drawn = draw([200_000, 2], &order, KEY, &device);
        let count = |&(a, b): &(usize, usize)| {
            drawn.chunks(2).filter(|row| *row == [a as i32, b as i32]).count()
        };
        let counts: Vec<_> = pairs.iter().map(count).collect();
        assert_eq!(counts.iter().sum::<usize>(), 200_000);
        stats::chi_square(&counts, &chances(weights))
            .unwrap_or_else(|error| panic!("{number}: {error}"));
    }
}

#[test]
fn a_long_row_of_equal_weights_favours_no_class_and_no_order() {
    let (device, len) = (Device::flex(), 1 << 22);
    let order = by_weights(Tensor::<1>::ones([len], &device));
    let drawn = draw([1, len], &order, KEY, &device);
    stats::flat(drawn[..len / 16].iter().map(|&class| class as usize * 64 / len), 64).unwrap();
    stats::flat(drawn.chunks(2).map(|pair| usize::from(pair[0] < pair[1])), 2).unwrap();
}

#[test]
fn every_device_gives_the_hosts_order_and_a_race_is_the_start_of_a_longer_one() {
    for (rows, classes, draws) in
        [(3, 1, 1), (3, 7, 7), (3, 300, 18), (2, 5003, 700), (1, 70_001, 70_001)]
    {
        let entries = Tensor::<2>::random_uniform([rows, classes], 0.1, 4.0, KEY, &Device::flex());
        for from in [by_weights, by_logits] {
            let on = |device: &Device, draws| {
                let order = from(Tensor::<2>::from_data(entries.to_data(), device));
                draw([rows, draws], &order, KEY.with_offset(classes as u64 % 2), device)
            };
            let (host, all) = (on(&Device::flex(), draws), on(&Device::flex(), classes));
            for (row, whole) in host.chunks(draws).zip(all.chunks(classes)) {
                let mut sorted = whole.to_vec();
                sorted.sort_unstable();
                assert!(sorted.into_iter().eq(0..classes as i32) && whole.starts_with(row));
            }
            for tested in devices() {
                let drawn = on(&tested.device, draws);
                if tested.is_exact() {
                    assert_same(&drawn, &host, (tested.backend, classes));
                }
                // A shader's rounding may swap two classes that finish together.
                let near = |at: usize| {
                    host[at.saturating_sub(2)..host.len().min(at + 3)].contains(&drawn[at])
                };
                assert!((0..host.len()).all(near), "{:?} {classes}", tested.backend);
            }
        }
    }
}

#[test]
fn rows_in_several_batches_equal_a_shard_of_them() {
    for tested in devices() {
        let order = by_weights(Tensor::<1>::ones([1 << 16], &tested.device));
        let last = draw([2, 256], &order, KEY.shard([130, 256], [128, 0]), &tested.device);
        assert_eq!(
            draw([130, 256], &order, KEY, &tested.device)[128 * 256..],
            last,
            "{:?}",
            tested.backend
        );
    }
}

#[test]
fn a_row_gives_minus_one_where_it_has_no_class_left_or_an_invalid_entry() {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let weights =
        [[0.0, 1e-30, 1e30], [0.0; 3], [1.0, nan, 1.0], [1.0, 1.0, -1.0], [inf, 1.0, 1.0]];
    let logits = [[-inf, -1e30, inf], [-inf; 3], [1.0, nan, 1.0]];
    for tested in devices() {
        let device = &tested.device;
        let tensor = |data: TensorData| Tensor::<2>::from_data(data, device);
        let by_weight = draw([5, 3], &by_weights(tensor(weights.into())), KEY, device);
        assert_eq!(by_weight, [&[2, 1][..], &[-1; 13]].concat(), "{:?}", tested.backend);
        let by_logit = draw([3, 3], &by_logits(tensor(logits.into())), KEY, device);
        assert_eq!(by_logit, by_weight[..9], "{:?}", tested.backend);
    }
}

#[test]
fn both_methods_give_distinct_classes_with_the_chances_that_were_left() {
    // A tree with few repeats and with many, one of a single level, one over several launches, and a race.
    for (classes, draws, temperature) in
        [(5000, 20, 1.0), (5000, 20, 0.02), (9, 9, 2.0), (700, 600, 2.0), (700, 300, 1.0)]
    {
        let logits = Tensor::<2>::random_normal([3, classes], 0.0, 1.0, KEY, &Device::flex());
        let on = |device: &Device| {
            let logits = Tensor::<2>::from_data(logits.to_data(), device);
            by_logits(logits).with_temperature(temperature).unwrap()
        };
        let host = draw([3, draws], &on(&Device::flex()), KEY, &Device::flex());
        let mut expected = Vec::new();
        for (logits, drawn) in floats(logits.clone()).chunks(classes).zip(host.chunks(draws)) {
            let mut left: Vec<_> = logits.iter().map(|logit| (logit / temperature).exp()).collect();
            for &class in drawn {
                expected.push((left[class as usize] / left.iter().sum::<f64>()).ln());
                assert!(std::mem::take(&mut left[class as usize]) > 0.0, "{class} came twice");
            }
        }
        for tested in devices() {
            let (device, what) = (&tested.device, (tested.backend, classes, draws, temperature));
            let (drawn, log_probs) =
                on(device).draw_with_log_probs([3, draws], KEY, device).unwrap();
            assert_same(&drawn.into_data().iter::<i32>().collect::<Vec<_>>(), &host, what);
            assert_same(&draw([3, draws], &on(device), KEY, device), &host, what);
            assert_close(&floats(log_probs), &expected, 1e-4, what);
        }
    }
}
