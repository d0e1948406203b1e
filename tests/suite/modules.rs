//! Layers, and a model that saves its position in a stream of its own.

use crate::support::{devices, floats, stats};
use burn::{
    config::Config,
    module::Module,
    nn::{Linear, LinearConfig},
    optim::{GradientsParams, SgdConfig},
    store::{ModuleRecord, ModuleSnapshot, SafetensorsStore},
    tensor::{Bytes, Device, Tensor},
};
use burn_rng::{
    nn::{Dropout, DropoutConfig, GaussianNoise, GaussianNoiseConfig, KeyStream},
    prelude::*,
};
use std::process::Command;

#[derive(Module, Debug)]
struct Model {
    dropouts: Vec<Dropout>,
    noise: GaussianNoise,
    linear: Linear,
    keys: KeyStream,
}

impl Model {
    fn new(seed: u64, device: &Device) -> Self {
        let model = Self {
            dropouts: vec![DropoutConfig::new(0.5).init(); 2],
            noise: GaussianNoiseConfig::new(1.0).init(),
            linear: LinearConfig::new(2, 2).init(device),
            keys: KeyStream::new(Key::new(0), device),
        };
        model.seed_random(Key::new(seed))
    }

    /// What each source of randomness gives in one step.
    fn step(&self) -> [Vec<f64>; 4] {
        let ones = Tensor::<1>::ones([64], &self.linear.weight.lazy_device());
        let own = ones.random_normal_like(0.0, 1.0, &self.keys);
        [
            self.dropouts[0].forward(ones.clone()),
            self.dropouts[1].forward(ones.clone()),
            self.noise.forward(ones),
            own,
        ]
        .map(floats)
    }

    fn steps(&self, count: usize) -> Vec<[Vec<f64>; 4]> {
        (0..count).map(|_| self.step()).collect()
    }
}

fn training() -> Device {
    Device::flex().autodiff()
}

#[test]
fn layers_and_steps_never_share_numbers() {
    for tested in devices() {
        let draws: Vec<_> = Model::new(1, &tested.device.clone().autodiff())
            .steps(3)
            .into_iter()
            .flatten()
            .collect();
        assert!(draws.iter().enumerate().all(|(at, draw)| !draws[..at].contains(draw)));
    }
    assert_eq!(Model::new(1, &training()).step(), Model::new(1, &training()).step());
    assert_ne!(Model::new(1, &training()).step(), Model::new(2, &training()).step());
}

#[test]
fn a_steps_keys_follow_the_documented_formula() {
    let (ones, root) = (Tensor::<1>::ones([64], &Device::flex()), Key::new(1));
    let expected = [
        ones.clone().random_dropout(0.5, root.fold_in(1).fold_in("dropouts.0")),
        ones.clone().random_dropout(0.5, root.fold_in(2).fold_in("dropouts.1")),
        ones.clone().random_add_normal(1.0, root.fold_in(3).fold_in("noise")),
        ones.random_normal_like(0.0, 1.0, root.fold_in(0)),
    ];
    assert_eq!(Model::new(1, &training()).step(), expected.map(floats));
}

#[test]
fn validation_keeps_the_stream_on_and_the_layers_off_and_leaves_training_alone() {
    let (model, straight) = (Model::new(1, &training()), Model::new(1, &training()).steps(2));
    assert_eq!(model.step(), straight[0]);
    let valid = model.valid();
    let steps = valid.steps(2);
    assert!(steps.iter().all(|step| step[..3].iter().all(|output| *output == [1.0; 64])));
    assert!(steps[0][3] != steps[1][3] && straight.iter().all(|step| step[3] != steps[0][3]));
    assert_eq!(valid.train().step(), straight[1]);
    assert_eq!(model.freeze().step()[0], [1.0; 64]);
}

#[test]
fn the_side_sequence_goes_on_across_calls_of_valid_and_across_records() {
    let straight = Model::new(1, &training()).valid().steps(3);
    let model = Model::new(1, &training());
    assert_eq!([model.valid().step(), model.valid().step()], straight[..2]);
    let loaded = Model::new(1, &training()).load_record(model.into_record()).valid();
    assert_eq!(loaded.step(), straight[2]);
}

#[test]
fn a_layer_that_is_always_on_drops_without_autodiff() {
    let layer = DropoutConfig::new(0.5).with_always_on(true).init().seeded(Key::new(1)).valid();
    let draw = || floats(layer.forward(Tensor::<1>::ones([10_000], &Device::flex())));
    stats::assert_mean(
        &draw().iter().map(|&y| f64::from(y == 0.0)).collect::<Vec<_>>(),
        0.5,
        "zeros",
    );
    assert_ne!(draw(), draw());
}

#[test]
#[should_panic(expected = "call `model.seeded(key)`")]
fn training_before_seeding_says_what_to_call() {
    DropoutConfig::new(0.5).init().forward(Tensor::<1>::ones([4], &training()));
}

#[test]
#[should_panic(expected = "`prob` must be in [0, 1], but is 1.1")]
fn a_bad_probability_is_refused_at_once() {
    DropoutConfig::new(1.1).init();
}

#[test]
fn layers_display_as_burns_do() {
    assert_eq!(
        DropoutConfig::new(0.5).init().to_string(),
        burn::nn::DropoutConfig::new(0.5).init().to_string()
    );
    assert_eq!(
        GaussianNoiseConfig::new(0.5).init().to_string(),
        burn::nn::GaussianNoiseConfig::new(0.5).init().to_string()
    );
    assert!(Model::new(1, &training()).to_string().contains("keys: KeyStream {count: 0}"));
}

#[test]
fn configs_load_their_own_files_and_burns() {
    let saved = br#"{"prob": 0.1, "shared_axes": [2, 3], "always_on": true}"#;
    let made = DropoutConfig::new(0.1).with_shared_axes(vec![2, 3]).with_always_on(true);
    assert_eq!(DropoutConfig::load_binary(saved).unwrap().to_string(), made.to_string());
    let saved = br#"{"std": 0.2, "always_on": true}"#;
    let made = GaussianNoiseConfig::new(0.2).with_always_on(true);
    assert_eq!(GaussianNoiseConfig::load_binary(saved).unwrap().to_string(), made.to_string());

    let burns = burn::nn::DropoutConfig::new(0.1);
    let ours = DropoutConfig::load_binary(burns.to_string().as_bytes()).unwrap();
    assert_eq!(ours.init().to_string(), burns.init().to_string());
    let burns = burn::nn::GaussianNoiseConfig::new(0.2);
    let ours = GaussianNoiseConfig::load_binary(burns.to_string().as_bytes()).unwrap();
    assert_eq!(ours.init().to_string(), burns.init().to_string());
}

#[test]
fn an_optimiser_step_leaves_the_position_alone() {
    let (model, straight) = (Model::new(1, &training()), Model::new(1, &training()).steps(2));
    model.step();
    let gradients = GradientsParams::from_grads(
        model.linear.forward(Tensor::<2>::ones([1, 2], &training())).sum().backward(),
        &model,
    );
    assert_eq!(SgdConfig::new().init().step(0.1, model, gradients).step(), straight[1]);
}

/// The test runs itself again, with this variable naming the file to resume from.
const RESUME: &str = "BURN_RNG_TEST_RESUME";

#[test]
fn five_steps_and_five_more_in_another_process_equal_ten() {
    let straight = Model::new(1, &training()).steps(10);
    if let Some(path) = std::env::var_os(RESUME) {
        assert_eq!(Model::new(1, &training()).load_file(path).steps(5), straight[5..]);
        return;
    }
    let (model, dir) = (Model::new(1, &training()), tempfile::tempdir().unwrap());
    model.steps(5);
    let path = dir.path().join("model.bpk");
    model.save_file(&path).unwrap();
    let name = "modules::five_steps_and_five_more_in_another_process_equal_ten";
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", name])
        .env(RESUME, path)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
}

#[test]
fn the_position_is_one_entry_in_records_and_stores_on_every_device() {
    for tested in devices() {
        let device = tested.device.clone().autodiff();
        let model = Model::new(u64::MAX, &device);
        model.step();
        let (record, mut store) = (model.valid().into_record(), SafetensorsStore::from_bytes(None));
        assert_eq!(record.len(), 3);
        model.save_into(&mut store).unwrap();
        let mut stored = Model::new(u64::MAX, &device);
        stored
            .load_from(&mut SafetensorsStore::from_bytes(Some(store.get_bytes().unwrap())))
            .unwrap();

        let next = model.step();
        assert_eq!(Model::new(u64::MAX, &device).load_record(record).step(), next);
        assert_eq!(stored.step(), next);
    }
}

#[test]
fn a_version_1_record_opens() {
    let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(
        include_bytes!("data/key-stream-v1.bpk").to_vec(),
    ))
    .unwrap();
    let root =
        Key::new(u64::MAX - 1).with_engine(Engine::Mrg32k3a).with_stream(1 << 40).with_offset(12);
    let wrapped = [KeyStream::default()].seeded(root).load_record(record.clone());
    assert_eq!(wrapped[0].next_key(), root.fold_in(3));
    let [stream] = [KeyStream::new(root, &Device::flex())].load_record(record);
    assert_eq!(stream.valid().next_key(), root.fold_in(3).fold_in("valid").fold_in(3));
    assert_eq!(stream.next_key(), root.fold_in(3));
}

#[test]
fn a_checkpoint_of_another_key_leaves_the_seed() {
    let pretrained = Model::new(1, &training());
    pretrained.step();
    for seed in [2, 3, 4] {
        let loaded = Model::new(seed, &training()).load_record(pretrained.clone().into_record());
        assert_eq!(loaded.step(), Model::new(seed, &training()).step());
    }
}

#[test]
fn reordered_layers_follow_a_load_into_the_stream_with_or_without_an_idle_clone() {
    let reordered = || {
        let mut model = Model::new(1, &training());
        model.dropouts.reverse();
        model
    };
    for cloned in [false, true] {
        let (saved, mut model) = (reordered(), reordered());
        saved.steps(3);
        let _idle = cloned.then(|| model.clone());
        model.keys = model.keys.load_record(saved.keys.clone().into_record());
        assert_eq!(model.step(), saved.step());
    }
}

#[test]
fn evaluating_a_checkpoint_does_not_move_training() {
    let (model, straight) = (Model::new(1, &training()), Model::new(1, &training()).steps(2));
    let record = model.clone().into_record();
    model.step();
    let evaluated = model.valid().load_record(record.clone());
    evaluated.step();
    model.fork_random().load_record(record).step();
    assert_eq!(model.step(), straight[1]);
    assert_eq!(evaluated.train().step(), straight[0]);
}
