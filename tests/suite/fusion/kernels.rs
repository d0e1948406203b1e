//! What fusion compiles and when it can be switched on. Each test needs a process of its own.

use super::fusing;
use crate::support::{
    Backend, FLOATS, Tested, assert_refused, backends, devices_where, floats,
    kumaraswamy::Kumaraswamy, open, passed_in_own_process,
};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::{
    custom::Custom,
    graph::{DeviceGenerator, capture},
    prelude::*,
};
use std::time::Duration;

#[test]
fn enabling_it_after_the_first_op_is_refused_with_the_reason() {
    if passed_in_own_process("") {
        return;
    }
    let fused = backends().into_iter().find(|&backend| backend != Backend::Flex);
    let device = open(fused.expect("this test needs a CubeCL device among BURN_RNG_DEVICES"));
    assert_eq!(floats(Tensor::<1>::ones([1], &device) + 1.0), [2.0]);
    assert_refused(burn_rng::enable_fusion(), &["enable_fusion()", "start of `main`"]);
}

#[test]
fn dropout_keeps_its_values_where_burns_op_came_first() {
    if passed_in_own_process("") {
        return;
    }
    let results = |device: &Device, dtype| {
        let device = &device.clone().autodiff();
        let x = Tensor::<2>::from_data([[0.3, f32::INFINITY, -7.7, 1.1]; 9], (device, dtype))
            .require_grad();
        let y = x.clone().random_dropout(0.3, Key::new(1)).random_dropout_shared(
            0.4,
            &[1],
            Key::new(2),
        );
        [floats(x.grad(&y.clone().sum().backward()).unwrap()), floats(y)]
    };
    for device in backends().into_iter().filter(|&backend| backend != Backend::Cpu).map(open) {
        assert_eq!(floats(Tensor::<1>::ones([1], &device) + 1.0), [2.0]);
        for dtype in FLOATS.into_iter().filter(|&dtype| device.supports_dtype(dtype)) {
            assert_eq!(
                results(&device, dtype),
                results(&Device::flex(), dtype),
                "{device:?} {dtype:?}"
            );
        }
    }
}

#[test]
fn a_layer_or_a_first_draw_turns_it_on() {
    let Ok(first) = std::env::var("FIRST") else {
        return ["layer", "draw"].into_iter().for_each(|first| {
            passed_in_own_process(&format!("export FIRST={first}"));
        });
    };
    let backend = backends().into_iter().find(|&backend| backend != Backend::Flex);
    let device = &open(backend.expect("BURN_RNG_DEVICES names a CubeCL device"));
    match &*first {
        "layer" => drop(burn_rng::nn::DropoutConfig::new(0.1).init()),
        _ => drop(Tensor::<1>::random_normal([1], 0.0, 1.0, Key::new(0), device)),
    }
    assert_eq!(floats(Tensor::<1>::ones([1], device) + 1.0), [2.0]);
    assert_eq!(burn_rng::enable_fusion(), Ok(()));
}

/// The CPU runtime does not log what it compiles.
fn logging_devices() -> Vec<Tested> {
    devices_where("a GPU", |tested| !matches!(tested.backend, Backend::Flex | Backend::Cpu))
}

/// The kernels that `work` compiles, by the first lines of their entries in CubeCL's log.
fn compiled_by(device: &Device, marker_rank: &mut usize, work: impl FnOnce()) -> Vec<String> {
    let entries = || -> Vec<String> {
        let log =
            std::fs::read_to_string(std::env::var("CUBECL_DEBUG_LOG").unwrap()).unwrap_or_default();
        let entries = log.split("[START_KERNEL_COMPILATION]").skip(1);
        entries
            .map(|entry| {
                entry.trim().lines().next().unwrap_or_default().to_lowercase().replace('_', "")
            })
            .collect()
    };
    let before = entries().len();
    work();
    // The log is written by another thread, so a kernel that is sure to be new marks the end.
    *marker_rank += 1;
    let marker = (0..*marker_rank).fold(Tensor::<1>::zeros([1], device), |x, _| x + 1.0);
    assert_eq!(floats(marker), [*marker_rank as f64]);
    for _ in 0..600 {
        let mut new = entries().split_off(before);
        if new.pop_if(|last| last.contains("elemwisefuse")).is_some() {
            return new;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("the marker is not in the log: {:?}", entries());
}

#[test]
fn a_formula_is_one_kernel_whatever_its_keys_and_parameters() {
    let folder = tempfile::tempdir().unwrap();
    if passed_in_own_process(&format!("export CUBECL_DEBUG_LOG='{}/log'", folder.path().display()))
    {
        return;
    }
    for tested in logging_devices() {
        let (device, marker) = (&tested.device, &mut 1);
        let x = Tensor::<2>::from_data([[0.5; 8]; 4], device);
        let formula = |seed: u64| {
            let (key, scale) = (Key::new(seed).with_offset(4 * seed), seed as f64);
            let noise = Tensor::random_normal([4, 8], scale, scale, fusing(key), device);
            let noisy = x.clone() * 0.8 + noise.clone() * 0.6;
            let dropped = x.clone() + noisy.random_dropout(0.1 * scale, fusing(key.fold_in(0)));
            // The noise is used afterwards too, so it must be stored, by that same kernel.
            drop((floats(dropped), floats(noise)));
        };
        let first = compiled_by(device, marker, || formula(1));
        assert!(
            matches!(&first[..], [only] if only.contains("drawandcompute")),
            "{tested:?} {first:?}"
        );
        assert_eq!(compiled_by(device, marker, || (2..6).for_each(formula)), [""; 0], "{tested:?}");

        let normal = || Tensor::<2>::random_normal([4, 8], 0.0, 1.0, fusing(Key::new(0)), device);
        let lone = compiled_by(device, marker, || drop(floats(normal())));
        assert!(matches!(&lone[..], [only] if only.contains("drawinteams")), "{tested:?} {lone:?}");
        let own = |a| {
            let own = Custom::<Kumaraswamy>::new([a, 3.0]).unwrap();
            drop(floats(x.random_like_with(&own, fusing(Key::new(0))) * x.clone()));
        };
        let custom = compiled_by(device, marker, || [1.0, 2.0].into_iter().for_each(own));
        assert!(
            matches!(&custom[..], [only] if only.contains("drawandcompute")),
            "{tested:?} {custom:?}"
        );
        let squashed = || {
            let policy = Normal::per_element(x.clone() * 2.0, x.clone().exp());
            drop(floats(x.random_like_with(&policy, fusing(Key::new(0))).tanh()));
        };
        let each = compiled_by(device, marker, squashed);
        assert!(
            matches!(&each[..], [only] if only.contains("drawandcompute")),
            "{tested:?} {each:?}"
        );
        let rows = RowKeys::new(Key::new(2).split::<4>(), device).unwrap();
        let keyed = || drop(floats(x.clone() + (x.clone() + 1.0).random_dropout(0.5, &rows)));
        let rounded = || drop(floats((x.clone() * 0.3).random_round(DType::F16, Key::new(0))));
        let from = |key: Key| drop(floats(x.clone() + x.random_normal_like(0.0, 1.0, key)));
        let (pcg, inside) =
            (|| from(Key::new(0).with_engine(Engine::Pcg32)), || from(Key::new(0).with_offset(3)));
        let of_three = || {
            let law = Triangular::per_element(x.clone() - 1.0, x.clone() + 1.0, x.clone());
            drop(floats(x.random_like_with(&law, Key::new(0)) + 1.0));
        };
        for work in [&keyed as &dyn Fn(), &rounded, &pcg, &inside, &of_three] {
            let kernels = compiled_by(device, marker, work);
            let fused = matches!(&kernels[..], [only] if only.contains("drawandcompute"));
            assert!(fused, "{tested:?} {kernels:?}");
        }
        let total = compiled_by(device, marker, || drop(floats(normal().exp().mean())));
        assert!(total[0].contains("drawandfold"), "{tested:?} {total:?}");
    }
}

#[test]
fn the_first_draw_of_a_graph_fuses_too() {
    let folder = tempfile::tempdir().unwrap();
    if passed_in_own_process(&format!("export CUBECL_DEBUG_LOG='{}/log'", folder.path().display()))
    {
        return;
    }
    for Tested { device, .. } in &logging_devices() {
        let x = Tensor::<1>::from_data([0.5; 8], device);
        let rng = DeviceGenerator::new(Key::new(0), device).unwrap();
        let step = |x: Tensor<1>, _| x.clone() * 0.9 + x.random_normal_like(0.0, 1.0, &rng);
        let work = || drop(capture(&rng, || (0..3).fold(x.clone(), step)));
        let kernels = compiled_by(device, &mut 1, work);
        let has = |name| kernels.iter().any(|kernel| kernel.contains(name));
        assert!(has("drawandcompute") && !has("drawinteams"), "{kernels:?}");
    }
}

#[test]
fn a_sweep_over_path_lengths_compiles_two_kernels_for_each_doubling() {
    let folder = tempfile::tempdir().unwrap();
    if passed_in_own_process(&format!("export CUBECL_DEBUG_LOG='{}/log'", folder.path().display()))
    {
        return;
    }
    for tested in logging_devices() {
        let path = |steps| {
            let noise = Fgn::new(steps as f64 / 100.0).unwrap();
            floats(Tensor::<2>::random_with([3, steps], &noise, Key::new(0), &tested.device));
        };
        let compiled = compiled_by(&tested.device, &mut 1, || (18..=65).for_each(path));
        assert_eq!(compiled.len(), 4, "{tested:?} {compiled:?}");
    }
}
