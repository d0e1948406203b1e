//! Without a rule, each parameter gets what its own initialiser names.

use crate::support::{assert_close, assert_refused, devices, floats, stats};
use burn::{
    module::{Lora, Module, Param, ParamId},
    nn::{Initializer as Burns, Linear, LinearConfig, LinearLayout, conv::Conv2dConfig},
    tensor::{DType, Device, Distribution, Int, Tensor},
};
use burn_rng::{
    nn::{Init, Initializer},
    prelude::*,
};

const KEY: Key = Key::new(1);

fn training() -> Device {
    Device::flex().autodiff()
}

fn linear(initializer: Burns) -> Linear {
    LinearConfig::new(64, 64).with_initializer(initializer).init(&training())
}

fn own(make: fn(&Device) -> Tensor<1>) -> Param<Tensor<1>> {
    let make = move |device: &Device, tracked| make(device).set_require_grad(tracked);
    Param::uninitialized(ParamId::new(), make, training(), true, [4096].into())
}

#[track_caller]
fn assert_deviation<const D: usize>(tensor: Tensor<D>, std: f64) {
    stats::assert_mean(&floats(tensor.square()), std * std, "the variance");
}

#[test]
fn constants_deviations_and_grouped_fans_are_the_configs() {
    let by_fan_out = Burns::KaimingNormal { gain: 2f64.sqrt(), fan_out_only: true };
    let depthwise =
        Conv2dConfig::new([512, 512], [3, 3]).with_groups(512).with_initializer(by_fan_out);
    let model = || {
        let constants = [Burns::Zeros, Burns::Ones, Burns::Constant { value: 0.25 }].map(linear);
        (constants, linear(Burns::Normal { mean: 0.0, std: 0.02 }), depthwise.init(&training()))
    };
    let [first, second] = [model().reinitialize(&Init::new(KEY)), model().seeded(KEY).into_inner()];
    assert_eq!(floats(first.2.weight.val()), floats(second.2.weight.val()));
    let (constants, narrow, depthwise) = first;
    for (layer, value) in constants.iter().zip([0.0, 1.0, 0.25]) {
        assert_eq!(floats(layer.weight.val()), [value; 4096]);
        assert!(layer.weight.val().is_require_grad());
    }
    assert_deviation(narrow.weight.val(), 0.02);
    assert_deviation(depthwise.weight.val(), 0.4714);
}

#[test]
fn a_users_own_initialisers_run_with_the_key_on_every_device() {
    let params = |device: &Device| {
        let params = [
            Burns::Normal { mean: 0.0, std: 3.0 }.init([4096], &training()),
            Burns::Normal { mean: 0.0, std: 3.0 }
                .init([4096], &training())
                .init_mapper(|x| x * 0.5),
            own(|device| {
                let [a, b] = [(); 2]
                    .map(|()| Tensor::random([4096], Distribution::Normal(0.0, 1.0), device));
                a - b
            }),
            own(|device| Tensor::random([4096], Distribution::Bernoulli(0.25), device)),
            own(|device| Tensor::<1, Int>::arange(0..4096, device).float() * 0.5),
            own(|device| Tensor::random_normal([4096], 0.0, 1.0, Key::new(9), device)),
        ];
        params.fork(device).seeded(KEY).each_ref().map(Param::val)
    };
    let expected = params(&training());
    for (values, std) in expected.iter().zip([3.0, 1.5, 2f64.sqrt(), 0.5]) {
        assert!(values.is_require_grad());
        assert_deviation(values.clone(), std);
    }
    assert_eq!(floats(expected[4].clone())[..3], [0.0, 0.5, 1.0]);
    let keyed = Tensor::<1>::random_normal([4096], 0.0, 1.0, Key::new(9), &training());
    assert_eq!(floats(expected[5].clone()), floats(keyed));
    for tested in devices() {
        let [actual, expected] =
            [params(&tested.device), expected.clone()].map(|all| all.map(floats).concat());
        assert_close(
            &actual,
            &expected,
            if tested.is_exact() { 0.0 } else { 2e-5 },
            tested.backend,
        );
    }
}

#[test]
fn burns_orthogonal_initialiser_follows_the_key() {
    let matrix = |seed| {
        let param = Burns::Orthogonal { gain: 2.0 }.init::<2, _>([5, 8], &training());
        [param].seeded(Key::new(seed))[0].val()
    };
    assert_eq!(floats(matrix(1)), floats(matrix(1)));
    assert_ne!(floats(matrix(1)), floats(matrix(2)));
    let identity = Tensor::<2>::eye(5, &training()) * 4.0;
    assert_close(&floats(matrix(1).matmul(matrix(1).transpose())), &floats(identity), 1e-5, "rows");
}

#[test]
fn the_column_layout_a_dtype_and_a_freeze_before_training_survive() {
    let config = LinearConfig::new(3, 5).with_layout(LinearLayout::Col);
    let (columns, saved) = (|| config.init(&Device::flex()), config.init(&training()).seeded(KEY));
    let loaded = columns().seeded(Key::new(2)).load_record(saved.clone().into_record());
    assert_eq!(loaded.weight.val().into_data(), saved.weight.val().into_data());

    let [live, frozen] = [columns(), columns().no_grad()].seeded(KEY).into_inner().train();
    assert!(live.weight.val().is_require_grad() && !frozen.weight.val().is_require_grad());
    let half = own(|device| Tensor::random([4096], Distribution::Default, (device, DType::F16)));
    assert_eq!([half].seeded(KEY)[0].val().dtype(), DType::F16);
}

#[test]
fn weights_that_were_set_or_keyed_are_left_alone() {
    let mut layer = linear(Burns::Ones);
    layer.weight = Param::from_tensor(Tensor::full([64, 64], 7.0, &training()));
    let layer = layer.reinitialize(&Init::new(KEY));
    assert_eq!(floats(layer.weight.val()), [7.0; 4096]);
    assert_refused(layer.try_reinitialize(&Init::new(KEY)), &["\"weight\"", "named by a rule"]);

    let held = Tensor::<1>::full([2], 7.0, &training());
    let held = Param::uninitialized(ParamId::new(), |_, _| held, training(), true, [2].into());
    let held = [held].seeded(KEY)[0].val();
    assert!(held.is_require_grad() && floats(held) == [7.0; 2]);

    let keyed = || LinearConfig::new(3, 5).init(&training()).reinitialize(&Init::new(KEY));
    assert_eq!(floats(keyed().seeded(Key::new(2)).weight.val()), floats(keyed().weight.val()));
    let ruled = Init::new(KEY).for_path("weight", Initializer::Constant { value: 2.0 });
    assert_eq!(floats(keyed().seeded(ruled).weight.val()), [2.0; 15]);
}

#[test]
fn what_cannot_be_known_is_refused_by_its_path() {
    let template = [linear(Burns::Zeros)];
    assert_refused(template.clone().try_seeded(KEY), &["0.weight", "clone"]);
    let unknowable = [
        own(|device| {
            Tensor::<1, Int>::random([4096], Distribution::Uniform(0.0, 9.0), device).float()
        }),
        own(|device| {
            let x = Tensor::<1>::random([4096], Distribution::Default, device);
            x.clone() / x.sum().into_scalar::<f32>()
        }),
    ];
    for param in unknowable {
        assert_refused([param].try_seeded(KEY), &["\"0\"", "`val()`"]);
    }
}

#[test]
fn loras_factors_follow_the_key_and_its_base_is_left_alone() {
    let pretrained = LinearConfig::new(512, 8).init(&training()).seeded(Key::new(5)).into_inner();
    let base = || {
        LinearConfig::new(512, 8).init(&training()).load_record(pretrained.clone().into_record())
    };
    let factor = |layer: &Linear| layer.weight.adapter().unwrap().a.val();
    let (usual, narrow) = (Lora::new(4, 8.0), Lora { init_std: Some(0.02), ..Lora::new(4, 8.0) });

    let adapted = [
        base().apply_lora(usual.clone()).reinitialize(&Init::new(KEY)),
        base().apply_lora(usual.clone()).seeded(KEY).into_inner(),
        base().seeded(KEY).apply_lora(usual.clone()).into_inner(),
        base().seeded(KEY).apply_reparameterization(usual).into_inner(),
    ];
    assert_deviation(factor(&adapted[0]), 0.25);
    for layer in &adapted {
        assert_eq!(floats(factor(layer)), floats(factor(&adapted[0])));
        assert_eq!(floats(layer.weight.val()), floats(pretrained.weight.val()));
        assert!(factor(layer).is_require_grad() && !layer.weight.base().is_require_grad());
    }
    assert_deviation(factor(&base().seeded(KEY).apply_lora(narrow.clone())), 0.02);
    assert_refused(base().apply_lora(narrow).try_seeded(KEY), &["weight.lora.a", "after `seeded`"]);

    let moved = Init::new(KEY).for_path("*.lora.b", Initializer::Constant { value: 0.5 });
    let trained = adapted[0].clone().reinitialize(&moved).seeded(Key::new(2));
    assert_eq!(floats(factor(&trained)), floats(factor(&adapted[0])));
}
