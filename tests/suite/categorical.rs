//! Classes from logits and weights.

use crate::support::{assert_refused, catalog::assert_same, devices, devices_with, oracle, stats};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;

const NEVER: f32 = f32::NEG_INFINITY;

fn classes(law: &Categorical, shape: [usize; 2], key: Key, device: &Device) -> Vec<i32> {
    Tensor::<2, Int>::random_with(shape, law, key, (device, DType::I32))
        .into_data()
        .iter()
        .collect()
}

fn counts(classes: impl IntoIterator<Item = i32>, len: usize) -> Vec<usize> {
    let mut counts = vec![0; len];
    classes.into_iter().for_each(|class| counts[class as usize] += 1);
    counts
}

fn normalised(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}

#[test]
fn classes_follow_their_logits_and_weights_at_every_depth() {
    for tested in devices() {
        let device = &tested.device;
        for len in [2, 16, 17, 300] {
            let entries: Vec<f32> =
                (0..len).map(|class| 1.0 + (class * 7 % 11) as f32 / 4.0).collect();
            let laws = |device| {
                let tensor = Tensor::<1>::from_floats(entries.as_slice(), device);
                [
                    Categorical::from_logits(tensor.clone() + 1000.0)
                        .with_temperature(1.5)
                        .unwrap(),
                    Categorical::from_weights(tensor),
                ]
            };
            let entries = entries.iter().map(|&x| f64::from(x));
            let chances =
                [normalised(entries.clone().map(|x| (x / 1.5).exp())), normalised(entries)];
            let host = Device::flex();
            for ((law, on_host), chances) in laws(device).iter().zip(&laws(&host)).zip(&chances) {
                let drawn = classes(law, [50, 2000], Key::new(1), device);
                assert_eq!(
                    stats::chi_square(&counts(drawn.clone(), len), chances),
                    Ok(()),
                    "{:?} {len}",
                    tested.backend
                );
                if tested.is_exact() {
                    assert_same(
                        &drawn,
                        &classes(on_host, [50, 2000], Key::new(1), &host),
                        (tested.backend, len),
                    );
                }
            }
        }
    }
}

#[test]
fn a_class_without_weight_is_never_drawn() {
    for tested in devices() {
        let device = &tested.device;
        let laws = [
            Categorical::from_weights(Tensor::<1>::from_floats([0.0, 1.0, 0.0], device)),
            Categorical::from_logits(Tensor::<1>::from_floats([NEVER, -3e38, NEVER], device)),
        ];
        for law in laws {
            for key in oracle::extreme_keys() {
                assert_eq!(
                    classes(&law, [1, 2048], key, device),
                    [1; 2048],
                    "{:?}",
                    tested.backend
                );
            }
        }
    }
}

#[test]
fn a_third_of_draws_fall_in_the_lighter_half_of_33_million_classes() {
    for tested in devices() {
        let half = |weight: f32| Tensor::<1>::full([1 << 24], weight, (&tested.device, DType::F16));
        if tested.device.supports_dtype(DType::F16) {
            let drawn = classes(
                &Categorical::from_weights(Tensor::cat(vec![half(2.0), half(1.0)], 0)),
                [1, 60_000],
                Key::new(2),
                &tested.device,
            );
            stats::chi_square(
                &counts(drawn.iter().map(|class| class >> 24), 2),
                &[2.0 / 3.0, 1.0 / 3.0],
            )
            .unwrap();
            stats::flat(drawn.iter().map(|&class| class as usize % 256), 256).unwrap();
        } else {
            assert_refused(
                Tensor::<1>::try_random_with(
                    [1],
                    &Normal::new(0.0, 1.0).unwrap(),
                    Key::new(2),
                    (&tested.device, DType::F16),
                ),
                &["F16"],
            );
        }
    }
}

#[test]
fn a_row_with_no_class_or_an_invalid_entry_gives_minus_one() {
    for tested in devices() {
        let device = &tested.device;
        for len in [3, 40] {
            let row = |fill: f32, last: f32| (1..len).map(move |_| fill).chain([last]);
            let matrix = |rows: [(f32, f32); 4]| {
                Tensor::<1>::from_floats(
                    rows.into_iter()
                        .flat_map(|(fill, last)| row(fill, last))
                        .collect::<Vec<_>>()
                        .as_slice(),
                    device,
                )
                .reshape([4, len])
            };
            let logits =
                matrix([(NEVER, NEVER), (0.0, f32::NAN), (0.0, f32::INFINITY), (NEVER, 0.0)]);
            let last = len - 1;
            assert_eq!(
                classes(&Categorical::from_logits(logits.clone()), [4, 1], Key::new(3), device),
                [-1, -1, last, last],
                "{:?}",
                tested.backend
            );
            let weights = matrix([(0.0, 0.0), (1.0, -1.0), (1.0, f32::INFINITY), (0.0, 1e-30)]);
            assert_eq!(
                classes(&Categorical::from_weights(weights), [4, 1], Key::new(3), device),
                [-1, -1, -1, last],
                "{:?}",
                tested.backend
            );
            let cold = Categorical::from_logits(logits)
                .with_temperatures(Tensor::<1>::from_floats([1.0, 1.0, -1.0, f32::NAN], device));
            assert_eq!(
                classes(&cold, [4, 1], Key::new(3), device),
                [-1; 4],
                "{:?}",
                tested.backend
            );
        }
    }
}

#[test]
fn temperature_zero_is_the_first_largest_logit_and_rows_have_their_own() {
    for tested in devices() {
        let device = &tested.device;
        let logits: Vec<f32> =
            (0..1000).map(|class| if class % 300 == 77 { 1.0 } else { 0.999 }).collect();
        let law = Categorical::from_logits(Tensor::<1>::from_floats(logits.as_slice(), device));
        let drawn = classes(
            &law.clone().with_temperatures(Tensor::<1>::from_floats([0.0, 1e-5, 1.0], device)),
            [3, 400],
            Key::new(4),
            device,
        );
        assert_eq!(drawn[..400], [77; 400]);
        stats::chi_square(
            &counts(
                drawn[400..800].iter().map(|class| if class % 300 == 77 { class / 300 } else { 4 }),
                4,
            ),
            &[0.25; 4],
        )
        .unwrap();
        assert!(drawn[800..].iter().filter(|&class| class % 300 == 77).count() < 20);
        let best = law.with_temperature(0.0).unwrap().without_replacement();
        assert_eq!(classes(&best, [1, 5], Key::new(4), device), [77, 377, 677, 977, 0]);
    }
}

#[test]
fn draws_without_replacement_are_successive_draws_from_what_is_left() {
    for tested in devices() {
        let device = &tested.device;
        for spacing in [1, 100] {
            let mut weights = vec![0f32; 3 * spacing + 1];
            (0..3).for_each(|class| weights[class * spacing] = class as f32 + 1.0);
            let law =
                Categorical::from_weights(Tensor::<1>::from_floats(weights.as_slice(), device))
                    .without_replacement();
            let drawn = classes(&law, [12_000, 4], Key::new(6), device);
            let order = |row: &[i32]| {
                let [a, b, c] = [0, 1, 2].map(|at| row[at] / spacing as i32);
                assert!(a + b + c == 3 && a != b && row[3] == -1, "{:?} {row:?}", tested.backend);
                2 * a + i32::from(b > c)
            };
            let chances = [2.0 / 30.0, 3.0 / 30.0, 2.0 / 24.0, 6.0 / 24.0, 3.0 / 18.0, 6.0 / 18.0];
            stats::chi_square(&counts(drawn.chunks(4).map(order), 6), &chances).unwrap();
        }
    }
}

#[test]
fn bad_shapes_and_options_are_refused() {
    let device = Device::flex();
    let entries = Tensor::<2>::ones([2, 3], &device);
    let draw = |law: &Categorical, shape: [usize; 2], dtype| {
        Tensor::<2, Int>::try_random_with(shape, law, Key::new(7), (&device, dtype))
    };
    let law = Categorical::from_logits(entries.clone());
    assert_refused(draw(&law, [3, 1], DType::I32), &["`logits`", "[2, 3]"]);
    assert_refused(draw(&law, [2, 1], DType::U8), &["U8"]);
    assert_refused(
        draw(&law.clone().without_replacement(), [2, 4], DType::I32),
        &["at most 3 draws"],
    );
    assert_refused(law.with_temperature(-1.0), &["`temperature`", "-1.0"]);
    assert_refused(
        draw(
            &Categorical::from_weights(entries).with_temperature(2.0).unwrap(),
            [2, 1],
            DType::I32,
        ),
        &["`temperature`", "weights"],
    );
    assert_refused(
        draw(&Categorical::from_logits(Tensor::<2>::ones([2, 0], &device)), [2, 1], DType::I32),
        &["`classes`", "0"],
    );
}

#[test]
fn broadcast_entries_give_what_their_copies_would_at_the_cost_of_one() {
    for tested in devices() {
        let device = &tested.device;
        let logits = Tensor::<2>::random_normal([3, 300], 0.0, 1.0, Key::new(1), device);
        let draw =
            |law| Tensor::<3, Int>::random_with([5, 3, 2], &law, Key::new(2), device).into_data();
        let copies = Tensor::stack::<3>(vec![logits.clone(); 5], 0);
        let [broadcast, copied] =
            [Categorical::from_logits(logits), Categorical::from_logits(copies)];
        assert_eq!(draw(broadcast.clone()), draw(copied.clone()));
        assert_eq!(draw(broadcast.without_replacement()), draw(copied.without_replacement()));

        // A tree for each row would take 80 GB.
        let flat = Categorical::from_logits(Tensor::<1>::zeros([1 << 20], device));
        let drawn = classes(&flat, [100_000, 1], Key::new(3), device);
        stats::flat(drawn.into_iter().map(|class| class as usize >> 14), 64).unwrap();
    }
}

#[test]
fn entries_of_any_size_keep_their_proportions() {
    // How entries are read, and the entry of a class that is never drawn.
    type Kind = (fn(Tensor<1>) -> Categorical, f64);
    let logits: Kind = (Categorical::from_logits, f64::NEG_INFINITY);
    let weights: Kind = (Categorical::from_weights, 0.0);
    let cases = [
        (weights, DType::F32, [3e38, 1e38], 0.25_f64),
        (weights, DType::F32, [1e-45, 1e-45], 0.5),
        (weights, DType::F32, [-0.0, 1e-45], 1.0),
        (weights, DType::F64, [1e-50, 2e-50], 2.0 / 3.0),
        (weights, DType::F64, [1.5e308, 5e307], 0.25),
        (weights, DType::F64, [1e-300, 1e300], 1.0),
        (logits, DType::F64, [-1e9, -1e9 + 20.0], 1.0),
        (logits, DType::F64, [1e12, 1e12 + 2f64.ln()], 2.0 / 3.0),
        (logits, DType::F64, [-2e300, -1e300], 1.0),
    ];
    for tested in devices() {
        for ((make, none), dtype, pair, chance) in cases {
            // Apart, the two meet only in a parent node.
            for gap in [0, 40].into_iter().filter(|_| tested.device.supports_dtype(dtype)) {
                let entries = [vec![pair[0]], vec![none; gap], vec![pair[1]]].concat();
                let entries = Tensor::from_data(entries.as_slice(), (&tested.device, dtype));
                let drawn = classes(&make(entries), [1, 20_000], Key::new(9), &tested.device);
                let counts = counts(drawn, gap + 2);
                let share = counts[gap + 1] as f64 / 20_000.0;
                let error = 5.0 * (chance * (1.0 - chance) / 20_000.0).sqrt();
                assert_eq!(counts[0] + counts[gap + 1], 20_000);
                assert!((share - chance).abs() <= error, "{:?} {pair:?}: {share}", tested.backend);
            }
        }
    }
}

#[test]
fn f64_logits_are_told_apart_when_greedy_and_after_the_largest_is_taken() {
    for tested in devices_with(DType::F64) {
        let logits = |row: [f64; 3]| {
            Categorical::from_logits(Tensor::<1>::from_data(row, (&tested.device, DType::F64)))
        };
        let greedy = logits([1.0, 1.0 + 1e-12, 0.0]).with_temperature(0.0).unwrap();
        assert_eq!(classes(&greedy, [1, 1], Key::new(1), &tested.device), [1]);
        let in_turn = logits([0.0, -1e9, -1e9 + 25.0]).without_replacement();
        assert_eq!(classes(&in_turn, [50, 3], Key::new(1), &tested.device), [0, 2, 1].repeat(50));
    }
}

#[test]
fn ordinary_f64_entries_draw_what_their_f32_roundings_do() {
    for tested in devices_with(DType::F64) {
        let device = &tested.device;
        let wide =
            Tensor::<2>::random_uniform([4, 300], 0.0, 9.0, Key::new(1), (device, DType::F64));
        for make in [Categorical::from_logits::<2>, Categorical::from_weights::<2>] {
            let draw = |entries| classes(&make(entries), [4, 5000], Key::new(2), device);
            assert!(
                draw(wide.clone()) == draw(wide.clone().cast(DType::F32)),
                "{:?}",
                tested.backend
            );
        }
    }
}

#[test]
fn many_rows_without_replacement_share_one_row_of_weights_on_the_host() {
    let (device, len) = (&Device::flex(), 100_000);
    let weights = Tensor::<1>::random_uniform([len], 0.0, 1.0, Key::new(1), device);
    let distinct = |weights: Tensor<2>| Categorical::from_weights(weights).without_replacement();
    let drawn = classes(&distinct(weights.clone().unsqueeze()), [len, 2], Key::new(2), device);
    assert!(drawn.chunks(2).all(|pair| pair[0] != pair[1] && pair[0] >= 0));
    let copies = weights.unsqueeze().repeat_dim(0, 30) + 0.0;
    assert_eq!(drawn[..60], classes(&distinct(copies), [30, 2], Key::new(2), device));
}

#[test]
fn a_long_row_without_replacement_is_a_whole_permutation_on_every_device() {
    for tested in devices() {
        let logits = Tensor::<1>::random_uniform([20_000], 0.5, 1.0, Key::new(1), &tested.device);
        // With a temperature, one unit makes the draws in turn.
        let distinct =
            Categorical::from_logits(logits).with_temperature(2.0).unwrap().without_replacement();
        let mut drawn = classes(&distinct, [1, 20_000], Key::new(2), &tested.device);
        drawn.sort_unstable();
        assert!(drawn.into_iter().eq(0..20_000), "{:?}", tested.backend);
    }
}

/// The host takes another way once a row has many draws.
#[test]
fn many_draws_begin_with_the_few_of_the_same_key() {
    let (host, key) = (&Device::flex(), Key::new(3));
    let logits = Tensor::<2>::random_normal([3, 5000], 0.0, 4.0, key, host);
    let hidden = Tensor::random_bernoulli([3, 5000], 0.7, Key::new(4), host);
    let logits = logits.mask_fill(hidden, f32::NEG_INFINITY).slice_fill([2..3, 9..10], f32::NAN);
    let laws = [
        Categorical::from_weights(logits.clone().exp()),
        Categorical::from_logits(logits.clone()).with_top_k(40).unwrap(),
        Categorical::from_logits(logits.clone()).with_temperature(0.0).unwrap(),
        Categorical::from_logits(logits).with_temperature(3.0).unwrap(),
    ];
    for law in laws {
        let (few, many) = (classes(&law, [3, 300], key, host), classes(&law, [3, 9000], key, host));
        assert_eq!(few, many.chunks(9000).flat_map(|row| row[..300].to_vec()).collect::<Vec<_>>());
    }
}
