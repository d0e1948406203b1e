//! The counterparts of Burn's layers. One model's source is compiled with Burn's imports and with ours.

use crate::support::{Backend, Tested, assert_close, floats, slow_beyond_flex};
use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use burn_rng::{
    nn::{DropoutConfig, GaussianNoiseConfig, Init, Initializer},
    prelude::*,
};
use std::panic::{AssertUnwindSafe, catch_unwind};

macro_rules! model_with {
    ($name:ident: $($nn:ident)::+) => {
        mod $name {
            use burn::{module::Module, tensor::{Device, Tensor}};
            pub use $($nn)::+::{activation::{RRelu, RReluConfig}, attention::*, transformer::*};

            #[derive(Module, Debug)]
            pub struct Model {
                pub encoder: TransformerEncoder,
                pub decoder: TransformerDecoder,
                pub attention: MultiHeadAttention,
                pub cross: CrossAttention,
                pub pwff: PositionWiseFeedForward,
                pub rrelu: RRelu,
            }

            impl Model {
                pub fn new(p: f64, norm_first: bool, device: &Device) -> Self {
                    Self {
                        encoder: TransformerEncoderConfig::new(8, 16, 2, 2).with_dropout(p).with_norm_first(norm_first).init(device),
                        decoder: TransformerDecoderConfig::new(8, 16, 2, 2).with_dropout(p).with_norm_first(norm_first).init(device),
                        attention: MultiHeadAttentionConfig::new(8, 2).with_dropout(p).with_key_bias(false).init(device),
                        cross: CrossAttentionConfig::new(8, 8, 4, 2, 3).with_dropout(p).with_quiet_softmax(norm_first).init(device),
                        pwff: PositionWiseFeedForwardConfig::new(8, 16).with_dropout(p).init(device),
                        rrelu: RReluConfig::new().with_lower(0.25).with_upper(0.25 + p + 1e-7).init(),
                    }
                }

                /// Each layer's output, for `[batch, 5, 8]`.
                pub fn outputs(&self, x: Tensor<3>) -> [Tensor<3>; 6] {
                    let ([batch, ..], device) = (x.dims(), &x.device());
                    let short = x.clone().narrow(1, 0, 3) * 0.5;
                    let pad = x.clone().narrow(2, 0, 1).squeeze_dim::<2>(2).greater_scalar(0.8);
                    let causal = generate_autoregressive_mask(batch, 5, device);
                    let encoded = TransformerEncoderInput::new(x.clone()).mask_pad(pad.clone()).mask_attn(causal.clone());
                    let decoded = TransformerDecoderInput::new(short.clone(), x.clone())
                        .target_mask_pad(pad.clone().narrow(1, 2, 3))
                        .target_mask_attn(generate_autoregressive_mask(batch, 3, device))
                        .memory_mask_pad(pad.clone())
                        .memory_mask_attn(causal.narrow(1, 2, 3));
                    let attended = MhaInput::new(short.clone(), x.clone(), -x.clone()).mask_pad(pad.clone());
                    [
                        self.encoder.forward(encoded),
                        self.decoder.forward(decoded),
                        self.attention.forward(attended).context,
                        self.cross.forward(short, x.clone(), Some(pad)),
                        self.pwff.forward(x.clone()),
                        self.rrelu.forward(x),
                    ]
                }

                /// Every cached output, as `x` grows by a position at a time.
                pub fn generate(&self, x: Tensor<3>) -> Vec<Tensor<3>> {
                    let mut encoder = self.encoder.new_autoregressive_cache();
                    let mut decoder = self.decoder.new_autoregressive_cache();
                    let mut encoder_layer = TransformerEncoderLayerAutoregressiveCache::empty();
                    let mut decoder_layer = TransformerDecoderLayerAutoregressiveCache::empty();
                    let (mut attention, mut cross) = (MhaCache::autoregressive(), CrossAttentionCache::new());
                    let step = |len| {
                        let start = || x.clone().narrow(1, 0, len);
                        let causal = || generate_autoregressive_mask(x.dims()[0], len, &x.device());
                        let input = || TransformerDecoderInput::new(start(), x.clone()).target_mask_attn(causal());
                        [
                            self.encoder.forward_autoregressive_inference(TransformerEncoderInput::new(start()).mask_attn(causal()), &mut encoder),
                            self.decoder.forward_autoregressive_inference(input(), &mut decoder),
                            self.encoder.layers[0].forward_autoregressive_inference(start(), None, Some(causal()), &mut encoder_layer),
                            self.decoder.forward(self.decoder.layers[0].forward_autoregressive_inference(input(), &mut decoder_layer)),
                            self.attention.forward_cache(MhaInput::self_attn(start()).mask_attn(causal()), &mut attention).context,
                            self.cross.forward_cache(start(), x.clone() * len as f64, None, &mut cross),
                        ]
                    };
                    (1..4).flat_map(step).collect()
                }
            }
        }
    };
}

model_with!(burns: burn::nn);
model_with!(ours: burn_rng::nn);

fn input(device: &Device) -> Tensor<3> {
    Tensor::random_normal([4, 5, 8], 0.0, 1.0, Key::new(1), device)
}

fn all(outputs: impl IntoIterator<Item = Tensor<3>>) -> Vec<f64> {
    outputs.into_iter().flat_map(floats).collect()
}

/// With unequal norms, so that swapping two shows.
fn weighted<M: Module>(model: M) -> M {
    let scales = Initializer::Uniform { low: 0.5, high: 1.5 };
    model.reinitialize(&Init::new(Key::new(2)).for_layer("LayerNorm", "*", scales))
}

#[test]
fn weights_saved_with_either_load_in_the_other_and_give_its_outputs() {
    let (device, folder) = (&Device::flex().autodiff(), tempfile::tempdir().unwrap());
    let path = &folder.path().join("model.bpk");
    for norm_first in [false, true] {
        let theirs = weighted(burns::Model::new(0.0, norm_first, device));
        let expected = all(theirs.outputs(input(device)));
        theirs.save_file(path).unwrap();
        let ours = ours::Model::new(0.0, norm_first, device).seeded(Key::new(0)).load_file(path);
        assert_close(&all(ours.outputs(input(device))), &expected, 1e-5, norm_first);

        std::fs::remove_file(path).unwrap();
        ours.into_inner().save_file(path).unwrap();
        let back = burns::Model::new(0.0, norm_first, device).load_file(path);
        assert_close(&all(back.outputs(input(device))), &expected, 1e-5, norm_first);
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn inference_equals_burns_with_and_without_a_cache_and_needs_no_seed() {
    let device = &Device::flex();
    let (theirs, ours) = (
        weighted(burns::Model::new(0.5, true, device)),
        weighted(ours::Model::new(0.5, true, device)),
    );
    assert_close(
        &all(ours.outputs(input(device))),
        &all(theirs.outputs(input(device))),
        1e-5,
        "plain",
    );
    assert_close(
        &all(ours.generate(input(device))),
        &all(theirs.generate(input(device))),
        1e-5,
        "cached",
    );

    // Lazy weights are drawn once, not once a call.
    let lazy = ours::Model::new(0.5, true, device);
    assert_eq!(all(lazy.generate(input(device))), all(lazy.generate(input(device))));
}

fn a_seed_fixes_every_layers_noise_on_every_device(devices: Vec<Tested>) {
    let run = |seed, device: &Device| {
        let device = &device.clone().autodiff();
        let model = weighted(ours::Model::new(0.3, false, device)).seeded(Key::new(seed));
        [(); 2].map(|()| model.outputs(input(device)).map(floats))
    };
    let ([first, second], [other, _]) = (run(1, &Device::flex()), run(2, &Device::flex()));
    for layer in 0..first.len() {
        assert!(first[layer] != second[layer] && first[layer] != other[layer], "layer {layer}");
    }
    for tested in devices {
        // GPUs may multiply matrices in reduced precision.
        let tolerance = if tested.backend == Backend::Flex { 0.0 } else { 3e-2 };
        let expected = [first.concat(), second.concat()].concat();
        assert_close(
            &run(1, &tested.device).concat().concat(),
            &expected,
            tolerance,
            tested.backend,
        );
    }
}
slow_beyond_flex!(a_seed_fixes_every_layers_noise_on_every_device);

#[test]
fn frozen_and_validating_layers_draw_nothing() {
    let device = &Device::flex().autodiff();
    let model = weighted(ours::Model::new(0.3, false, device));
    let expected =
        all(weighted(burns::Model::new(0.3, false, device)).valid().outputs(input(device).inner()));
    assert_close(&all(model.valid().outputs(input(device).inner())), &expected, 1e-5, "valid");
    assert_close(&all(model.freeze().outputs(input(device))), &expected, 1e-5, "frozen");
}

#[test]
fn layers_with_no_noise_train_without_a_seed() {
    let device = &Device::flex().autodiff();
    let mut model = weighted(ours::Model::new(0.0, false, device));
    model.rrelu.upper = model.rrelu.lower;
    let expected = all(model.valid().outputs(input(device).inner()));
    assert_close(&all(model.outputs(input(device))), &expected, 1e-5, "attention");

    let x = DropoutConfig::new(0.0).init().forward(input(device));
    assert_eq!(floats(GaussianNoiseConfig::new(0.0).init().forward(x)), floats(input(device)));
}

#[test]
fn micro_batches_get_the_whole_batchs_masks() {
    let device = &Device::flex().autodiff();
    let model = || weighted(ours::Model::new(0.3, false, device)).seeded(Key::new(1));
    let whole = model().outputs(input(device));
    for (rows, part) in model().micro_batches(4, 2) {
        let rows_of = |x: Tensor<3>| x.narrow(0, rows.start, rows.len());
        assert_close(
            &all(part.outputs(rows_of(input(device)))),
            &all(whole.clone().map(rows_of)),
            1e-5,
            &rows,
        );
    }
}

#[test]
fn configs_and_displays_are_burns() {
    let theirs = burns::TransformerDecoderConfig::new(8, 16, 2, 1).with_layer_norm_eps(0.5);
    let ours: ours::TransformerDecoderConfig = serde_json::from_str(&theirs.to_string()).unwrap();
    assert_eq!((ours.layer_norm_eps, ours.to_string()), (0.5, theirs.to_string()));
    assert_eq!(serde_json::to_value(&ours).unwrap(), serde_json::to_value(&theirs).unwrap());
    let mut attention = ours::MultiHeadAttentionConfig::new(8, 2);
    attention.key_bias = false;
    let expected = burns::MultiHeadAttentionConfig::new(8, 2).with_key_bias(false).to_string();
    assert_eq!(attention.to_string(), expected);
    assert_eq!(burns::MultiHeadAttentionConfig::from(attention).to_string(), expected);
    let device = &Device::flex();
    assert_eq!(
        ours::Model::new(0.1, false, device).to_string(),
        burns::Model::new(0.1, false, device).to_string()
    );
}

#[test]
#[should_panic(expected = "this Dropout has no key: call `model.seeded(key)`")]
fn training_before_seeding_is_refused() {
    let device = &Device::flex().autodiff();
    ours::Model::new(0.1, false, device).outputs(input(device));
}

#[test]
#[should_panic(expected = "call it on `model.valid()`")]
fn a_cached_pass_never_falls_back_on_burns_generator() {
    let device = &Device::flex().autodiff();
    ours::Model::new(0.1, false, device).seeded(Key::new(0)).generate(input(device));
}

#[test]
#[should_panic(expected = "`always_on`")]
fn a_cached_pass_refuses_a_dropout_that_is_always_on() {
    let mut model = ours::Model::new(0.1, false, &Device::flex()).seeded(Key::new(0)).valid();
    model.decoder.layers[1].dropout.always_on = true;
    model.generate(input(&Device::flex()));
}

#[test]
fn the_dropout_inside_a_layer_is_keyed_and_can_be_always_on() {
    let (device, key) = (&Device::flex().autodiff(), Key::new(1));
    let mut model = ours::Model::new(0.3, false, device).seeded(key);
    let dropouts = [("attention", &model.attention.dropout), ("pwff", &model.pwff.dropout)];
    for (count, (path, dropout)) in dropouts.into_iter().enumerate() {
        let expected = input(device).random_dropout(0.3, key.fold_in(count).fold_in(path));
        assert_eq!(floats(dropout.forward(input(device))), floats(expected));
    }

    model.encoder.layers[0].mha.dropout.always_on = true;
    let (encoder, x) = (model.encoder.valid(), input(device).inner());
    let sample = || floats(encoder.forward(ours::TransformerEncoderInput::new(x.clone())));
    assert_ne!(sample(), sample());
}

#[test]
fn attention_refuses_keys_of_another_batch_as_burns_does() {
    let device = &Device::flex().autodiff();
    let (one, four) = (|| input(device).narrow(0, 0, 1), || input(device));
    let (ours, theirs) = (
        ours::Model::new(0.3, false, device).seeded(Key::new(1)),
        burns::Model::new(0.3, false, device),
    );
    let calls: [&dyn Fn(); 5] = [
        &|| drop(theirs.attention.forward(burns::MhaInput::new(one(), four(), four()))),
        &|| drop(ours.attention.forward(ours::MhaInput::new(one(), four(), four()))),
        &|| drop(ours.attention.forward(ours::MhaInput::new(four(), four(), one()))),
        &|| drop(ours.decoder.forward(ours::TransformerDecoderInput::new(four(), one()))),
        &|| {
            drop(theirs.attention.forward_keyed(
                one(),
                four(),
                four(),
                &Default::default(),
                Key::new(1),
            ))
        },
    ];
    for call in calls {
        let panic = catch_unwind(AssertUnwindSafe(call)).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("axis 0 expected"));
    }
}
