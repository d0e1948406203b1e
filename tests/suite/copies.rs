//! Copies of a model: loads, forks and micro-batches.

use crate::support::{assert_close, assert_refused, devices, floats};
use burn::{
    module::{Module, Param, ParamId},
    nn::{Linear, LinearConfig, transformer::TransformerEncoderConfig},
    store::{ModuleRecord, ModuleSnapshot, SafetensorsStore},
    tensor::{DType, Device, Int, Tensor},
};
use burn_rng::{
    nn::{AttentionMasks, Dropout, DropoutConfig, GaussianNoise, GaussianNoiseConfig, KeyStream},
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
    fn new(seed: u64) -> Self {
        Self::on(seed, 2, &Device::flex().autodiff())
    }

    fn on(seed: u64, width: usize, device: &Device) -> Self {
        let model = Self {
            before: DropoutConfig::new(0.5).init(),
            keys: KeyStream::new(Key::new(0), device),
            after: GaussianNoiseConfig::new(1.0).init(),
            linear: LinearConfig::new(width, width).init(device),
        };
        model.seed_random(Key::new(seed))
    }

    fn after_steps(seed: u64, steps: usize) -> Self {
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

fn store_of(module: &impl Module) -> SafetensorsStore {
    let mut store = SafetensorsStore::from_bytes(None);
    module.save_into(&mut store).unwrap();
    SafetensorsStore::from_bytes(Some(store.get_bytes().unwrap()))
}

#[test]
fn a_load_moves_the_whole_copy_and_no_other() {
    let (live, record) = (Model::after_steps(1, 5), Model::after_steps(2, 3).into_record());
    let (other, part) = (live.clone(), live.before.clone());
    let [first, second] = [(); 2].map(|()| live.valid().load_record(record.clone()).train());
    let mut stored = live.clone();
    stored.load_from(&mut store_of(&Model::after_steps(3, 1))).unwrap();

    assert_eq!(
        [first.step(), first.step(), second.step()],
        [3, 4, 3].map(|steps| next_step(2, steps))
    );
    assert_eq!(stored.step(), next_step(3, 1));
    assert_eq!([live.step(), other.step()], [5, 6].map(|steps| next_step(1, steps)));

    drop(other);
    let (loaded, ones) =
        (live.load_record(record), Tensor::<1>::ones([64], &Device::flex().autodiff()));
    let expected = Model::after_steps(1, 7).before.forward(ones.clone());
    assert_eq!(floats(part.forward(ones)), floats(expected));
    assert_eq!(loaded.step(), next_step(2, 3));
}

#[test]
fn two_copies_in_one_module_each_load_their_own_position() {
    let model = Model::new(1);
    let record = [Model::after_steps(2, 1), Model::after_steps(3, 2)].into_record();
    let [first, second] = [model.clone(), model.clone()].load_record(record);
    assert_eq!(
        [first.step(), second.step(), model.step()],
        [next_step(2, 1), next_step(3, 2), next_step(1, 0)]
    );
}

#[test]
fn the_layers_of_a_model_without_copies_follow_a_load_into_its_stream_alone() {
    let mut model = Model::new(1);
    model.keys = model.keys.load_record(Model::after_steps(2, 3).keys.into_record());
    assert_eq!(model.step(), next_step(2, 3));
}

#[test]
fn a_load_that_fails_on_another_entry_moves_nothing() {
    let (mut live, wider) = (Model::after_steps(1, 2), Model::on(2, 3, &Device::flex()));
    assert!(live.clone().try_load_record(wider.clone().into_record()).is_err());
    assert!(live.clone().try_load_record_forgiving_keys(wider.clone().into_record()).is_err());
    assert!(KeyStream::checked(|| live.load_from(&mut store_of(&wider))).unwrap().is_err());
    assert_eq!(live.step(), next_step(1, 2));
}

#[test]
fn a_checked_load_names_a_version_or_engine_that_it_cannot_read() {
    for (leading, named) in [([2, 0], "`version`"), ([1, 77], "`engine`")] {
        let words: [i32; 12] = std::array::from_fn(|at| leading.get(at).copied().unwrap_or(0));
        let entry = Tensor::<1, Int>::from_data(words, (&Device::flex(), DType::I32));
        let saved = [Param::initialized(ParamId::new(), entry)];
        let mut model = [KeyStream::new(Key::new(4), &Device::flex())];

        for load in [RandomModule::try_load_checked, RandomModule::try_load_record_forgiving_keys] {
            let refused: Result<[KeyStream; 1], _> =
                load(model.clone(), saved.clone().into_record());
            assert!(refused.unwrap_err().to_string().contains(named));
        }
        assert_refused(KeyStream::checked(|| model.load_from(&mut store_of(&saved))), &[named]);
        let model = model.try_load_weights(saved.into_record()).unwrap();
        assert_eq!(model[0].next_key(), Key::new(4).fold_in(0));
    }
}

#[test]
fn a_load_of_weights_keeps_the_position_with_or_without_an_entry() {
    let saved = Model::after_steps(2, 3);
    let records: [ModuleRecord; 2] =
        [saved.clone().into_record(), KeyStream::hidden(|| saved.clone().into_record())];
    for record in records {
        let loaded = Model::after_steps(1, 1).try_load_weights(record).unwrap();
        assert_eq!(floats(loaded.linear.weight.val()), floats(saved.linear.weight.val()));
        assert_eq!(loaded.step(), next_step(1, 1));
    }
    let error =
        Model::new(1).try_load_weights(Model::on(2, 3, &Device::flex()).into_record()).unwrap_err();
    assert!(error.to_string().contains("linear.weight"), "{error}");
}

#[test]
fn a_fork_starts_where_the_model_is_and_moves_alone() {
    let model = Model::after_steps(1, 2);
    let fork = model.fork_random();
    assert_eq!(
        [fork.step(), fork.step(), model.step()],
        [2, 3, 2].map(|steps| next_step(1, steps))
    );
    assert_eq!(Model::new(2).load_record(fork.into_record()).step(), next_step(1, 4));
}

#[test]
fn micro_batches_draw_what_the_whole_batch_does_and_take_one_step() {
    for tested in devices() {
        let [whole, cut] = [(); 2].map(|()| Model::on(1, 2, &tested.device.clone().autodiff()));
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
