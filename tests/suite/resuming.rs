//! A switched model with one call of `seeded`: its weights, its checkpoints, and those of earlier releases.

use crate::support::{assert_close, assert_refused, devices, floats, passed_in_own_process};
use burn::{
    module::{Module, Param, ParamId},
    nn::{self as burns, Linear, LinearConfig, activation::ActivationConfig},
    store::{BurnpackStore, ModuleRecord, ModuleSnapshot, SafetensorsStore},
    tensor::{Bytes, DType, Device, Int, Tensor},
};
use burn_rng::{
    nn::{
        Dropout, DropoutConfig, Init, Initializer, KeyStream, Seeded,
        transformer::{TransformerEncoderConfig, TransformerEncoderInput},
        uses_burns_generator,
    },
    prelude::*,
};

#[derive(Module, Debug)]
struct Model {
    linear: Linear,
    layers: Vec<Dropout>,
}

/// The same model before it was switched over.
#[derive(Module, Debug)]
struct Unswitched {
    linear: Linear,
    layers: Vec<burns::Dropout>,
}

fn training() -> Device {
    Device::flex().autodiff()
}

fn unseeded(device: &Device) -> Model {
    let layers = [0.3, 0.5].map(|prob| DropoutConfig::new(prob).init());
    Model { linear: LinearConfig::new(4, 4).init(device), layers: layers.into() }
}

fn unswitched() -> Unswitched {
    let layers = vec![burns::DropoutConfig::new(0.5).init()];
    Unswitched { linear: LinearConfig::new(4, 4).init(&training()), layers }
}

impl Model {
    fn masks(&self) -> Vec<Vec<f64>> {
        let ones = Tensor::<1>::ones([64], &self.linear.weight.lazy_device());
        self.layers.iter().map(|layer| floats(layer.forward(ones.clone()))).collect()
    }

    fn weights(&self) -> Vec<f64> {
        floats(self.linear.weight.val())
    }
}

fn after(seed: u64, steps: usize) -> Seeded<Model> {
    let model = unseeded(&training()).seeded(Key::new(seed));
    (0..steps).for_each(|_| drop(model.masks()));
    model
}

pub fn store_of(module: &impl Module) -> SafetensorsStore {
    let mut store = SafetensorsStore::from_bytes(None);
    module.save_into(&mut store).unwrap();
    SafetensorsStore::from_bytes(Some(store.get_bytes().unwrap()))
}

#[test]
fn one_key_gives_the_same_weights_and_masks_on_every_device() {
    let expected = after(1, 0);
    let masks = expected.masks();
    assert_ne!(expected.weights(), after(2, 0).weights());
    for tested in devices() {
        let model = unseeded(&tested.device.clone().autodiff()).seeded(Key::new(1));
        let tolerance = if tested.is_exact() { 0.0 } else { 1e-7 };
        assert_close(&model.weights(), &expected.weights(), tolerance, tested.backend);
        assert_eq!(model.masks(), masks);

        let moved = unseeded(&training()).seeded(Key::new(1)).fork(&tested.device);
        assert!(!moved.linear.weight.is_initialized());
        let moved = moved.load_record(model.clone().into_record());
        assert_eq!(moved.masks(), model.masks());
    }
}

#[test]
fn a_file_a_record_and_a_store_each_resume_at_the_step_that_was_saved() {
    let (saved, folder) = (after(1, 3), tempfile::tempdir().unwrap());
    let file = folder.path().join("model.bpk");
    saved.clone().save_file(&file).unwrap();
    let mut resumed = [(); 5].map(|()| after(1, 1));
    resumed[0] = after(1, 0).load_file(&file);
    resumed[1] = after(1, 5).load_record(saved.valid().into_record());
    let result = resumed[2].load_from(&mut store_of(&saved)).unwrap();
    assert_eq!((result.applied.len(), result.unused.len()), (3, 0));
    resumed[3].load_from(&mut BurnpackStore::from_file(&file)).unwrap();
    // Generic code gets the trait's method.
    ModuleSnapshot::load_from(&mut resumed[4], &mut store_of(&saved)).unwrap();

    let next = saved.masks();
    assert_ne!(next, after(1, 0).masks());
    for model in resumed {
        assert_eq!(model.masks(), next);
    }
}

#[test]
fn layers_that_are_reordered_or_repeated_after_seeding_all_go_on() {
    let changes: [fn(&mut Vec<Dropout>); 2] =
        [|layers| layers.reverse(), |layers| layers.insert(0, layers[1].clone())];
    for change in changes {
        let [mut saved, mut fresh] = [(); 2].map(|()| after(1, 0));
        change(&mut saved.layers);
        change(&mut fresh.layers);
        saved.masks();
        let resumed = fresh.clone().load_record(saved.clone().into_record());
        assert_eq!(resumed.masks(), saved.masks());
    }
}

#[test]
fn a_checkpoint_of_another_key_gives_its_weights_and_leaves_the_seed() {
    let pretrained = after(1, 3);
    let masks = [2, 3, 4].map(|seed| {
        let by_record = after(seed, 0).load_record(pretrained.clone().into_record());
        let mut by_store = after(seed, 0);
        by_store.load_from(&mut store_of(&pretrained)).unwrap();
        let masks = after(seed, 0).masks();
        for model in [by_record, by_store] {
            assert_eq!((model.weights(), model.masks()), (pretrained.weights(), masks.clone()));
        }
        masks
    });
    assert!(masks[0] != masks[1] && masks[1] != masks[2] && masks[0] != masks[2]);
}

#[test]
fn seeding_after_a_load_goes_on_or_is_refused() {
    let record = after(1, 3).into_record();
    let reseeded = after(2, 0).load_record(record.clone()).seed_random(Key::new(1));
    assert_eq!(reseeded.masks(), after(1, 3).masks());
    let error = unseeded(&training()).try_load_record(record).unwrap_err();
    assert!(error.to_string().contains("random_position"), "{error}");
}

#[test]
fn seeding_after_a_stores_load_is_refused_with_the_cure() {
    let (saved, cure) = (after(1, 3), ["`model.seeded(key)` and then `load_from`"]);
    let mut burnpack = BurnpackStore::from_bytes(saved.clone().into_record().into_bytes().ok());
    let mut loaded = [(); 4].map(|()| unseeded(&training()));
    loaded[3] = after(2, 0).into_inner();
    loaded[3].load_from(&mut store_of(&saved)).unwrap();
    loaded[0].load_from(&mut burnpack).unwrap();
    loaded[1].load_from(&mut store_of(&saved)).unwrap();
    loaded[2].load_from(&mut store_of(&saved).allow_partial(true)).unwrap();
    for model in loaded {
        // It still serves for inference.
        assert_eq!(model.valid().weights(), saved.weights());
        assert_refused(model.try_seeded(Key::new(1)), &cure);
    }
}

#[test]
#[should_panic(expected = "and then `load_from`")]
fn a_stream_with_no_key_does_not_lose_a_stores_position() {
    let new = || (unswitched().linear, KeyStream::default());
    let mut model = new();
    model.load_from(&mut store_of(&new().seed_random(Key::new(1)))).unwrap();
    let _ = model.seed_random(Key::new(1));
}

#[test]
fn weights_that_were_loaded_before_seeding_are_left_alone() {
    let (burns, key) = (unswitched(), Key::new(1));
    let by_record = unseeded(&training()).load_record(burns.clone().into_record());
    assert!(by_record.to_string().contains("Dropout"));
    let [mut whole, mut part, mut but_the_bias] = [(); 3].map(|()| unseeded(&training()));
    whole.load_from(&mut store_of(&burns)).unwrap();
    part.linear.load_from(&mut store_of(&burns.linear)).unwrap();
    but_the_bias.load_from(&mut store_of(&burns).with_regex("weight")).unwrap();

    let whole = whole.seeded(Init::new(key).keeping_weights());
    for model in [by_record.seeded(key), whole, part.seeded(key), but_the_bias.seeded(key)] {
        assert_eq!(model.weights(), floats(burns.linear.weight.val()));
        assert_eq!(model.masks(), after(1, 0).masks());
    }
}

#[test]
fn weights_that_burn_drew_before_seeding_are_refused() {
    let reads: [fn(&Model); 6] = [
        |model| drop(model.to_string()),
        |model| drop(model.valid()),
        |model| drop(model.clone().train()),
        |model| drop(model.clone().into_record()),
        |model| drop(store_of(model)),
        |model| {
            let x = Tensor::<2>::ones([1, 4], &Device::flex());
            model.layers[0].forward(model.linear.forward(x));
        },
    ];
    let init = Init::new(Key::new(1));
    for read in reads {
        let model = unseeded(&Device::flex());
        read(&model);
        let named = ["linear.weight", "seeded before"];
        assert_refused(model.clone().try_seeded(init.clone()), &named);
        assert_refused(model.clone().try_reinitialize(&init), &named);
        let ruled = init.clone().for_path("*", Initializer::Constant { value: 2.0 });
        assert_eq!(model.seeded(ruled).weights(), [2.0; 16]);
    }

    let encoder = TransformerEncoderConfig::new(4, 8, 2, 1).init(&training());
    let model = (encoder, unswitched().linear);
    assert!(model.0.to_string().contains("d_ff") && model.1.to_string().contains("d_input"));
    assert_refused(model.try_seeded(init), &["1.weight"]);

    let counted = unseeded(&training());
    assert_eq!(counted.clone().num_params(), 20);
    assert_eq!(counted.seeded(Key::new(1)).weights(), after(1, 0).weights());
}

#[test]
fn burns_weights_open_and_ours_export_with_or_without_a_stream() {
    #[derive(Module, Debug)]
    struct Noisy {
        linear: Linear,
        keys: KeyStream,
    }

    fn check<M: Module>(new: impl Fn() -> Seeded<M>, linear: fn(&M) -> &Linear) {
        let weights = |linear: &Linear| floats(linear.weight.val());
        let (burns, mut stored) = (unswitched(), new());
        stored.load_from(&mut store_of(&burns)).unwrap();
        for model in [stored, new().load_record(burns.clone().into_record())] {
            assert_eq!(weights(linear(&model)), weights(&burns.linear));
        }
        let exported = unswitched().load_record(new().into_inner().into_record());
        assert_eq!(weights(&exported.linear), weights(linear(&new())));
    }

    check(|| after(1, 0), |model| &model.linear);
    let noisy = || Noisy { linear: unswitched().linear, keys: KeyStream::default() };
    check(|| noisy().seeded(Key::new(1)), |model| &model.linear);
}

#[test]
fn only_a_missing_position_is_forgiven_and_a_failed_load_moves_nothing() {
    let mut unbiased = after(1, 3);
    unbiased.linear.bias = None;
    let (record, mut live) = (unbiased.clone().into_record(), after(1, 1));
    let error = live.clone().try_load_record(record.clone()).unwrap_err().to_string();
    assert!(error.contains("linear.bias"), "{error}");
    assert!(live.load_from(&mut store_of(&unbiased)).is_err());
    assert_eq!(live.masks(), after(1, 1).masks());

    assert_eq!(live.load_record(record.allow_partial(true)).masks(), after(1, 3).masks());
    let error = unbiased.try_load_record(after(1, 0).into_record()).unwrap_err().to_string();
    assert!(error.contains("linear.bias") && !error.contains("random_position"), "{error}");
}

#[test]
fn an_entry_of_a_later_release_is_an_error() {
    #[derive(Module, Debug)]
    struct Later {
        linear: Linear,
        random_position: Param<Tensor<1, Int>>,
    }

    for (leading, named) in [([2, 0], "`version`"), ([1, 77], "`engine`")] {
        let words: [i32; 12] = std::array::from_fn(|at| leading.get(at).copied().unwrap_or(0));
        let entry = Tensor::from_data(words, (&Device::flex(), DType::I32));
        let entry = Param::initialized(ParamId::new(), entry);
        let later = Later { linear: unswitched().linear, random_position: entry.clone() };
        let (mut model, mut bare) = (after(1, 1), [KeyStream::new(Key::new(4), &training())]);
        let errors = [
            model.clone().try_load_record(later.clone().into_record()).unwrap_err().to_string(),
            model.load_from(&mut store_of(&later)).unwrap_err().to_string(),
            ModuleSnapshot::load_from(&mut after(1, 0), &mut store_of(&later))
                .unwrap_err()
                .to_string(),
            bare.clone().try_load_record([entry.clone()].into_record()).unwrap_err().to_string(),
            bare.load_from(&mut store_of(&[entry])).unwrap_err().to_string(),
        ];
        assert!(errors.iter().all(|error| error.contains(named)), "{errors:#?}");
        assert!(model.load_from(&mut store_of(&later).allow_partial(true)).is_err());
        assert_eq!((model.weights(), model.masks()), (after(1, 0).weights(), after(1, 1).masks()));
    }
}

fn stored(bytes: &[u8]) -> Bytes {
    Bytes::from_bytes_vec(bytes.to_vec())
}

/// The first guide's model, seeded with `Key::new(7).fold_in("noise")` and saved after three steps.
const GUIDES_MODEL: &[u8] = include_bytes!("data/model-with-stream-v1.bpk");

#[test]
fn a_checkpoint_with_a_stream_resumes_with_or_without_the_wrapper_and_the_field() {
    #[derive(Module, Debug)]
    struct Guides {
        linear: Linear,
        dropout: Dropout,
        keys: KeyStream,
    }

    let (device, key) = (&training(), Key::new(7));
    let (weights, noise) = (key.fold_in("weights"), key.fold_in("noise"));
    let record = || ModuleRecord::from_bytes(stored(GUIDES_MODEL)).unwrap();
    let built = || {
        let (linear, dropout) = (unswitched().linear, DropoutConfig::new(0.5).init());
        Guides { linear, dropout, keys: KeyStream::new(key, device) }
            .reinitialize(&Init::new(weights))
    };
    let step = |model: &Guides| {
        let x = Tensor::<2>::ones([8, 4], device).random_add_normal(0.1, &model.keys);
        floats(model.dropout.forward(model.linear.forward(x)))
    };

    // The release's own program, whose weights and next step these are.
    let straight = built().seed_random(noise);
    let loaded = built().seed_random(noise).load_record(record());
    assert_eq!(floats(straight.linear.weight.val()), floats(loaded.linear.weight.val()));
    let next = [(); 4].map(|()| step(&straight))[3].clone();
    assert_close(
        &next[..8],
        &[-2.653_483, 0.0, -0.713_582_4, 0.0, 0.0, 1.990_189, -0.748_251_9, -1.441_672],
        1e-6,
        "the release's values",
    );

    let mut by_store = built().seeded(noise);
    by_store.load_from(&mut BurnpackStore::from_bytes(Some(stored(GUIDES_MODEL)))).unwrap();
    assert_eq!([step(&loaded), step(&by_store)], [next.clone(), next.clone()]);
    assert_eq!(step(&built().seeded(noise).load_record(record())), next);
    assert_eq!(step(&built().load_record(record()).seed_random(noise)), next);
    assert_eq!(step(&built().load_record(record()).seeded(noise)), next);

    let (fieldless, ones) = (unseeded(device).seeded(noise), Tensor::<1>::ones([64], device));
    let expected = ones.random_dropout(0.3, noise.fold_in(6).fold_in("layers.0"));
    assert_eq!(fieldless.load_record(record()).masks()[0], floats(expected));
}

#[test]
fn a_version_1_checkpoint_of_a_seeded_model_opens() {
    let record = ModuleRecord::from_bytes(stored(include_bytes!("data/seeded-model-v1.bpk")));
    let (loaded, straight) = (after(1, 0).load_record(record.unwrap()), after(1, 3));
    assert_eq!((loaded.weights(), loaded.masks()), (straight.weights(), straight.masks()));
}

#[test]
fn an_encoder_keeps_the_last_releases_weights_and_masks() {
    let config = TransformerEncoderConfig::new(8, 16, 2, 2).with_dropout(0.3);
    let x = Tensor::random_normal([4, 5, 8], 0.0, 1.0, Key::new(1), &training());
    let output =
        config.init(&training()).seeded(Key::new(1)).forward(TransformerEncoderInput::new(x));
    assert_close(
        &floats(output)[..4],
        &[0.941_747_2, -0.270_793_2, 1.272_412_8, -0.644_441_9],
        1e-5,
        "the release's values",
    );
}

#[test]
#[should_panic(expected = "call `model.seeded(key)` in place of `seed_random`")]
fn a_model_that_would_lose_its_position_is_refused_at_once() {
    let _ = unseeded(&training()).seed_random(Key::new(1));
}

#[test]
fn burns_random_layers_are_named_unless_frozen_or_allowed() {
    let model = || {
        let encoder = burns::transformer::TransformerEncoderConfig::new(4, 4, 1, 1);
        let noise = burns::GaussianNoiseConfig::new(0.1).init();
        let rrelu = burns::activation::RReluConfig::new().init();
        ((unseeded(&training()), unswitched()), (encoder.init(&training()), noise, rrelu))
    };
    let paths = ["0.1.layers.0", "1.0.layers.0.mha.dropout", "\"1.1\"", "\"1.2\"", "burn_rng::nn"];
    assert_refused(model().try_seeded(Key::new(1)), &paths);
    let init = Init::new(Key::new(1)).leaving_unkeyed("1.*").keeping_weights();
    assert_refused(model().valid().try_seeded(init.clone()), &["[\"0.1.layers.0\"]"]);
    assert!(model().try_seeded(init.leaving_unkeyed("0.1.*")).is_ok());
    assert!(model().freeze().try_seeded(Key::new(1)).is_ok());
}

#[test]
fn one_call_tells_whether_a_step_drew_from_burns_generator() {
    // Other tests draw from it.
    if passed_in_own_process("") {
        return;
    }
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let ones = || Tensor::<2>::ones([2, 4], device);
        let step =
            |model: &Model| model.layers[0].forward(model.linear.forward(ones())).sum().backward();
        assert!(!uses_burns_generator(device, || step(&unseeded(device).seeded(Key::new(1)))));
        assert!(uses_burns_generator(device, || unseeded(device).linear.forward(ones())));
        assert!(uses_burns_generator(device, || unswitched().layers[0].forward(ones())));
    }

    let device = &training();
    assert!(!uses_burns_generator(device, || {
        let gated = ActivationConfig::SwiGlu(burns::SwiGluConfig::new(8, 8));
        let encoder = TransformerEncoderConfig::new(4, 8, 2, 1).with_activation(gated).init(device);
        let (encoder, x) = (encoder.seeded(Key::new(1)), Tensor::<3>::ones([2, 3, 4], device));
        let layer = &encoder.layers[0];
        let x = layer.pwff.dropout.forward(layer.mha.dropout.forward(x));
        encoder.forward(TransformerEncoderInput::new(x))
    }));
}
