//! What would read a tensor back on another platform.

use crate::{cases::pending, webgpu};
use burn::{
    module::Module,
    store::ModuleRecord,
    tensor::{Bytes, Device, Tensor},
};
use burn_rng::{
    graph::{DeviceGenerator, capture},
    nn::KeyStream,
    prelude::*,
    torch::CpuGenerator,
};
use wasm_bindgen_test::wasm_bindgen_test;

#[wasm_bindgen_test]
async fn a_key_stream_saves_and_loads() {
    let gpu = webgpu().await;
    let stream = |seed| [KeyStream::new(Key::new(seed), &gpu)];
    let saved = stream(1);
    saved[0].next_key();
    let [loaded] = stream(1).load_record(saved.into_record());
    assert_eq!(loaded.next_key(), Key::new(1).fold_in(1));

    let stored = include_bytes!("../../../../tests/suite/data/key-stream-v1.bpk");
    let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(stored.to_vec())).unwrap();
    let root =
        Key::new(u64::MAX - 1).with_engine(Engine::Mrg32k3a).with_stream(1 << 40).with_offset(12);
    assert_eq!([KeyStream::new(root, &gpu)].load_record(record)[0].next_key(), root.fold_in(3));
}

#[wasm_bindgen_test]
async fn a_device_generators_state_can_be_awaited() {
    let gpu = webgpu().await;
    let rng = DeviceGenerator::new(Key::new(1), &gpu).unwrap();
    let _drawn = Tensor::<1>::random_normal([10], 0.0, 1.0, &rng, &gpu);
    assert_eq!(rng.state_async().await, Key::new(1).with_offset(12));
}

#[wasm_bindgen_test]
#[should_panic(expected = "await `state_async` instead")]
async fn waiting_for_that_state_names_the_way_out() {
    DeviceGenerator::new(Key::new(1), &webgpu().await).unwrap().state();
}

#[wasm_bindgen_test]
#[should_panic(expected = "a browser cannot capture a graph")]
async fn a_capture_is_refused() {
    capture(&DeviceGenerator::new(Key::new(1), &webgpu().await).unwrap(), || ());
}

#[wasm_bindgen_test]
async fn pytorchs_cpu_multinomial_needs_its_weights_on_flex() {
    let draw = |device: &Device| {
        CpuGenerator::new(1).multinomial(Tensor::<1>::from_floats([0.0, 1.0], device), 1, true)
    };
    assert_eq!(draw(&Device::flex()).unwrap().into_scalar::<i32>(), 1);
    let gpu = webgpu().await;
    let refusal = draw(&gpu).unwrap_err().to_string();
    assert!(refusal.contains("`weights` must be on Flex in a browser"), "{refusal}");

    // The refusal has left no read behind, which would make later ones fail.
    let uniforms =
        |on: &Device| pending(Tensor::<1>::random_uniform([2], 0.0, 1.0, Key::new(1), on));
    for _ in 0..3 {
        assert_eq!(uniforms(&gpu).await, uniforms(&Device::flex()).await);
    }
}

#[wasm_bindgen_test]
fn the_browser_gives_seeds() {
    let [first, second] = [(); 2].map(|()| Generator::from_os().unwrap().state());
    assert_ne!(first, second);
}

#[wasm_bindgen_test]
fn a_draw_beyond_32_bit_memory_is_refused() {
    let normal = Normal::new(0.0, 1.0).unwrap();
    let drawn = Tensor::<1>::try_random_with([900_000_000], &normal, Key::new(0), &Device::flex());
    assert!(matches!(drawn, Err(burn_rng::Error::TooLarge { .. })));
}
