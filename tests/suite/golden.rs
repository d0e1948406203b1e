//! Pinned values, which catch a change that nobody meant. `contract.rs` ties the other devices to these.

use crate::support::{
    assert_close,
    catalog::{self, Call, tensor_ops},
    devices, floats,
    pinned::golden_line,
};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;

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
