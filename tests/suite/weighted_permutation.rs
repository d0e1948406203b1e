//! Classes in a weighted random order.

use crate::support::{assert_refused, catalog::assert_same, devices, stats};
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_rng::prelude::*;

const KEY: Key = Key::new(31);

fn draw(
    shape: [usize; 2],
    order: &WeightedPermutation,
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
        (WeightedPermutation::from_weights(tensor(weights, DType::F32)), weights),
        (
            WeightedPermutation::from_weights(tensor(weights.map(|w| w * 1e-300), DType::F64)),
            weights,
        ),
        (
            WeightedPermutation::from_logits(tensor(weights.map(|w| w.ln() - 1.0), DType::F32)),
            weights,
        ),
        (
            WeightedPermutation::from_logits(tensor(steps.map(|x| x - 8e6), DType::F32)),
            steps.map(f64::exp),
        ),
        (WeightedPermutation::from_logits(tensor([-1e30; 4], DType::F32)), [1.0; 4]),
        (WeightedPermutation::from_logits(tensor([f64::INFINITY; 4], DType::F64)), [1.0; 4]),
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
    let order = WeightedPermutation::from_weights(Tensor::<1>::ones([len], &device));
    let drawn = draw([1, len], &order, KEY, &device);
    stats::flat(drawn[..len / 16].iter().map(|&class| class as usize * 64 / len), 64).unwrap();
    stats::flat(drawn.chunks(2).map(|pair| usize::from(pair[0] < pair[1])), 2).unwrap();
}

#[test]
fn every_device_gives_the_hosts_order_and_a_draw_is_the_start_of_a_longer_one() {
    for (rows, classes, draws) in
        [(3, 1, 1), (3, 7, 7), (3, 300, 5), (2, 5003, 700), (1, 70_001, 70_001)]
    {
        let entries = Tensor::<2>::random_uniform([rows, classes], 0.1, 4.0, KEY, &Device::flex());
        for from in [WeightedPermutation::from_weights, WeightedPermutation::from_logits] {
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
        let order = WeightedPermutation::from_weights(Tensor::<1>::ones([1 << 16], &tested.device));
        let last = draw([2, 3], &order, KEY.shard([130, 3], [128, 0]), &tested.device);
        assert_eq!(
            draw([130, 3], &order, KEY, &tested.device)[128 * 3..],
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
        let by_weight =
            draw([5, 3], &WeightedPermutation::from_weights(tensor(weights.into())), KEY, device);
        assert_eq!(by_weight, [&[2, 1][..], &[-1; 13]].concat(), "{:?}", tested.backend);
        let by_logit =
            draw([3, 3], &WeightedPermutation::from_logits(tensor(logits.into())), KEY, device);
        assert_eq!(by_logit, by_weight[..9], "{:?}", tested.backend);
    }
}

#[test]
fn too_many_draws_or_classes_and_unsigned_dtypes_are_refused() {
    let device = Device::flex();
    let refused = |classes: usize, draws, dtype, parts: &[&str]| {
        let order =
            WeightedPermutation::from_weights(Tensor::<1>::ones([1], &device).expand([classes]));
        assert_refused(
            Tensor::<1, Int>::try_random_with([draws], &order, KEY, (&device, dtype)),
            parts,
        );
    };
    refused(3, 4, DType::I32, &["`shape`", "at most 3"]);
    refused((1 << 26) + 1, 1, DType::I32, &["`classes`", "2^26"]);
    refused(3, 1, DType::U32, &["U32", "I32 or I64"]);
}
