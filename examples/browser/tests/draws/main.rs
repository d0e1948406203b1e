//! The suite's pinned draws, with Flex as WebAssembly and with the browser's own WebGPU. `.ci/browser` runs them.
#![cfg(target_family = "wasm")]

#[allow(dead_code)] // Only the native suite has some uses for these.
#[path = "../../../../tests/suite/support/catalog/cases.rs"]
mod cases;
mod kernels;
#[path = "../../../../tests/suite/support/numbers.rs"]
mod numbers;
#[path = "../../../common/pinned.rs"]
mod pinned;
#[path = "../../../../tests/suite/support/catalog/tensor_ops.rs"]
mod tensor_ops;
mod waiting;

use burn::tensor::Device;
use burn_rng::Key;
use cases::{Call, Tier};
use numbers::*;
use pinned::golden_line;
use std::sync::OnceLock;
use wasm_bindgen_test::*;

wasm_bindgen_test_configure!(run_in_browser);

/// The tests run one after another, and a device can be set up only once.
async fn webgpu() -> Device {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    if DEVICE.get().is_none() {
        burn_rng::enable_fusion().unwrap();
        DEVICE.set(Device::wgpu_options().init_async().await.unwrap()).unwrap();
    }
    DEVICE.get().unwrap().clone()
}

#[wasm_bindgen_test]
async fn flex_gives_the_pinned_values() {
    let golden = concat!(
        include_str!("../../../../tests/suite/data/golden-values.txt"),
        include_str!("../../../../tests/suite/data/golden-tensor-ops.txt"),
    );
    let mut lines = Vec::new();
    for case in cases::all() {
        let values = case.start(Call::flat(4096, Key::new(42)), &Device::flex()).await;
        lines.push(golden_line(&case.name, &values));
    }
    for (name, values) in tensor_ops::start(&Device::flex()) {
        lines.push(golden_line(name, &values.await));
    }
    assert_eq!(lines.len(), golden.lines().count());
    lines.retain(|line| !golden.lines().any(|pinned| pinned == line));
    assert!(lines.is_empty(), "not pinned: {lines:#?}");
}

#[wasm_bindgen_test]
async fn webgpu_gives_the_hosts_elements() {
    let gpu = webgpu().await;
    for case in cases::all() {
        if case.dtype.is_bool() || gpu.supports_dtype(case.dtype) {
            let call = Call::flat(20_000, Key::new(11));
            let (actual, host) = (case.start(call, &gpu), case.start(call, &Device::flex()));
            case.tier.assert_agrees(&actual.await, &host.await, false, &case.name);
        }
    }
}
