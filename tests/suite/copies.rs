//! Copies of a model: loads, forks and micro-batches.

use crate::{
    resuming::store_of,
    support::{assert_close, assert_refused, devices, floats},
};
use burn::{
    module::Module,
    nn::{Linear, LinearConfig, transformer::TransformerEncoderConfig},
    tensor::{Device, Tensor},
};
use burn_rng::{
    nn::{
        AttentionMasks, Dropout, DropoutConfig, GaussianNoise, GaussianNoiseConfig, KeyStream,
        Seeded,
    },
    prelude::*,
};

/// It has a layer on each side of its stream.
#[derive(Module, Debug)]
struct Model {
    before: Dropout,
    keys: KeyStream,
    after: GaussianNoise,
    linear: Linear,
}

impl Model {
    fn new(seed: u64) -> Seeded<Self> {
        Self::on(seed, &Device::flex().autodiff())
    }

    fn on(seed: u64, device: &Device) -> Seeded<Self> {
        let model = Self {
            before: DropoutConfig::new(0.5).init(),
            keys: KeyStream::default(),
            after: GaussianNoiseConfig::new(1.0).init(),
            linear: LinearConfig::new(2, 2).init(device),
        };
        model.seeded(Key::new(seed))
    }

    fn after_steps(seed: u64, steps: usize) -> Seeded<Self> {
        let model = Self::new(seed);
        (0..steps).for_each(|_| drop(model.step()));
        model
    }

    fn rows(&self, rows: usize) -> Vec<f64> {
        let x = Tensor::<3>::ones([rows, 3, 5], &self.linear.weight.lazy_device());
        let x = self.before.forward(x).random_dropout_shared(0.2, &[0], &self.keys);
        let scales = Tensor::<1>::random_uniform([rows], 0.0, 1.0, &self.keys, &x.device());
        floats(Tensor::cat(
            vec![self.after.forward(x).flatten::<2>(1, 2), scales.unsqueeze_dim(1)],
            1,
        ))
    }

    fn step(&self) -> Vec<f64> {
        self.rows(8)
    }
}

fn next_step(seed: u64, steps: usize) -> Vec<f64> {
    Model::after_steps(seed, steps).step()
}

#[test]
fn a_load_moves_the_whole_copy_and_no_other() {
    let (live, record) = (Model::after_steps(1, 5), Model::after_steps(1, 3).into_record());
    let other = live.clone();
    let [first, second] = [(); 2].map(|()| live.valid().load_record(record.clone()).train());
    let mut stored = live.clone();
    stored.load_from(&mut store_of(&Model::after_steps(1, 1))).unwrap();

    assert_eq!(
        [first.step(), first.step(), second.step(), stored.step(), live.step(), other.step()],
        [3, 4, 3, 1, 5, 6].map(|steps| next_step(1, steps))
    );
}

#[test]
fn two_copies_in_one_module_each_load_their_own_position() {
    let model = Model::new(1);
    let record = [Model::after_steps(1, 1), Model::after_steps(1, 2)].into_record();
    let [first, second] = [model.clone(), model.clone()].load_record(record);
    assert_eq!(
        [first.step(), second.step(), model.step()],
        [1, 2, 0].map(|steps| next_step(1, steps))
    );
}

#[test]
fn a_load_into_one_part_leaves_the_position_with_or_without_an_idle_clone() {
    for cloned in [false, true] {
        let (mut model, saved) = (Model::after_steps(1, 1), Model::after_steps(1, 3));
        let _idle = cloned.then(|| model.clone());
        let part = |model: &Model| (model.keys.clone(), model.linear.clone());
        let (keys, linear) = part(&model).load_record(part(&saved).into_record());
        (model.keys, model.linear) = (keys, linear);
        assert_eq!(model.step(), next_step(1, 1));
    }
}

#[test]
fn exported_weights_swap_in_and_keep_the_position() {
    let mut averaged = Model::after_steps(1, 3);
    averaged.linear.weight = averaged.linear.weight.clone().map(|weight| weight * 0.5);
    let loaded = Model::after_steps(1, 1).load_record(averaged.clone().into_inner().into_record());
    assert_eq!(floats(loaded.linear.weight.val()), floats(averaged.linear.weight.val()));
    assert_eq!(loaded.step(), next_step(1, 1));
}

#[test]
fn a_fork_starts_where_the_model_is_and_moves_alone() {
    let model = Model::after_steps(1, 2);
    let fork = model.fork_random();
    assert_eq!(
        [fork.step(), fork.step(), model.step()],
        [2, 3, 2].map(|steps| next_step(1, steps))
    );
    assert_eq!(Model::new(1).load_record(fork.into_record()).step(), next_step(1, 4));
}

#[test]
fn micro_batches_draw_what_the_whole_batch_does_and_take_one_step() {
    for tested in devices() {
        let [whole, cut] = [(); 2].map(|()| Model::on(1, &tested.device.clone().autodiff()));
        for size in [3, 8, 1, 100] {
            let parts = cut.micro_batches(8, size).flat_map(|(rows, part)| part.rows(rows.len()));
            assert_eq!(parts.collect::<Vec<_>>(), whole.step(), "{:?} {size}", tested.backend);
        }
        let halves =
            cut.micro_batches(8, 5).flat_map(|(rows, half)| half.micro_batches(rows.len(), 2));
        assert_eq!(
            halves.flat_map(|(rows, part)| part.rows(rows.len())).collect::<Vec<_>>(),
            whole.step()
        );
        assert_eq!(cut.rows(2), whole.rows(2));
    }
}

#[test]
fn gradient_checkpointing_changes_neither_the_gradients_nor_the_position() {
    let run = |device: Device| {
        let model = Model::on(1, &device);
        let x = model.before.forward(model.linear.forward(Tensor::<2>::ones([8, 2], &device)));
        let gradients = model.after.forward(x).sin().sum().backward();
        (floats(model.linear.weight.grad(&gradients).unwrap()), model.step())
    };
    let plain = Device::flex().autodiff();
    assert_eq!(run(plain.clone().gradient_checkpointing()), run(plain));
}

#[test]
fn a_micro_batch_refuses_a_draw_that_its_rows_do_not_lead() {
    let (_, part) = Model::new(1).micro_batches(8, 4).next().unwrap();
    let drawn = Tensor::<1>::try_random_with(
        [3],
        &Normal::new(0.0, 1.0).unwrap(),
        &part.keys,
        &Device::flex(),
    );
    assert_refused(drawn, &["4 rows", "next_key"]);
}

#[test]
fn an_encoder_takes_a_shard_of_the_batch() {
    let (device, masks) = (Device::flex().autodiff(), AttentionMasks::default());
    let encoder = TransformerEncoderConfig::new(6, 10, 2, 2).with_dropout(0.3).init(&device);
    let x = Tensor::<3>::random_normal([5, 3, 6], 0.0, 1.0, Key::new(1), &device);
    let mut whole = Generator::new(2);
    let expected = floats(encoder.forward_keyed(x.clone(), &masks, &mut whole));
    let parts = [0..2, 2..5].map(|rows| {
        let mut rng = Generator::new(2);
        let source = (&mut rng).shard_batch(5, rows.start);
        let output = encoder.forward_keyed(x.clone().slice(rows), &masks, source);
        assert_eq!(rng, whole);
        floats(output)
    });
    assert_close(&parts.concat(), &expected, 1e-5, "micro-batches");
}

#[test]
fn a_shard_of_the_batch_serves_draws_of_any_rank_and_stays_inside_it() {
    let (key, device, noise) = (Key::new(3), &Device::flex(), Fgn::new(0.7).unwrap());
    let rows = key.shard_batch(6, 4);
    let paths = Tensor::<3>::random_with([6, 2, 9], &noise, key, device).narrow(0, 4, 2);
    assert_eq!(floats(Tensor::<3>::random_with([2, 2, 9], &noise, &rows, device)), floats(paths));
    let normals = Tensor::<1>::random_normal([6], 0.0, 1.0, key, device).narrow(0, 4, 1);
    assert_eq!(floats(Tensor::<1>::random_normal([1], 0.0, 1.0, &rows, device)), floats(normals));
    assert_refused(
        Tensor::<2>::try_random_with([3, 9], &noise, &rows, device),
        &["`start`", "[6, 9]"],
    );
    assert_refused(
        Tensor::<2>::try_random_with([1, 9], &noise, rows.shard_batch(9, 0), device),
        &["again"],
    );
}
