//! Gradients of log-probabilities, against differences of their values.

use super::KEY;
use crate::support::{assert_close, devices, floats};
use burn::tensor::{Device, Int, Tensor};
use burn_rng::prelude::*;

/// From two rows of five entries, and a column of two temperatures.
type Make = fn(Tensor<2>, Tensor<2>) -> Categorical;

const ENTRIES: [f32; 10] = [0.5, 2.0, 1.0, 1.5, 0.25, 3.0, 0.5, 2.5, 1.0, 2.0];

/// The drawn classes, and a weighted sum of their log-probabilities.
fn loss(classes: &Categorical, device: &Device) -> (Vec<f64>, Tensor<1>) {
    let (drawn, log_probs) = classes.draw_with_log_probs([4, 2, 4], KEY, device).unwrap();
    let rewards = Tensor::<3>::random_normal([4, 2, 4], 0.0, 1.0, KEY.fold_in(0), device);
    let log_probs = log_probs.mask_fill(drawn.clone().lower_elem(0), 0.0);
    (floats(drawn), (log_probs * rewards).sum())
}

#[test]
fn log_probabilities_have_the_gradient_of_their_values() {
    let cases: [Make; 8] = [
        |x, _| Categorical::from_logits(x),
        |x, _| Categorical::from_weights(x),
        |x, _| Categorical::from_logits(x).with_temperature(0.7).unwrap().with_top_k(3).unwrap(),
        |x, t| {
            Categorical::from_logits(x)
                .with_temperatures(t.unsqueeze::<3>())
                .with_top_p(0.8)
                .unwrap()
        },
        |x, t| Categorical::from_logits(x).with_temperatures(t.squeeze_dim::<1>(1)),
        |x, _| Categorical::from_logits(x).without_replacement(),
        |x, _| Categorical::from_weights(x).with_min_p(0.45).unwrap().without_replacement(),
        // Each draw leaves only classes that are far less likely.
        |x, _| Categorical::from_logits(x).with_temperature(0.004).unwrap().without_replacement(),
    ];
    let at = [&ENTRIES[..], &[0.8, 1.3]].concat();
    let split = |all: Tensor<1>| {
        (all.clone().narrow(0, 0, 10).reshape([2, 5]), all.narrow(0, 10, 2).reshape([2, 1]))
    };
    for (number, make) in cases.into_iter().enumerate() {
        let moved = |place: usize, by: f32| {
            let (mut all, device) = (at.clone(), &Device::flex());
            all[place] += by;
            let (entries, temperatures) = split(Tensor::from_floats(&all[..], device));
            let (classes, loss) = loss(&make(entries, temperatures), device);
            (classes, floats(loss)[0])
        };
        let slope = |place| {
            let [(above, high), (below, low)] = [1e-3, -1e-3].map(|by| moved(place, by));
            assert_eq!(above, below, "a step has changed a class");
            (high - low) / 2e-3
        };
        let expected: Vec<_> = (0..at.len()).map(slope).collect();
        for tested in devices() {
            let device = &tested.device.clone().autodiff();
            let all = Tensor::<1>::from_floats(&at[..], device).require_grad();
            let (entries, temperatures) = split(all.clone());
            let (classes, loss) = loss(&make(entries, temperatures), device);
            let (plain_classes, plain_loss) = moved(0, 0.0);
            assert_eq!(classes, plain_classes);
            assert_close(&floats(loss.clone()), &[plain_loss], 1e-4, (tested.backend, number));
            let slopes = floats(all.grad(&loss.backward()).unwrap());
            assert_close(&slopes, &expected, 1e-2, (tested.backend, number, &slopes, &expected));
        }
    }
}

#[test]
fn masked_greedy_and_invalid_rows_have_finite_gradients() {
    let (never, nan) = (f32::NEG_INFINITY, f32::NAN);
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let rows =
            [[0.0, never, 0.0], [1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [never; 3], [0.0, nan, 1.0]];
        let logits = Tensor::<2>::from_floats(rows, device).require_grad();
        let temperatures =
            Tensor::<1>::from_floats([1.0, 0.0, 1.0, 1.0, 1.0], device).require_grad();
        let classes = Categorical::from_logits(logits.clone())
            .with_temperatures(temperatures.clone())
            .with_top_ks(Tensor::<1, Int>::from_ints([0, 0, 1, 0, 0], device));
        let (drawn, log_probs) = classes.draw_with_log_probs([5, 1], KEY, device).unwrap();
        let gradients = log_probs.sum().backward();
        let first = if floats(drawn)[0] == 0.0 { 0.5 } else { -0.5 };
        let expected = [&[first, 0.0, -first][..], &[0.0; 12]].concat();
        assert_close(&floats(logits.grad(&gradients).unwrap()), &expected, 1e-6, tested.backend);
        assert_close(
            &floats(temperatures.grad(&gradients).unwrap()),
            &[0.0; 5],
            1e-6,
            tested.backend,
        );

        let weights = Tensor::<1>::from_floats([0.0, 4.0], device).require_grad();
        let (_, log_prob) = Categorical::from_weights(weights.clone())
            .draw_with_log_probs([1], KEY, device)
            .unwrap();
        assert_close(
            &floats(weights.grad(&log_prob.backward()).unwrap()),
            &[-0.25, 0.0],
            1e-5,
            tested.backend,
        );
    }
}
