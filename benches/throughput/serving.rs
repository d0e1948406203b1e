//! The cases of generative models: tokens, a key for each row, and rounding.

use crate::{draws::sizes, harness::Bench};
use burn::tensor::{DType, Float, Int, Tensor, activation::softmax};
use burn_rng::{Distribution, prelude::*};

const CLASSES: usize = 131_072;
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

pub fn tokens(bench: &Bench) {
    type Filter = (
        &'static str,
        fn(Categorical) -> burn_rng::Result<Categorical>,
        fn(Tensor<2>) -> Tensor<2, Int>,
    );
    let filters: [Filter; 2] = [
        ("top-k", |classes| classes.with_top_k(50), top_k_by_ops),
        ("top-p", |classes| classes.with_top_p(0.9), top_p_by_ops),
    ];
    let device = &bench.device;
    for (rows, (name, filter, by_ops)) in
        [1, 64].into_iter().flat_map(|rows| filters.map(|filter| (rows, filter)))
    {
        let Some(case) = bench.case(format!("{name}/f32/{rows}x{CLASSES}"), rows * CLASSES) else {
            continue;
        };
        let logits = Tensor::<2>::random_normal([rows, CLASSES], 0.0, 3.0, bench.key(), device);
        let plain = Categorical::from_logits(logits.clone()).with_temperature(TEMPERATURE).unwrap();
        let draw = |classes: Categorical| {
            move || Tensor::<2, Int>::random_with([rows, 1], &classes, bench.key(), device)
        };
        let case = case
            .with_output(rows)
            .op("ours", draw(filter(plain.clone()).unwrap()))
            .op("unfiltered", draw(plain));
        // On other devices, Burn sorts on the host.
        if bench.is_flex() {
            case.op("burn-ops", || by_ops(logits.clone())).run()
        } else {
            case.run()
        }
    }
}

/// Four drafts in each of 64 rows, beside a filtered draw from all the target's positions.
pub fn drafts(bench: &Bench) {
    let (device, rows) = (&bench.device, if bench.is_gpu() { 64 } else { 4 });
    let Some(case) = bench.case(format!("verify/f32/{rows}x5x{CLASSES}"), rows * 5 * CLASSES)
    else {
        return;
    };
    let filtered = |positions| {
        let logits =
            Tensor::<3>::random_normal([rows, positions, CLASSES], 0.0, 3.0, bench.key(), device);
        Categorical::from_logits(logits)
            .with_temperature(TEMPERATURE)
            .unwrap()
            .with_top_p(0.9)
            .unwrap()
    };
    let (target, drafter) = (filtered(5), filtered(4));
    let draw = |law: &Categorical, positions| {
        Tensor::<3, Int>::random_with([rows, positions, 1], law, bench.key(), device)
    };
    let drafts = draw(&drafter, 4).reshape([rows, 4]);
    case.op("ours", || target.verify_drafts(drafts.clone(), Some(&drafter), bench.key()).unwrap())
        .op("draw", || draw(&target, 5))
        .run();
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
