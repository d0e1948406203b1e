//! A small VAE under burn-train's learner, on one device and as replicas.

use crate::support::floats;
use burn::{
    data::{
        dataloader::{DataLoader, batcher::Batcher},
        dataset::InMemDataset,
    },
    module::Module,
    nn::{Linear, LinearConfig},
    optim::AdamConfig,
    tensor::{Device, Tensor},
    train::{
        ExecutionStrategy, InferenceStep, Learner, MultiDeviceOptim, SupervisedTraining,
        TrainOutput, TrainStep, checkpoint::KeepLastNCheckpoints,
    },
};
use burn_rng::{
    data::{Keyed, KeyedDataLoader},
    nn::{Dropout, DropoutConfig, KeyStream, Seeded},
    prelude::*,
};
use std::{
    collections::HashSet,
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

struct Waves;

impl Batcher<f32, Tensor<2>> for Waves {
    fn batch(&self, phases: Vec<f32>, device: &Device) -> Tensor<2> {
        Tensor::<1>::from_floats(phases.as_slice(), device).unsqueeze_dim(1)
            + Tensor::from_floats([[0.0, 0.5, 1.0, 1.5]], device)
    }
}

/// With two replicas, each has three batches an epoch.
fn loader(done: usize, device: &Device) -> KeyedDataLoader<f32, Tensor<2>> {
    let items = InMemDataset::new((0..22).map(|item| item as f32).collect());
    KeyedDataLoader::new(items, Waves, 4, Key::new(1), done, device).unwrap().shuffled()
}

fn training() -> Device {
    Device::flex().autodiff()
}

/// The bytes of a step's first row of dropout factors, and of its first noise.
type Draws = [Vec<u8>; 2];

#[derive(Module, Debug)]
struct Vae {
    encoder: Linear,
    dropout: Dropout,
    decoder: Linear,
    keys: KeyStream,
    /// Each training step's mask and noise.
    #[module(skip)]
    log: Arc<Mutex<Vec<Draws>>>,
    /// Training steps after which the run dies.
    lifetime: usize,
}

impl Vae {
    fn seeded(lifetime: usize) -> Seeded<Self> {
        let model = Self {
            encoder: LinearConfig::new(4, 6).init(&training()),
            dropout: DropoutConfig::new(0.2).init(),
            decoder: LinearConfig::new(3, 4).init(&training()),
            keys: KeyStream::default(),
            log: Arc::default(),
            lifetime,
        };
        RandomModule::seeded(model, Key::new(3))
    }

    /// The loss, and the step's dropout mask and noise.
    fn loss(&self, batch: Tensor<2>) -> (Tensor<1>, Draws) {
        let x = batch.sin();
        // Wider than the input, so that two masks are not equal by chance.
        let kept = self.dropout.forward(Tensor::<2>::ones([x.dims()[0], 128], &x.device()));
        let noise_key = self.keys.next_key();
        let encoded = self.encoder.forward(x.clone() * kept.clone().narrow(1, 0, 4));
        let (mean, ln_std) = (encoded.clone().narrow(1, 0, 3), encoded.narrow(1, 3, 3));
        let latent = Tensor::random_normal_from(mean.clone(), ln_std.clone().exp(), noise_key);
        let divergence = (mean.square() + (ln_std.clone() * 2.0).exp()) / 2.0 - ln_std;
        let loss = (self.decoder.forward(latent) - x).square().mean() + divergence.mean();
        let draws = [kept.clone(), kept.random_normal_like(0.0, 1.0, noise_key)];
        (loss, draws.map(|draw| draw.narrow(0, 0, 1).into_data().as_bytes().to_vec()))
    }

    fn draws(&self) -> Draws {
        self.loss(Tensor::ones([2, 4], &training())).1
    }

    fn weights(&self) -> Vec<f64> {
        [floats(self.encoder.weight.val()), floats(self.decoder.weight.val())].concat()
    }
}

/// The numbers of steps, of distinct masks and of distinct noises.
fn distinct(steps: &[Draws]) -> [usize; 3] {
    let distinct = |kind: usize| steps.iter().map(|step| &step[kind]).collect::<HashSet<_>>().len();
    [steps.len(), distinct(0), distinct(1)]
}

impl TrainStep for Vae {
    type Input = Keyed<Tensor<2>>;
    type Output = ();

    fn step(&self, item: Self::Input) -> TrainOutput<()> {
        let steps = self.log.lock().unwrap().len();
        assert!(steps < self.lifetime, "killed");
        let (loss, draws) = self.loss(item.batch);
        self.log.lock().unwrap().push(draws);
        TrainOutput::new(self, loss.backward(), ())
    }
}

impl InferenceStep for Vae {
    type Input = Keyed<Tensor<2>>;
    type Output = ();

    fn step(&self, item: Self::Input) {
        self.loss(item.batch);
    }
}

/// Trains up to epoch 4, on a thread of its own. It is `None` if the run died.
fn train(dir: &Path, done: usize, replicas: usize, lifetime: usize) -> Option<Seeded<Vae>> {
    let run = || {
        let batches = loader(done, &training());
        if done == 0 {
            batches.iter().next();
        }
        let mut run = SupervisedTraining::new(
            dir,
            Arc::new(batches),
            Arc::new(loader(done, &Device::flex())),
        )
        .with_application_logger(None)
        .with_default_checkpointers()
        .with_checkpointing_strategy(KeepLastNCheckpoints::new(1))
        .grads_accumulation(2)
        .num_epochs(4);
        if done > 0 {
            run = run.checkpoint(done);
        }
        // The other mode adds gradients as they arrive, so its rounding varies.
        let devices = ExecutionStrategy::MultiDevice(
            vec![training(); replicas],
            MultiDeviceOptim::OptimSharded,
        );
        let learner = Learner::new(Vae::seeded(lifetime), AdamConfig::new().init(), 0.01);
        let result = run.with_training_strategy(devices.into()).launch(learner);
        result.error.is_none().then_some(result.model)
    };
    thread::scope(|scope| scope.spawn(run).join().ok().flatten())
}

#[test]
fn a_run_that_is_killed_and_resumed_ends_with_the_bits_of_a_straight_one() {
    for replicas in [1, 2] {
        let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let straight = train(dirs[0].path(), 0, replicas, usize::MAX).unwrap();
        assert_eq!(distinct(&straight.log.lock().unwrap()), [24; 3]);
        assert_ne!(straight.weights(), Vae::seeded(0).weights());

        assert!(train(dirs[1].path(), 0, replicas, 14).is_none());
        let resumed = train(dirs[1].path(), 2, replicas, usize::MAX).unwrap();
        assert_eq!(resumed.weights(), straight.weights(), "{replicas} replicas");
        assert_eq!(resumed.train().draws(), straight.train().draws());
    }
}

/// Runs `work` on each value on a thread of its own, one after another in the order of `turns`.
fn in_turn<T: Send, R: Send>(
    values: [T; 3],
    turns: [usize; 3],
    work: impl Fn(T) -> R + Sync,
) -> [R; 3] {
    let (mut values, mut results) = (values.map(Some), [(); 3].map(|()| None));
    for rank in turns {
        let value = values[rank].take().unwrap();
        results[rank] = thread::scope(|scope| scope.spawn(|| work(value)).join().ok());
    }
    results.map(Option::unwrap)
}

#[test]
fn clones_that_other_threads_fork_repeat_whichever_thread_is_late() {
    let run = |turns| {
        let model = Vae::seeded(0);
        let step = |_| {
            // The multi-device strategy's own calls.
            let of_this_step = model.clone();
            in_turn([(); 3].map(|()| of_this_step.clone()), turns, |clone| {
                clone.fork(&training()).draws()
            })
        };
        let mut steps: Vec<_> = (0..2).flat_map(step).collect();
        steps.push(model.draws());
        steps
    };
    assert_eq!(distinct(&run([0, 1, 2])), [7; 3]);
    assert_eq!(run([2, 0, 1]), run([0, 1, 2]));
}

/// Flex has no collective ops, so this makes the calls of DDP's workers, without the exchange of gradients.
#[test]
fn ddp_workers_repeat_and_resume_whichever_thread_is_late() {
    let run = |record: Option<_>, steps: usize, turns, keeps_a_clone: bool| {
        let model = Vae::seeded(usize::MAX);
        let _kept = keeps_a_clone.then(|| model.clone());
        let mut learner = Learner::new(model, AdamConfig::new().init(), 0.01);
        record.into_iter().for_each(|record| learner.load_model(record));
        in_turn([(); 3].map(|()| learner.clone()), turns, |mut learner| {
            learner.fork(&training());
            let step = |_| {
                let batch = Keyed { batch: Tensor::ones([2, 4], &training()), key: Key::new(0) };
                let gradients = learner.train_step(batch).grads;
                learner.lr_step();
                learner.optimizer_step(gradients);
                learner.model().log.lock().unwrap().pop().unwrap()
            };
            let draws: Vec<_> = (0..steps).map(step).collect();
            (draws, learner.model().into_record())
        })
    };
    for kept in [false, true] {
        let straight = run(None, 4, [0, 1, 2], kept).map(|worker| worker.0);
        assert_eq!(distinct(&straight.concat()), [12; 3]);
        let [(_, checkpoint), ..] = run(None, 2, [2, 1, 0], kept);
        let resumed = run(Some(checkpoint), 2, [1, 2, 0], kept).map(|worker| worker.0);
        assert_eq!(resumed, straight.map(|draws| draws[2..].to_vec()));
    }
}

#[test]
fn replicas_made_by_hand_repeat_and_take_the_model_along() {
    let run = |turns| {
        let model = Vae::seeded(0);
        let step = |_| {
            let mut replicas = model.replicas();
            in_turn([(); 3].map(|()| replicas.next().unwrap()), turns, |replica| {
                replica.fork(&training()).draws()
            })
        };
        (0..2).flat_map(step).collect::<Vec<_>>()
    };
    assert_eq!(distinct(&run([0, 1, 2])), [6; 3]);
    assert_eq!(run([1, 2, 0]), run([0, 1, 2]));
}

#[test]
fn replicas_under_valid_go_on_from_one_round_to_the_next() {
    let model = Vae::seeded(0);
    let round = |_| model.valid().replicas().take(2).map(|replica| replica.keys.next_key());
    assert_eq!((0..3).flat_map(round).collect::<HashSet<_>>().len(), 6);
    assert_eq!(model.draws(), Vae::seeded(0).draws());
}

#[test]
fn threads_that_clone_one_borrowed_model_never_share_a_mask() {
    let model = Vae::seeded(0).clone();
    assert_eq!(
        distinct(&in_turn([&model; 3], [0, 1, 2], |model| model.clone().fork(&training()).draws())),
        [3; 3]
    );
}
