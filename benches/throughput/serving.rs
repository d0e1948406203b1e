//! The cases of generative models: tokens, a key for each row, and rounding.

use crate::{draws::sizes, harness::Bench};
use burn::tensor::{DType, Float, Int, Tensor, activation::softmax};
use burn_rng::{Distribution, prelude::*};

const CLASSES: usize = 128_256;
const TEMPERATURE: f64 = 0.8;

fn top_k_by_ops(logits: Tensor<2>) -> Tensor<2, Int> {
    let (best, order) = logits.topk_with_indices(50, 1);
    order.gather(1, softmax(best / TEMPERATURE, 1).categorical(1))
}

fn top_p_by_ops(logits: Tensor<2>) -> Tensor<2, Int> {
    let (chances, order) = softmax(logits / TEMPERATURE, 1).sort_descending_with_indices(1);
    let beyond = (chances.clone().cumsum(1) - chances.clone()).greater_elem(0.9);
    order.gather(1, chances.mask_fill(beyond, 0.0).categorical(1))
}

fn dtypes(bench: &Bench) -> impl Iterator<Item = DType> {
    [DType::F32, DType::BF16].into_iter().filter(|&dtype| bench.device.supports_dtype(dtype))
}

/// Top-p keeps about 1,000 tokens of logits that deviate by 3, and half of all where they deviate by 1.
pub fn tokens(bench: &Bench) {
    let (device, all_rows) =
        (&bench.device, if bench.is_gpu() { &[1, 64, 512][..] } else { &[1, 64] });
    let shapes = || dtypes(bench).flat_map(|dtype| all_rows.iter().map(move |&rows| (dtype, rows)));
    for (name, deviation) in [("tokens", 3.0), ("flat-tokens", 1.0)] {
        for (dtype, rows) in shapes() {
            let name = format!("{name}/{}/{rows}x{CLASSES}", dtype.name());
            let Some(case) = bench.case(name, rows * CLASSES) else { continue };
            let logits = Tensor::<2>::random_normal(
                [rows, CLASSES],
                0.0,
                deviation,
                bench.key(),
                (device, dtype),
            );
            let plain =
                Categorical::from_logits(logits.clone()).with_temperature(TEMPERATURE).unwrap();
            let draw = |classes: Categorical| {
                move || Tensor::<2, Int>::random_with([rows, 1], &classes, bench.key(), device)
            };
            let keys = RowKeys::new(bench.key().children().take(rows), device).unwrap();
            let each =
                (plain.clone().with_temperatures(Tensor::<1>::full([rows], TEMPERATURE, device)))
                    .with_top_ks(Tensor::<1, Int>::full([rows], 50, device))
                    .with_top_ps(Tensor::<1>::full([rows], 0.9, device));
            let case = case
                .with_output(rows)
                .op("top-p", draw(plain.clone().with_top_p(0.9).unwrap()))
                .op("top-k", draw(plain.clone().with_top_k(50).unwrap()))
                .op("per-row", || Tensor::<2, Int>::random_with([rows, 1], &each, &keys, device))
                .op("unfiltered", draw(plain))
                .op("argmax", || logits.clone().argmax(1));
            // On other devices, Burn sorts on the host.
            if bench.is_flex() && dtype == DType::F32 {
                case.op("burn-top-p", || top_p_by_ops(logits.clone()))
                    .op("burn-top-k", || top_k_by_ops(logits.clone()))
                    .run();
            } else {
                case.run();
            }
        }
    }
}

/// Four drafts in each row, beside a filtered draw from all the target's positions. The drafter's logits are the target's with noise.
pub fn drafts(bench: &Bench) {
    let (device, rows) = (&bench.device, if bench.is_gpu() { 64 } else { 4 });
    for dtype in dtypes(bench) {
        let name = format!("verify/{}/{rows}x5x{CLASSES}", dtype.name());
        let Some(case) = bench.case(name, rows * 5 * CLASSES) else { continue };
        let logits =
            Tensor::<3>::random_normal([rows, 5, CLASSES], 0.0, 3.0, bench.key(), (device, dtype));
        let guessed = logits.clone().narrow(1, 0, 4);
        let guessed = guessed.random_normal_like(0.0, 0.3, bench.key()) + guessed;
        let [target, drafter] = [logits, guessed].map(|logits| {
            let law = Categorical::from_logits(logits).with_temperature(TEMPERATURE).unwrap();
            law.with_top_p(0.9).unwrap()
        });
        let draw = |law: &Categorical, positions| {
            Tensor::<3, Int>::random_with([rows, positions, 1], law, bench.key(), device)
        };
        let drafts = draw(&drafter, 4).reshape([rows, 4]);
        let chances = Categorical::from_weights(drafter.probabilities::<3>(device).unwrap());
        let verify = |drafter| target.verify_drafts(drafts.clone(), drafter, bench.key()).unwrap();
        case.with_output(rows * 5)
            .op("ours", || verify(Some(&drafter)))
            .op("from-chances", || verify(Some(&chances)))
            .op("certain-drafts", || verify(None))
            .op("draw", || draw(&target, 5))
            .run();
    }
}

pub fn row_keys(bench: &Bench) {
    rows_of(bench, "uniform", Uniform::new(0.0, 1.0).unwrap());
    rows_of(bench, "normal", Normal::new(0.0, 1.0).unwrap());
    let (device, shape) = (&bench.device, [sizes(bench)[0] / 16_384, 16_384]);
    let Some(case) =
        bench.case(format!("row-keys-dropout/f32/{}x16384", shape[0]), shape[0] * shape[1])
    else {
        return;
    };
    let keys = RowKeys::new(bench.key().children().take(shape[0]), device).unwrap();
    let x = Tensor::<2>::random_normal(shape, 0.0, 1.0, bench.key(), device);
    case.op("ours", || x.clone().random_dropout(0.1, &keys))
        .op("one-key", || x.clone().random_dropout(0.1, bench.key()))
        .run();
}

fn rows_of(bench: &Bench, name: &str, distribution: impl Distribution<Float>) {
    let (device, shape) = (&bench.device, [sizes(bench)[0] / 16_384, 16_384]);
    let Some(case) =
        bench.case(format!("row-keys-{name}/f32/{}x16384", shape[0]), shape[0] * shape[1])
    else {
        return;
    };
    let keys = RowKeys::new(bench.key().children().take(shape[0]), device).unwrap();
    case.op("ours", || Tensor::<2>::random_with(shape, &distribution, &keys, device))
        .op("one-key", || Tensor::<2>::random_with(shape, &distribution, bench.key(), device))
        .run();
}

pub fn rounding(bench: &Bench) {
    let (device, [len, _]) = (&bench.device, sizes(bench));
    for dtype in [DType::BF16, DType::F16].into_iter().filter(|&dtype| device.supports_dtype(dtype))
    {
        let Some(case) = bench.case(format!("round/{}/{len}", dtype.name()), len) else { continue };
        let x = Tensor::<1>::random_normal([len], 0.0, 1.0, bench.key(), device);
        case.op("ours", || x.clone().random_round(dtype, bench.key()))
            .op("cast", || x.clone().cast(dtype))
            .run();
    }
}
