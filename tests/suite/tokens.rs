//! Top-k, top-p and min-p, against a reference that sorts in f64.

use crate::support::{
    Backend, assert_close, assert_refused, catalog::assert_same, devices, floats, stats,
};
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_rng::prelude::*;
use std::collections::BTreeSet;

const NEVER: f64 = f64::NEG_INFINITY;

#[derive(Clone, Copy, Debug)]
struct Settings {
    temperature: f64,
    top_k: usize,
    top_p: f64,
    min_p: f64,
}

const OFF: Settings = Settings { temperature: 0.8, top_k: 1 << 30, top_p: 1.0, min_p: 0.0 };
const SETTINGS: [Settings; 8] = [
    Settings { top_k: 1, ..OFF },
    Settings { top_k: 50, ..OFF },
    Settings { top_p: 0.0, ..OFF },
    Settings { top_p: 0.91, ..OFF },
    Settings { min_p: 1.0, ..OFF },
    Settings { min_p: 0.05, temperature: 2.0, ..OFF },
    Settings { temperature: 3.0, top_k: 200, top_p: 0.77, min_p: 0.1 },
    OFF,
];

/// Each class's probability. Equal logits share their fate, unless the draw is greedy.
fn reference(logits: &[f64], Settings { temperature, top_k, top_p, min_p }: Settings) -> Vec<f64> {
    let mut sorted = logits.to_vec();
    sorted.sort_by(|a, b| b.partial_cmp(a).unwrap());
    let (peak, last) = (sorted[0], sorted[top_k.min(sorted.len()) - 1]);
    if top_k == 1 || top_p == 0.0 {
        let first = logits.iter().position(|&logit| logit == peak);
        return (0..logits.len()).map(|class| f64::from(Some(class) == first)).collect();
    }
    let weight = |logit: f64| ((logit - peak) / temperature).exp();
    sorted.retain(|&logit| logit >= last);
    let (total, mut above, mut floor) =
        (sorted.iter().copied().map(weight).sum::<f64>(), 0.0, peak);
    for logit in sorted {
        if (top_p == 1.0 || above < top_p * total) && weight(logit) >= min_p {
            floor = logit;
        }
        above += weight(logit);
    }
    let kept: Vec<_> =
        logits.iter().map(|&logit| if logit >= floor { weight(logit) } else { 0.0 }).collect();
    let total: f64 = kept.iter().sum();
    kept.iter().map(|weight| weight / total).collect()
}

/// Rows that are spread out, tied, mostly masked, dominated by one class, flat, of both zeros, nearly flat, and falling.
fn rows(classes: usize, dtype: DType) -> Vec<Vec<f64>> {
    let spread = floats(Tensor::<1>::random_normal(
        [classes],
        0.0,
        3.0,
        Key::new(1),
        (&Device::flex(), dtype),
    ));
    let row = |logit: fn(usize, f64) -> f64| {
        spread.iter().enumerate().map(|(class, &x)| logit(class, x)).collect()
    };
    vec![
        row(|_, x| x),
        row(|_, x| x.round() - 20.0),
        row(|class, x| if class % 97 == 0 { x } else { NEVER }),
        row(|class, x| if class == 3 { 90.0 } else { x }),
        row(|_, _| -2.5),
        row(|_, x| 0f64.copysign(x)),
        row(|_, x| x / 4.0),
        row(|class, _| -1.5 * (class as f64 + 1.0).ln() - 100.0),
    ]
}

fn tensor(rows: &[Vec<f64>], dtype: DType, device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(rows.concat(), [rows.len(), rows[0].len()]), (device, dtype))
}

/// Sets only the filters that act, in the opposite order.
fn filtered(logits: Tensor<2>, settings: Settings) -> Categorical {
    let classes = Categorical::from_logits(logits);
    let classes =
        if settings.min_p > 0.0 { classes.with_min_p(settings.min_p).unwrap() } else { classes };
    let classes =
        if settings.top_p < 1.0 { classes.with_top_p(settings.top_p).unwrap() } else { classes };
    let classes = if settings.top_k < OFF.top_k {
        classes.with_top_k(settings.top_k).unwrap()
    } else {
        classes
    };
    classes.with_temperature(settings.temperature).unwrap()
}

/// Each class must be the one that the reference's mask gives, with the reference's probability.
#[track_caller]
fn assert_as_reference(
    (tokens, log_probs): (Tensor<2, Int>, Tensor<2>),
    rows: &[Vec<f64>],
    settings: &[Settings],
    exact: bool,
) {
    let (shape, device) = (tokens.dims(), &Device::flex());
    let chances: Vec<_> =
        rows.iter().zip(settings).map(|(row, &settings)| reference(row, settings)).collect();
    let mask = |(row, chances): (&Vec<f64>, &Vec<f64>)| {
        row.iter().zip(chances).map(|(&x, &p)| if p > 0.0 { x } else { NEVER }).collect()
    };
    let masked =
        tensor(&rows.iter().zip(&chances).map(mask).collect::<Vec<_>>(), DType::F32, device);
    let temperatures: Vec<_> = settings.iter().map(|settings| settings.temperature).collect();
    let plain = Categorical::from_logits(masked)
        .with_temperatures(Tensor::<1>::from_floats(temperatures.as_slice(), device));
    let tokens = floats(tokens);
    if exact {
        assert_same(
            &tokens,
            &floats(Tensor::<2, Int>::random_with(shape, &plain, Key::new(2), device)),
            settings,
        );
    }
    let expected: Vec<_> = tokens
        .iter()
        .enumerate()
        .map(|(at, &token)| chances[at / shape[1]][token as usize].ln())
        .collect();
    assert_close(&floats(log_probs), &expected, 2e-5, settings);
}

#[test]
fn each_filter_keeps_what_sorting_keeps() {
    for tested in devices() {
        let device = &tested.device;
        // A device makes a few draws in the launch that filters, and more in another.
        let few = if tested.backend == Backend::Flex { 200 } else { 4 };
        let halves = tested
            .having(&[DType::F16, DType::BF16])
            .into_iter()
            .map(|dtype| (dtype, 40_008, &SETTINGS[6..7], few));
        for (dtype, classes, all, draws) in [
            (DType::F32, 40_000, &SETTINGS[..], few),
            (DType::F32, 40_000, &SETTINGS[3..4], 200),
            (DType::F32, 9_001, &SETTINGS[3..4], few),
            (DType::F32, 5, &SETTINGS[6..7], few),
        ]
        .into_iter()
        .chain(halves)
        {
            let round =
                |row: &Vec<f64>| floats(tensor(std::slice::from_ref(row), dtype, &Device::flex()));
            let rows: Vec<_> = rows(classes, dtype).iter().map(round).collect();
            for &settings in all {
                let drawn = filtered(tensor(&rows, dtype, device), settings).draw_with_log_probs(
                    [8, draws],
                    Key::new(2),
                    device,
                );
                assert_as_reference(drawn.unwrap(), &rows, &[settings; 8], tested.is_exact());
            }
        }
    }
}

#[test]
fn each_row_takes_its_own_settings_and_a_bad_one_spoils_only_itself() {
    for tested in devices() {
        let (device, row) = (&tested.device, rows(1000, DType::F32).remove(0));
        let draw = |all: &[Settings]| {
            let each = |field: fn(&Settings) -> f64| {
                Tensor::<1>::from_floats(
                    all.iter().map(field).collect::<Vec<_>>().as_slice(),
                    device,
                )
            };
            Categorical::from_logits(tensor(std::slice::from_ref(&row), DType::F32, device))
                .with_min_ps(each(|settings| settings.min_p))
                .with_top_ps(each(|settings| settings.top_p))
                .with_top_ks(each(|settings| settings.top_k as f64).int())
                .with_temperatures(each(|settings| settings.temperature))
                .draw_with_log_probs([all.len(), 50], Key::new(2), device)
                .unwrap()
        };
        assert_as_reference(draw(&SETTINGS), &vec![row.clone(); 8], &SETTINGS, tested.is_exact());

        let bad = [
            Settings { min_p: 1.1, ..OFF },
            Settings { top_p: 1.5, ..OFF },
            Settings { top_p: f64::NAN, ..OFF },
            Settings { min_p: -0.1, ..OFF },
            Settings { temperature: -1.0, ..OFF },
            OFF,
        ];
        let (tokens, log_probs) = draw(&bad);
        for (at, (token, log_prob)) in floats(tokens).into_iter().zip(floats(log_probs)).enumerate()
        {
            assert_eq!((token == -1.0, log_prob.is_nan()), (at < 250, at < 250), "{tested:?} {at}");
        }
    }
}

#[test]
fn a_filter_hides_no_invalid_entry_and_keeps_infinite_logits() {
    for tested in devices() {
        let (nan, inf) = (f64::NAN, f64::INFINITY);
        let rows =
            [[1.0, nan, 5.0], [1.0, -nan, 5.0], [NEVER; 3], [1.0, inf, 5.0], [-3e38, NEVER, NEVER]]
                .map(Vec::from);
        let classes = filtered(
            tensor(&rows, DType::F32, &tested.device),
            Settings { top_k: 1, ..SETTINGS[6] },
        );
        let tokens = Tensor::<2, Int>::random_with([5, 1], &classes, Key::new(0), &tested.device);
        assert_eq!(floats(tokens), [-1.0, -1.0, -1.0, 1.0, 0.0], "{tested:?}");
    }
}

#[test]
fn weights_are_filtered_too_and_draws_without_replacement_run_out() {
    for tested in devices() {
        let device = &tested.device;
        let weights = Tensor::<1>::from_floats([1.0, 8.0, 0.0, 4.0, 2.0, 1.0], device);
        let classes =
            Categorical::from_weights(weights).with_top_k(5).unwrap().with_min_p(0.1).unwrap();
        // The two greatest hold exactly 0.75, so they are all that it keeps.
        let nucleus = classes.clone().with_top_p(0.75).unwrap();
        let tokens = floats(Tensor::<1, Int>::random_with([9000], &nucleus, Key::new(0), device));
        let counts = [1.0, 3.0].map(|class| tokens.iter().filter(|&&token| token == class).count());
        assert_eq!(
            (counts[0] + counts[1], stats::chi_square(&counts, &[2.0 / 3.0, 1.0 / 3.0])),
            (9000, Ok(()))
        );

        let distinct = classes.with_top_p(0.8).unwrap().without_replacement();
        let (tokens, log_probs) = distinct.draw_with_log_probs([4], Key::new(0), device).unwrap();
        assert_eq!(floats(tokens.sort(0)), [-1.0, 1.0, 3.0, 4.0], "{tested:?}");
        assert_close(&floats(log_probs)[2..3], &[0.0], 1e-6, "the last class is certain");
    }
}

#[test]
fn log_probabilities_come_with_the_plain_classes_in_shards_and_at_no_temperature() {
    let (key, device) = (Key::new(1), &Device::flex());
    let classes = Categorical::from_logits(Tensor::<1>::from_floats([0.0, 1.0, 1.0], device));
    let (part, _) = classes.draw_with_log_probs([2, 9], key.shard([5, 9], [3, 0]), device).unwrap();
    assert_eq!(
        floats(part),
        floats(Tensor::<2, Int>::random_with([5, 9], &classes, key, device).narrow(0, 3, 2))
    );
    assert_eq!(classes.draw_with_log_probs([2, 0], key, device).unwrap().1.dims(), [2, 0]);
    let greedy = classes.with_temperature(0.0).unwrap().with_top_p(0.5).unwrap();
    let (token, log_prob) = greedy.draw_with_log_probs([1], key, device).unwrap();
    assert_eq!([floats(token), floats(log_prob)], [[1.0], [0.0]]);
}

/// The classes that come up in each row.
fn kept(classes: &Categorical, rows: usize, device: &Device) -> Vec<Vec<i64>> {
    let tokens = floats(Tensor::<2, Int>::random_with([rows, 500], classes, Key::new(0), device));
    let distinct = |row: &[f64]| BTreeSet::from_iter(row.iter().map(|&token| token as i64));
    tokens.chunks(500).map(|row| distinct(row).into_iter().collect()).collect()
}

#[test]
fn classes_that_meet_a_setting_exactly_meet_it() {
    for tested in devices() {
        let device = &tested.device;
        let weights = Tensor::<1>::from_floats([10.0, 6.0, 3.0, 1.0], device);
        for unit in [f32::from_bits(1), 3e37] {
            let extreme = Tensor::<1>::from_floats([10.0, 6.0, 3.0, 1.0].map(|x| x * unit), device);
            let nucleus = Categorical::from_weights(extreme).with_top_p(0.79).unwrap();
            assert_eq!(kept(&nucleus, 1, device), [[0, 1]], "{tested:?} {unit}");
        }
        for classes in
            [Categorical::from_weights(weights.clone()), Categorical::from_logits(weights.log())]
        {
            let each = |settings: [f32; 3]| Tensor::<1>::from_floats(settings, device);
            let first = |counts: [i64; 3]| counts.map(|count| Vec::from_iter(0..count));
            assert_eq!(kept(&classes.clone().with_top_p(0.5).unwrap(), 1, device), [[0]]);
            let top_p = classes.clone().with_top_ps(each([0.8, 0.95, 0.50001]));
            assert_eq!(kept(&top_p, 3, device), first([2, 3, 2]), "{tested:?}");
            let min_p = classes.with_min_ps(each([0.6, 0.3, 0.1]));
            assert_eq!(kept(&min_p, 3, device), first([2, 3, 4]), "{tested:?}");
        }
    }
}

#[test]
fn a_top_k_of_1_is_greedy_and_one_of_0_or_below_sets_no_limit() {
    for tested in devices() {
        let device = &tested.device;
        let entries = Tensor::<1>::from_floats([2.0, 5.0, 5.0], device);
        for classes in
            [Categorical::from_logits(entries.clone()), Categorical::from_weights(entries)]
        {
            assert_eq!(kept(&classes.clone().with_top_k(1).unwrap(), 2, device), [[1]; 2]);
            assert_eq!(kept(&classes.clone().with_top_k(0).unwrap(), 1, device), [[0, 1, 2]]);
            let each = classes.with_top_ks(Tensor::<1, Int>::from_ints([1, 2, 0, -1], device));
            let expected = [vec![1], vec![1, 2], vec![0, 1, 2], vec![0, 1, 2]];
            assert_eq!(kept(&each, 4, device), expected, "{tested:?}");
        }
    }
}

#[test]
fn a_setting_for_each_row_may_be_a_column() {
    for tested in devices() {
        let device = &tested.device;
        let classes = Categorical::from_logits(Tensor::<1>::from_floats([0.0, 1.0, 0.5], device))
            .with_temperatures(Tensor::<2>::from_floats([[0.0], [1.0], [1.0]], device))
            .with_top_ks(Tensor::<2, Int>::from_ints([[3], [3], [2]], device));
        assert_eq!(kept(&classes, 3, device), [vec![1], vec![0, 1, 2], vec![1, 2]], "{tested:?}");
    }
}

#[test]
fn bad_scalars_are_refused() {
    let device = &Device::flex();
    let classes = |dtype| Categorical::from_logits(Tensor::<1>::zeros([4], (device, dtype)));
    assert_refused(classes(DType::F32).with_top_p(1.01), &["`top_p`", "1.01"]);
    assert_refused(classes(DType::F32).with_min_p(f64::NAN), &["`min_p`", "NaN"]);
    let draw = |classes: Categorical| {
        Tensor::<2, Int>::try_random_with([2, 1], &classes, Key::new(0), device)
    };
    assert_refused(draw(classes(DType::F64).with_top_k(2).unwrap()), &["F64", "cast"]);
    assert_refused(
        draw(classes(DType::F32).with_top_ps(Tensor::<1>::ones([3], device))),
        &["`top_p`", "[3]"],
    );
}
