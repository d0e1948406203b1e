//! Values that no release may change. `contract.rs` ties the other devices to these.

use crate::support::{
    assert_close,
    catalog::{self, Call},
    devices, floats,
    pinned::golden_line,
};
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_rng::prelude::*;

/// Lines are only ever added to a golden file.
#[track_caller]
fn assert_pinned(golden: &str, lines: &[String]) {
    let missing: Vec<_> = lines
        .iter()
        .filter(|&line| !golden.lines().any(|pinned| pinned == line))
        .cloned()
        .collect();
    assert!(missing.is_empty(), "not in the golden file:\n{}\n", missing.join("\n"));
    assert_eq!(golden.lines().count(), lines.len(), "a pinned line is no longer checked");
}

#[test]
fn element_wise_values_are_pinned() {
    let line = |case: catalog::Case| {
        golden_line(&case.name, &case.draw(Call::flat(4096, Key::new(42)), &Device::flex()))
    };
    let lines: Vec<_> = catalog::all().into_iter().map(line).collect();
    assert_pinned(include_str!("data/golden-values.txt"), &lines);
}

/// One draw from each op that reads tensors or makes rows.
pub fn tensor_ops(device: &Device) -> [(&'static str, TensorData); 24] {
    let key = Key::new(42);
    let ramp = |last: f32| Tensor::<1, Int>::arange(1..65, device).float() * (last / 64.0);
    let float = |law: &dyn Fn([usize; 2]) -> Tensor<2>| law([16, 64]).into_data();
    let classes = |law: Categorical| {
        Tensor::<2, Int>::random_with([16, 8], &law, key, (device, DType::I32)).into_data()
    };
    let order = |law: WeightedPermutation| {
        Tensor::<2, Int>::random_with([16, 8], &law, key, (device, DType::I32)).into_data()
    };
    let ids = Tensor::<1, Int>::arange(-8..8, device);
    [
        (
            "poisson_each",
            float(&|shape| {
                Tensor::random_with(shape, &Poisson::per_element(ramp(32.0)), key, device)
            }),
        ),
        (
            "binomial_each",
            float(&|shape| {
                Tensor::random_with(
                    shape,
                    &Binomial::per_element(ramp(128.0), ramp(1.0)),
                    key,
                    device,
                )
            }),
        ),
        (
            "bernoulli_each",
            float(&|shape| {
                Tensor::random_with(shape, &Bernoulli::per_element(ramp(1.0)), key, device)
            }),
        ),
        (
            "dirichlet",
            float(&|shape| Tensor::random_with(shape, &Dirichlet::new(ramp(4.0)), key, device)),
        ),
        ("dropout", float(&|shape| ramp(1.0).expand(shape).random_dropout(0.3, key))),
        (
            "dropout_shared",
            float(&|shape| ramp(1.0).expand(shape).random_dropout_shared(0.3, &[0], key)),
        ),
        ("add_normal", float(&|shape| ramp(1.0).expand(shape).random_add_normal(0.3, key))),
        (
            "permutation",
            Tensor::<2, Int>::random_with([3, 1000], &Permutation, key, (device, DType::I32))
                .into_data(),
        ),
        ("logits", classes(Categorical::from_logits(ramp(4.0)).with_temperature(0.7).unwrap())),
        ("weights_distinct", classes(Categorical::from_weights(ramp(4.0)).without_replacement())),
        ("logits_by_id", classes(Categorical::from_logits(ramp(4.0)).with_row_ids(ids))),
        (
            "short_permutation",
            Tensor::<2, Int>::random_with([16, 10], &ShortPermutation, key, (device, DType::I32))
                .into_data(),
        ),
        ("order_by_weights", order(WeightedPermutation::from_weights(ramp(4.0)))),
        ("order_by_logits", order(WeightedPermutation::from_logits(ramp(4.0)))),
        (
            "orthogonal",
            float(&|shape| Tensor::random_with(shape, &Orthogonal::new(2.0).unwrap(), key, device)),
        ),
        (
            "logits_filtered",
            classes(
                Categorical::from_logits(ramp(4.0))
                    .with_top_k(30)
                    .unwrap()
                    .with_top_p(0.8)
                    .unwrap(),
            ),
        ),
        (
            "multinomial",
            float(&|shape| {
                Tensor::random_with(
                    shape,
                    &Multinomial::from_weights(900, ramp(4.0)).unwrap(),
                    key,
                    device,
                )
            }),
        ),
        (
            "truncated_each",
            float(&|shape| {
                let each = TruncatedNormal::per_element(
                    ramp(8.0),
                    ramp(1.0),
                    ramp(-1.0) + 2.0,
                    ramp(2.0) + 2.0,
                );
                Tensor::random_with(shape, &each, key, device)
            }),
        ),
        (
            "round_bf16",
            float(&|shape| (ramp(1.0) * 0.3).expand(shape).random_round(DType::BF16, key)),
        ),
        (
            "round_f16",
            float(&|shape| (ramp(1.0) * 3e-4).expand(shape).random_round(DType::F16, key)),
        ),
        ("sobol", float(&|shape| Tensor::random_with(shape, &Sobol::new(), key, device))),
        (
            "sobol_normal",
            float(&|shape| Tensor::random_with(shape, &Sobol::new().normal(), key, device)),
        ),
        (
            "bridge",
            float(&|shape| {
                let motion = BrownianMotion::new((1..=64).map(|at| f64::from(at * at))).unwrap();
                Tensor::random_with(shape, &motion, key, device)
            }),
        ),
        (
            "multivariate_normal",
            float(&|shape| {
                let matrix: [[f64; 64]; 64] =
                    std::array::from_fn(|i| std::array::from_fn(|j| (1 + i.min(j)) as f64));
                Tensor::random_with(
                    shape,
                    &MultivariateNormal::new([1.0; 64], matrix).unwrap(),
                    key,
                    device,
                )
            }),
        ),
    ]
}

#[test]
fn values_that_depend_on_tensors_are_pinned() {
    let draws = tensor_ops(&Device::flex());
    let lines = draws.map(|(name, data)| golden_line(name, &data));
    assert_pinned(include_str!("data/golden-tensor-ops.txt"), &lines);
}

#[test]
fn derived_keys_are_pinned() {
    let key = Key::new(42).with_stream(7).with_offset(5);
    let derived = [
        ("fold_in(0)", key.fold_in(0)),
        ("fold_in(-1)", key.fold_in(-1)),
        ("fold_in(u64::MAX)", key.fold_in(u64::MAX)),
        ("fold_in(text)", key.fold_in("encoder.layers.0.weight")),
        ("split[1]", key.split::<2>()[1]),
    ];
    let lines = derived.map(|(name, key)| {
        format!("{name} {:016x} {:016x} {}", key.seed(), key.stream(), key.offset())
    });
    assert_pinned(include_str!("data/golden-keys.txt"), &lines);
}

#[test]
fn paths_are_pinned_within_their_tolerance() {
    let golden: Vec<(String, [f64; 3])> =
        serde_json::from_str(include_str!("data/golden-paths.json")).unwrap();
    assert_eq!(golden.len(), 4);
    for tested in devices() {
        for dtype in tested.having(&crate::support::FLOATS) {
            let pinned = golden.iter().find(|(name, _)| name == dtype.name()).unwrap().1;
            let paths = Tensor::<2>::random_with(
                [2, 100],
                &Fgn::new(0.7).unwrap(),
                Key::new(42),
                (&tested.device, dtype),
            );
            let values = floats(paths);
            let tolerance = if dtype == DType::F64 {
                1e-13
            } else {
                2.0 * crate::support::epsilon(dtype).max(2e-6)
            };
            assert_close(
                &[values[0], values[99], values[199]],
                &pinned,
                tolerance,
                (tested.backend, dtype),
            );
        }
    }
}

#[test]
fn other_processes_are_pinned_within_their_tolerance() {
    let (key, options) = (Key::new(42), (&Device::flex(), DType::F64));
    let smooth = Covariance::matern(2.5, 40.0).unwrap();
    let waving: Vec<_> =
        (0..100).map(|lag| (-0.01 * f64::from(lag)).exp() * f64::from(lag).cos()).collect();
    let shape = [2, 100];
    let draws = [
        Tensor::<2>::random_with(shape, &RiemannLiouville::new(0.1).unwrap(), key, options),
        Tensor::random_with(shape, &FractionalOu::new(0.1, 0.2, 0.3).unwrap(), key, options),
        Tensor::random_with(
            shape,
            &Stationary::from_covariance(&smooth, 1.0).unwrap(),
            key,
            options,
        ),
        Tensor::random_with(shape, &Stationary::from_lags(waving).unwrap(), key, options),
        Tensor::random_with(
            shape,
            &GaussianField::new(&smooth, [40.0, 20.0]).unwrap(),
            key,
            options,
        ),
        Tensor::random_with(shape, &Sobol::new(), key, options),
    ];
    let picked = draws.map(floats).map(|values| [values[0], values[199]]);
    let golden: Vec<[f64; 2]> =
        serde_json::from_str(include_str!("data/golden-processes.json")).unwrap();
    // The root of an eigenvalue near 0 magnifies its rounding.
    assert_close(picked.as_flattened(), golden.as_flattened(), 1e-9, picked);
}
