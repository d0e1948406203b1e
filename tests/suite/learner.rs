//! A small VAE under burn-train's learner, and the keyed loader that feeds it.

use crate::support::{assert_refused, floats};
use burn::{
    data::{
        dataloader::{DataLoader, batcher::Batcher, split::split_dataloader},
        dataset::InMemDataset,
    },
    module::Module,
    nn::{Linear, LinearConfig},
    optim::AdamConfig,
    tensor::{Device, Int, Tensor},
    train::{
        ExecutionStrategy, InferenceStep, Learner, MultiDeviceOptim, SupervisedTraining,
        TrainOutput, TrainStep, checkpoint::KeepLastNCheckpoints,
    },
};
use burn_rng::{
    data::{Keyed, KeyedDataLoader},
    nn::{Dropout, DropoutConfig, Init, KeyStream},
    prelude::*,
};
use std::{
    collections::HashSet,
    path::Path,
    sync::{Arc, Mutex},
};

struct Waves;

impl Batcher<f32, Tensor<2>> for Waves {
    fn batch(&self, phases: Vec<f32>, device: &Device) -> Tensor<2> {
        Tensor::<1>::from_floats(phases.as_slice(), device).unsqueeze_dim(1)
            + Tensor::from_floats([[0.0, 0.5, 1.0, 1.5]], device)
    }
}

fn loader(device: &Device) -> KeyedDataLoader<f32, Tensor<2>> {
    let items = InMemDataset::new((0..22).map(|item| item as f32).collect());
    KeyedDataLoader::new(items, Waves, 4, Key::new(1), device).unwrap().shuffled()
}

/// The bytes of a step's first row of dropout factors, and of its first noise.
type Draws = [Vec<u8>; 2];

#[derive(Module, Debug)]
struct Vae {
    encoder: Linear,
    dropout: Dropout,
    decoder: Linear,
    keys: KeyStream,
    /// Whether to draw from the batch's key, as replicas must.
    replicated: bool,
    /// Each training step's mask and noise.
    #[module(skip)]
    log: Arc<Mutex<Vec<Draws>>>,
}

impl Vae {
    fn new(replicated: bool, device: &Device) -> Self {
        let model = Self {
            encoder: LinearConfig::new(4, 6).init(device),
            dropout: DropoutConfig::new(0.2).init(),
            decoder: LinearConfig::new(3, 4).init(device),
            keys: KeyStream::new(Key::new(0), device),
            replicated,
            log: Arc::default(),
        };
        model.reinitialize(&Init::new(Key::new(2))).seed_random(Key::new(3))
    }

    /// The loss, and the step's dropout mask and noise.
    fn loss(&self, Keyed { batch, key }: Keyed<Tensor<2>>) -> (Tensor<1>, Draws) {
        let x = batch.sin();
        // Wider than the input, so that two masks are not equal by chance.
        let ones = Tensor::<2>::ones([x.dims()[0], 128], &x.device());
        let (kept, noise_key) = match self.replicated {
            true => {
                (self.dropout.forward_with(ones, key.fold_in("dropout")), key.fold_in("latent"))
            }
            false => (self.dropout.forward(ones), self.keys.next_key()),
        };
        let encoded = self.encoder.forward(x.clone() * kept.clone().narrow(1, 0, 4));
        let (mean, ln_std) = (encoded.clone().narrow(1, 0, 3), encoded.narrow(1, 3, 3));
        let latent = Tensor::random_normal_from(mean.clone(), ln_std.clone().exp(), noise_key);
        let divergence = (mean.square() + (ln_std.clone() * 2.0).exp()) / 2.0 - ln_std;
        let loss = (self.decoder.forward(latent) - x).square().mean() + divergence.mean();
        let draws = [kept.clone(), kept.random_normal_like(0.0, 1.0, noise_key)];
        (loss, draws.map(|draw| draw.narrow(0, 0, 1).into_data().as_bytes().to_vec()))
    }

    fn weights(&self) -> Vec<f64> {
        [floats(self.encoder.weight.val()), floats(self.decoder.weight.val())].concat()
    }

    /// The numbers of steps, of distinct masks and of distinct noises.
    fn distinct_steps(&self) -> [usize; 3] {
        let log = self.log.lock().unwrap();
        let distinct =
            |kind: usize| log.iter().map(|step| &step[kind]).collect::<HashSet<_>>().len();
        [log.len(), distinct(0), distinct(1)]
    }
}

impl TrainStep for Vae {
    type Input = Keyed<Tensor<2>>;
    type Output = ();

    fn step(&self, item: Self::Input) -> TrainOutput<()> {
        let (loss, draws) = self.loss(item);
        self.log.lock().unwrap().push(draws);
        TrainOutput::new(self, loss.backward(), ())
    }
}

impl InferenceStep for Vae {
    type Input = Keyed<Tensor<2>>;
    type Output = ();

    fn step(&self, item: Self::Input) {
        self.loss(item);
    }
}

fn train(dir: &Path, done: usize, epochs: usize, replicas: usize) -> Vae {
    let device = Device::flex().autodiff();
    let mut training = SupervisedTraining::new(
        dir,
        Arc::new(loader(&device).resumed_after(done)),
        Arc::new(loader(&Device::flex()).resumed_after(done)),
    )
    .with_application_logger(None)
    .with_default_checkpointers()
    .with_checkpointing_strategy(KeepLastNCheckpoints::new(1))
    .grads_accumulation(2)
    .num_epochs(epochs);
    if done > 0 {
        training = training.checkpoint(done);
    }
    if replicas > 1 {
        training = training.with_training_strategy(
            ExecutionStrategy::MultiDevice(
                vec![device.clone(); replicas],
                // The other mode adds gradients as they arrive, so its rounding varies.
                MultiDeviceOptim::OptimSharded,
            )
            .into(),
        );
    }
    let result = training.launch(Learner::new(
        Vae::new(replicas > 1, &device),
        AdamConfig::new().init(),
        0.01,
    ));
    assert!(result.error.is_none(), "{:?}", result.error);
    result.model
}

#[test]
fn a_resumed_run_ends_with_the_weights_of_a_straight_one() {
    let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let straight = train(dirs[0].path(), 0, 4, 1);
    assert_eq!(straight.distinct_steps(), [24; 3]);
    assert_ne!(train(dirs[1].path(), 0, 2, 1).weights(), straight.weights());
    assert_eq!(train(dirs[1].path(), 2, 4, 1).weights(), straight.weights());
}

#[test]
fn replicas_get_different_masks_and_noise_and_repeat_their_run() {
    let [first, second] = [(); 2].map(|()| train(tempfile::tempdir().unwrap().path(), 0, 2, 2));
    assert_eq!(first.distinct_steps(), [12; 3]);
    assert_ne!(first.weights(), Vae::new(true, &Device::flex()).weights());
    assert_eq!(first.weights(), second.weights());
}

fn epoch(loader: &dyn DataLoader<Keyed<Tensor<2>>>) -> (Vec<f64>, Vec<Key>) {
    let batches: Vec<_> = loader.iter().map(Result::unwrap).collect();
    (
        batches.iter().flat_map(|item| floats(item.batch.clone().narrow(1, 0, 1))).collect(),
        batches.iter().map(|item| item.key).collect(),
    )
}

#[test]
fn epochs_and_shards_divide_a_fresh_order_and_never_share_a_key() {
    let device = Device::flex();
    let whole = loader(&device);
    let epochs = [epoch(&whole), epoch(&whole)];
    assert_ne!(epochs[0].0, epochs[1].0);
    assert_eq!(epoch(&loader(&device).resumed_after(1)), epochs[1]);
    for workers in [1, 4, 9] {
        assert_eq!(epoch(&loader(&device).with_workers(workers)), epochs[0]);
    }
    let mut sorted = epochs[0].0.clone();
    sorted.sort_by(f64::total_cmp);
    assert!(sorted.into_iter().eq((0..22).map(f64::from)));

    let shards = split_dataloader(Arc::new(loader(&device)), &[device.clone(), device.clone()]);
    let parts = [0, 1, 0, 1].map(|rank| epoch(&*shards[rank]));
    assert_eq!([&parts[2].0[..], &parts[3].0].concat(), epochs[1].0);
    assert_eq!(parts.iter().flat_map(|part| &part.1).collect::<HashSet<_>>().len(), 12);
    assert_refused(
        KeyedDataLoader::new(InMemDataset::new(vec![0f32]), Waves, 0, Key::new(1), &device),
        &["`batch_size`"],
    );
}

#[test]
fn an_epochs_order_and_keys_follow_the_documented_formula() {
    let (device, key) = (Device::flex(), Key::new(1).fold_in(3));
    let order = Tensor::<1, Int>::random_with([22], &Permutation, key.fold_in("order"), &device);
    let keys = (0..22).step_by(4).map(|first| key.fold_in(first)).collect();
    assert_eq!(epoch(&loader(&device).resumed_after(2)), (floats(order), keys));
}
