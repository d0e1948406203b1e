//! Systematic and stratified draws of classes.

use crate::support::{assert_refused, devices, flex, floats};
use burn::tensor::{Device, Int, Tensor};
use burn_rng::prelude::*;

const SCHEMES: [fn(Categorical) -> Categorical; 2] =
    [Categorical::systematic, Categorical::stratified];

fn parents(law: &Categorical, shape: [usize; 2], device: &Device) -> Vec<f64> {
    floats(Tensor::<2, Int>::random_with(shape, law, Key::new(5), device))
}

fn weights(len: usize, device: &Device) -> Tensor<1> {
    (Tensor::<1>::random_uniform([len], 0.0, 1.0, Key::new(1), device) - 0.25).clamp_min(0.0)
}

#[test]
fn each_draw_falls_in_its_own_stratum_and_is_the_same_on_every_device() {
    for tested in devices() {
        for (classes, draws) in [(5, 3), (300, 1000), (1 << 18, 1 << 18)] {
            let chances = floats(weights(classes, &flex().device));
            let total: f64 = chances.iter().sum();
            for (scheme, most_off) in SCHEMES.into_iter().zip([1.0, 2.0]) {
                let [drawn, host] = [&tested.device, &flex().device].map(|device| {
                    parents(
                        &scheme(Categorical::from_weights(weights(classes, device))),
                        [1, draws],
                        device,
                    )
                });
                assert!(drawn.is_sorted());
                assert!(drawn == host || !tested.is_exact(), "{:?}", tested.backend);
                let (mut counts, mut ahead) = (vec![0.0; classes], 0.0);
                drawn.iter().for_each(|&class| counts[class as usize] += 1.0);
                for (count, weight) in counts.into_iter().zip(&chances) {
                    let excess = count - weight / total * draws as f64;
                    ahead += excess;
                    assert!(excess.abs() < most_off + 1e-3 && (*weight > 0.0 || count == 0.0));
                    assert!(f64::abs(ahead) < 1.1, "{:?} {classes}: {ahead}", tested.backend);
                }
            }
        }
    }
}

#[test]
fn every_class_comes_up_as_often_as_its_chance_says() {
    for tested in devices() {
        let (rows, logits) =
            (20_000, Tensor::<1>::from_floats([0.0, 1.0, -2.0, 0.5], &tested.device));
        let chances = floats(burn::tensor::activation::softmax(logits.clone(), 0));
        for (scheme, outcomes) in SCHEMES.into_iter().zip([4, 6]) {
            let drawn = parents(
                &scheme(Categorical::from_logits(logits.clone())),
                [rows, 3],
                &tested.device,
            );
            for (class, chance) in chances.iter().enumerate() {
                let share = drawn.iter().filter(|&&x| x == class as f64).count() as f64
                    / drawn.len() as f64;
                assert!((share - chance).abs() < 0.004, "{class}: {share} is not {chance}");
            }
            // One start gives a new row at each of the three inner boundaries. Independent places give every combination.
            let distinct: std::collections::BTreeSet<_> =
                drawn.chunks(3).map(|row| format!("{row:?}")).collect();
            assert_eq!(distinct.len(), outcomes);
        }
    }
}

#[test]
fn settings_and_invalid_rows_act_as_in_any_draw() {
    for tested in devices() {
        let logits =
            Tensor::<2>::from_floats([[1.0, 2.0, 2.0], [0.0, f32::NAN, 0.0]], &tested.device);
        let law = Categorical::from_logits(logits).systematic();
        let draw =
            |law: burn_rng::Result<Categorical>| parents(&law.unwrap(), [2, 2], &tested.device);
        assert_eq!(draw(law.clone().with_top_k(2)), [1.0, 2.0, -1.0, -1.0]);
        assert_eq!(draw(law.clone().with_temperature(0.0)), [1.0, 1.0, -1.0, -1.0]);
        assert_refused(
            law.draw_with_log_probs([2, 2], Key::new(0), &tested.device),
            &["Systematic", "log-probabilities"],
        );
    }
}
