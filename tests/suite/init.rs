//! Initialisation by path.

use crate::support::{assert_close, assert_refused, devices, floats, stats};
use burn::{
    module::Module,
    nn::{
        BatchNorm, BatchNormConfig, Embedding, EmbeddingConfig, Linear, LinearConfig, LinearLayout,
        conv::{Conv2d, Conv2dConfig, ConvTranspose1d, ConvTranspose1dConfig},
        transformer::TransformerEncoderConfig,
    },
    tensor::{Device, Tensor},
};
use burn_rng::{
    nn::{Fans, Init, Initializer},
    prelude::*,
};

const KEY: Key = Key::new(1);

#[derive(Module, Debug)]
struct Net {
    embedding: Embedding,
    conv: Conv2d,
    norm: BatchNorm,
    up: ConvTranspose1d,
    head: Linear,
}

fn net(layout: LinearLayout, device: &Device) -> Net {
    Net {
        embedding: EmbeddingConfig::new(100, 40).init(device),
        conv: Conv2dConfig::new([16, 400], [3, 3]).with_groups(4).init(device),
        norm: BatchNormConfig::new(8).init(device),
        up: ConvTranspose1dConfig::new([8, 400], 4).init(device),
        head: LinearConfig::new(25, 400).with_layout(layout).init(device),
    }
}

#[track_caller]
fn assert_uniform<const D: usize>(tensor: Tensor<D>, fan_in: f64) {
    let values = floats(tensor);
    let bound = values.iter().fold(0.0, |bound: f64, x| bound.max(x.abs())) * fan_in.sqrt();
    assert!((0.97..=1.0).contains(&bound), "{bound}");
}

#[test]
fn defaults_are_burns_laws_and_norms_are_left_alone() {
    for layout in [LinearLayout::Row, LinearLayout::Col] {
        let net = net(layout, &Device::flex()).reinitialize(&Init::new(KEY));
        assert_close(
            &[stats::variance(&floats(net.embedding.weight.val()))],
            &[1.0],
            0.1,
            "embedding",
        );
        assert_uniform(net.conv.weight.val(), 36.0);
        assert_uniform(net.conv.bias.unwrap().val(), 36.0);
        assert_uniform(net.up.weight.val(), 1600.0);
        assert_uniform(net.up.bias.unwrap().val(), 1600.0);
        assert_eq!(net.head.weight.dims(), [25, 400]);
        // Burn swaps a weight's fans in the column layout.
        assert_uniform(
            net.head.weight.val(),
            if matches!(layout, LinearLayout::Row) { 25.0 } else { 400.0 },
        );
        assert_uniform(net.head.bias.unwrap().val(), 25.0);
        assert_eq!(
            (floats(net.norm.gamma.val()), floats(net.norm.running_var.value())),
            (vec![1.0; 8], vec![1.0; 8])
        );
    }
}

#[test]
fn weights_depend_only_on_the_key_and_the_path() {
    let encoder = |layers, device: &Device| {
        TransformerEncoderConfig::new(8, 16, 2, layers).init(device).reinitialize(&Init::new(KEY))
    };
    let weight = |encoder: &burn::nn::transformer::TransformerEncoder, layer: usize| {
        floats(encoder.layers[layer].mha.key.weight.val())
    };
    let short = encoder(2, &Device::flex());
    assert_ne!(weight(&short, 0), weight(&short, 1));
    assert_ne!(weight(&short, 0), floats(short.layers[0].mha.query.weight.val()));
    for tested in devices() {
        let long = encoder(3, &tested.device);
        for layer in [1, 0] {
            assert_close(
                &weight(&long, layer),
                &weight(&short, layer),
                if tested.is_exact() { 0.0 } else { 1e-7 },
                tested.backend,
            );
        }
    }
    let bound = 8f64.sqrt().recip();
    let direct = Tensor::<2>::random_uniform(
        [8, 8],
        -bound,
        bound,
        KEY.fold_in("layers.1.mha.key.weight"),
        &Device::flex(),
    );
    assert_close(&weight(&short, 1), &floats(direct), 1e-7, "the documented key");
}

#[test]
fn laziness_ids_and_frozen_state_survive() {
    let device = Device::flex().autodiff();
    for touched in [false, true] {
        let mut before = net(LinearLayout::Row, &device);
        before.conv = before.conv.no_grad();
        if touched {
            let _ = (before.conv.weight.val(), before.head.weight.val());
        }
        let id = before.head.weight.id;
        let init = Init::new(KEY).for_path("*.weight", Initializer::LecunNormal);
        let after = before.reinitialize(&init);
        let clone = after.head.clone();
        assert_eq!((after.head.weight.is_initialized(), after.head.weight.id), (touched, id));
        assert!(after.head.weight.is_require_grad() && !after.conv.weight.is_require_grad());
        assert_eq!(floats(clone.weight.val()), floats(after.head.weight.val()));
        assert_eq!(
            floats(clone.weight.val()),
            floats(net(LinearLayout::Row, &device).reinitialize(&init).head.weight.val())
        );
    }
}

#[test]
fn the_last_matching_rule_wins_and_only_a_layer_rule_reaches_a_norm() {
    let constant = |value| Initializer::Constant { value };
    let init = Init::new(KEY)
        .for_path("*", constant(1.5))
        .for_layer("Conv*", "bias", constant(2.0))
        .for_path(" up.* ", constant(3.0))
        .for_layer("BatchNorm", "beta", constant(4.0))
        .for_path("head.weight", Initializer::Keep);
    let before = net(LinearLayout::Row, &Device::flex());
    let kept = floats(before.head.weight.val());
    let net = before.reinitialize(&init);
    let firsts =
        [net.head.bias, net.conv.bias, net.up.bias, Some(net.norm.beta), Some(net.norm.gamma)]
            .map(|param| floats(param.unwrap().val())[0]);
    assert_eq!(firsts, [1.5, 2.0, 3.0, 4.0, 1.0]);
    assert_eq!(floats(net.head.weight.val()), kept);
}

#[test]
fn bad_rules_are_refused_before_any_parameter_is_drawn() {
    let apply = |init: Init| net(LinearLayout::Row, &Device::flex()).try_reinitialize(&init);
    assert_refused(
        apply(Init::new(KEY).for_path("Head.weight", Initializer::LecunNormal)),
        &["`rule`", "Head.weight"],
    );
    assert_refused(
        apply(Init::new(KEY).for_path("head.*", Initializer::Normal { mean: 0.0, std: -1.0 })),
        &["`std`"],
    );
    assert_refused(
        apply(Init::new(KEY).for_path("head.bias", Initializer::Orthogonal { gain: 1.0 })),
        &["`rank`"],
    );
}

#[test]
fn scaled_laws_have_their_variances() {
    let fans = Fans { fan_in: 10, fan_out: 40 };
    let laws = [
        (Initializer::XavierUniform { gain: 2.0 }, 0.16),
        (Initializer::XavierNormal { gain: 2.0 }, 0.16),
        (Initializer::KaimingUniform { gain: 2.0, fan_out_only: false }, 0.4),
        (Initializer::KaimingNormal { gain: 2.0, fan_out_only: true }, 0.1),
        (Initializer::LecunUniform, 0.1),
        (Initializer::LecunNormal, 0.1),
        (Initializer::TruncatedNormal { mean: 0.0, std: 1.0, low: -2.0, high: 2.0 }, 0.773_741),
        (Initializer::Uniform { low: -3.0, high: 3.0 }, 3.0),
    ];
    for (law, variance) in laws {
        stats::assert_mean(
            &floats(law.draw::<1>([100_000], fans, KEY, &Device::flex()).unwrap().square()),
            variance,
            law,
        );
    }
}

#[test]
fn orthogonal_matrices_have_orthonormal_rows_or_columns_and_no_favoured_sign() {
    let (device, law, fans) =
        (Device::flex(), Initializer::Orthogonal { gain: 2.0 }, Fans { fan_in: 1, fan_out: 1 });
    for shape in [[20, 5, 7], [40, 3, 3], [12, 4, 3]] {
        let matrix = law.draw::<3>(shape, fans, KEY, &device).unwrap().flatten::<2>(1, 2);
        let wide = if shape[0] <= shape[1] * shape[2] { matrix } else { matrix.transpose() };
        let identity = Tensor::<2>::eye(wide.dims()[0], &device) * 4.0;
        assert_close(
            &floats(wide.clone().matmul(wide.transpose())),
            &floats(identity),
            1e-5,
            shape,
        );
    }
    let corners: Vec<_> = (0..2000)
        .map(|label| floats(law.draw::<2>([3, 3], fans, KEY.fold_in(label), &device).unwrap())[0])
        .collect();
    // A uniformly random unit vector in three dimensions has uniform coordinates.
    stats::fits_continuous(&corners, |x| (x + 2.0) / 4.0).unwrap();
}

#[test]
fn a_law_that_the_dtype_cannot_hold_is_refused_before_a_lazy_parameter_is_used() {
    let init = Init::new(KEY).for_path("weight", Initializer::Normal { mean: 0.0, std: 1e38 });
    let lazy = LinearConfig::new(2, 2).init(&Device::flex());
    assert_refused(lazy.try_reinitialize(&init), &["`std`", "F32"]);
}
