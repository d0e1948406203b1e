//! Keyed forwards over Burn's transformer modules.

use crate::support::{Backend, Tested, assert_close, devices_with, floats, slow_beyond_flex};
use burn::{
    module::Module,
    nn::{
        attention::{MhaInput, MultiHeadAttentionConfig, generate_autoregressive_mask},
        transformer::{TransformerEncoderConfig, TransformerEncoderInput},
    },
    tensor::{Bool, DType, Device, Tensor},
};
use burn_rng::{
    nn::{AttentionMasks, Init},
    prelude::*,
};
use std::panic::{AssertUnwindSafe, catch_unwind};

fn input(len: usize, seed: u64, device: &Device) -> Tensor<3> {
    Tensor::random_normal([2, len, 8], 0.0, 1.0, Key::new(seed), device)
}

fn padding(device: &Device) -> Tensor<2, Bool> {
    Tensor::from_data([[false, false, false, true, true], [false; 5]], device)
}

fn without_dropout_the_encoder_equals_burns_masks_included(devices: Vec<Tested>) {
    for tested in devices {
        let device = tested.device.clone().autodiff();
        for norm_first in [false, true] {
            let config = TransformerEncoderConfig::new(8, 16, 2, 2)
                .with_dropout(0.0)
                .with_norm_first(norm_first)
                .with_quiet_softmax(norm_first);
            // Unequal norms, so that swapping them shows.
            let scales = Init::new(Key::new(1)).for_layer(
                "LayerNorm",
                "*",
                burn_rng::nn::Initializer::Uniform { low: 0.5, high: 1.5 },
            );
            let encoder = config.init(&device).reinitialize(&scales);
            let (x, pad, attn) = (
                input(5, 2, &device),
                padding(&device),
                generate_autoregressive_mask(2, 5, &device),
            );
            let burns = encoder.forward(
                TransformerEncoderInput::new(x.clone())
                    .mask_pad(pad.clone())
                    .mask_attn(attn.clone()),
            );
            let ours = encoder.forward_keyed(
                x,
                &AttentionMasks { pad: Some(pad), attn: Some(attn) },
                Key::new(3),
            );
            // Autotuning may pick a reduced precision for some of a GPU's matrix products.
            let tolerance = if tested.backend == Backend::Flex { 1e-5 } else { 1e-2 };
            assert_close(&floats(ours), &floats(burns), tolerance, (tested.backend, norm_first));
        }
    }
}
slow_beyond_flex!(without_dropout_the_encoder_equals_burns_masks_included);

#[test]
fn cross_attention_drops_the_weights_that_the_key_says() {
    let device = Device::flex().autodiff();
    let attention = MultiHeadAttentionConfig::new(8, 2).with_dropout(0.5).init(&device);
    let (query, memory) = (input(3, 1, &device), input(5, 2, &device));
    let burns = attention.clone().freeze().forward(
        MhaInput::new(query.clone(), memory.clone(), memory.clone()).mask_pad(padding(&device)),
    );
    let masks = AttentionMasks { pad: Some(padding(&device)), attn: None };
    let ours = attention.forward_keyed(query, memory.clone(), memory, &masks, Key::new(3));
    assert_eq!(floats(ours.weights), floats(burns.weights.random_dropout(0.5, Key::new(3))));
}

#[test]
fn an_encoders_dropout_follows_its_key_and_its_mode() {
    let device = Device::flex().autodiff();
    let encoder = TransformerEncoderConfig::new(8, 16, 2, 2).with_dropout(0.3).init(&device);
    let (x, masks, mut rng) = (input(5, 1, &device), AttentionMasks::default(), Generator::new(2));
    let first = floats(encoder.forward_keyed(x.clone(), &masks, &mut rng));
    // Each layer drops attention weights, two residuals and the hidden features.
    assert_eq!(rng.offset(), 2 * (2 * 2 * 5 * 5 + 2 * 80 + 160));
    assert_ne!(first, floats(encoder.forward_keyed(x.clone(), &masks, &mut rng)));

    let mut rng = Generator::new(2);
    assert_eq!(
        first,
        floats(
            encoder
                .layers
                .iter()
                .fold(x.clone(), |x, layer| layer.forward_keyed(x, &masks, &mut rng))
        )
    );
    let (valid, x) = (encoder.valid(), x.inner());
    assert_eq!(
        floats(valid.forward_keyed(x.clone(), &masks, Key::new(2))),
        floats(valid.forward(TransformerEncoderInput::new(x)))
    );
}

fn an_encoder_layer_drops_the_attention_weights_that_attention_alone_would(devices: Vec<Tested>) {
    let checkpointing = (Backend::Flex, Device::flex().autodiff().gradient_checkpointing());
    let plain = devices.into_iter();
    let plain = plain.map(|tested| (tested.backend, tested.device.clone().autodiff()));
    for (backend, device) in plain.chain([checkpointing]) {
        let config = TransformerEncoderConfig::new(8, 16, 2, 1).with_dropout(0.0);
        let mut layer = config.init(&device).layers.remove(0);
        layer.mha.dropout.prob = 0.5;
        let (x, key) = (input(5, 2, &device).require_grad(), Key::new(9));
        let masks = AttentionMasks { pad: Some(padding(&device)), attn: None };
        let results = |y: Tensor<3>| {
            let gradients = (y.clone() * input(5, 3, &device)).sum().backward();
            [floats(y), floats(x.grad(&gradients).unwrap())].concat()
        };

        let attended =
            layer.mha.forward_keyed(x.clone(), x.clone(), x.clone(), &masks, key).context;
        let normed = layer.norm_1.forward(x.clone() + attended);
        let expected = results(layer.norm_2.forward(normed.clone() + layer.pwff.forward(normed)));
        // GPUs may multiply matrices in reduced precision.
        let tolerance = if backend == Backend::Flex { 1e-5 } else { 1e-2 };
        assert_close(
            &results(layer.forward_keyed(x.clone(), &masks, key)),
            &expected,
            tolerance,
            backend,
        );
    }
}
slow_beyond_flex!(an_encoder_layer_drops_the_attention_weights_that_attention_alone_would);

#[test]
fn an_encoder_layers_dropouts_take_their_words_in_the_order_that_they_act() {
    let (device, masks) = (Device::flex().autodiff(), AttentionMasks::default());
    let config = TransformerEncoderConfig::new(8, 16, 2, 1).with_dropout(0.3);
    let (layer, x) = (config.init(&device).layers.remove(0), input(5, 1, &device));
    let rng = &mut Generator::new(2);
    let attended = layer.mha.forward_keyed(x.clone(), x.clone(), x.clone(), &masks, &mut *rng);
    let normed = layer.norm_1.forward(x.clone() + attended.context.random_dropout(0.3, &mut *rng));
    let fed = layer.pwff.forward_keyed(normed.clone(), &mut *rng).random_dropout(0.3, rng);
    let expected = floats(layer.norm_2.forward(normed + fed));
    assert_close(&floats(layer.forward_keyed(x, &masks, Key::new(2))), &expected, 1e-5, "output");
}

#[test]
fn f64_attention_is_refused_on_wgpu_alone() {
    for tested in devices_with(DType::F64) {
        let layer = MultiHeadAttentionConfig::new(8, 2).init(&tested.device);
        let x = || Tensor::ones([2, 5, 8], (&tested.device, DType::F64));
        let attend = || layer.forward_keyed(x(), x(), x(), &AttentionMasks::default(), Key::new(0));
        let panic = catch_unwind(AssertUnwindSafe(attend)).err();
        let message = panic.as_ref().and_then(|panic| panic.downcast_ref::<String>());
        let refused = message.is_some_and(|message| message.contains("`exp` and `log` on wgpu"));
        assert_eq!(refused, tested.is_wgpu(), "{tested:?} {message:?}");
    }
}
