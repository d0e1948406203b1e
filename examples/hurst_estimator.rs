//! Trains a small convolutional net to estimate the Hurst exponent of fGN drawn on the device.
//!
//! A run that is stopped and started again ends with the same weights as one that was not.

#[path = "common/device.rs"]
mod device;

use burn::{
    module::{Module, ModuleVisitor, Param},
    nn::{
        Linear, LinearConfig,
        conv::{Conv1d, Conv1dConfig},
    },
    optim::{AdamConfig, GradientsParams},
    tensor::{Device, Tensor, activation::relu},
};
use burn_rng::{
    nn::{Dropout, DropoutConfig, Init, Initializer, KeyStream, Seeded},
    prelude::*,
};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    error::Error,
    fs,
    hash::{DefaultHasher, Hasher},
    path::{Path, PathBuf},
};

const STEPS: usize = 256;
const BATCH: usize = 64;
const BATCHES: u64 = 150;
const CHANNELS: usize = 16;
const HELD_OUT: usize = 2048;

#[derive(Parser)]
struct Args {
    /// The epoch to train up to.
    #[arg(long)]
    epochs: u32,
    /// Where checkpoints go. Training continues from the last one there.
    #[arg(long)]
    dir: PathBuf,
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

#[derive(Module, Debug)]
struct Estimator {
    convolutions: [Conv1d; 2],
    hidden: Linear,
    dropout: Dropout,
    output: Linear,
    keys: KeyStream,
}

impl Estimator {
    fn new(key: Key, device: &Device) -> Seeded<Self> {
        let before_relu = Initializer::KaimingNormal { gain: 2f64.sqrt(), fan_out_only: false };
        let model = Self {
            convolutions: [1, CHANNELS]
                .map(|inputs| Conv1dConfig::new(inputs, CHANNELS, 5).with_stride(2).init(device)),
            hidden: LinearConfig::new(CHANNELS, 64).init(device),
            dropout: DropoutConfig::new(0.05).init(),
            output: LinearConfig::new(64, 1).init(device),
            keys: KeyStream::default(),
        };
        model.seeded(Init::new(key).for_layer("Conv1d", "weight", before_relu))
    }

    fn forward(&self, paths: Tensor<2>) -> Tensor<1> {
        let features = self
            .convolutions
            .iter()
            .fold(paths.unsqueeze_dim(1), |x, layer| relu(layer.forward(x)));
        let hidden = relu(self.hidden.forward(features.mean_dim(2).squeeze_dim::<2>(2)));
        self.output.forward(self.dropout.forward(hidden)).squeeze_dim(1) + 0.5
    }

    /// The mean squared error on fresh paths, each with an exponent of its own.
    fn loss(&self, plan: &Fgn, count: usize, key: Key, device: &Device) -> Tensor<1> {
        let [exponents, noise] = key.split();
        let hurst = Tensor::<1>::random_uniform([count], 0.1, 0.9, exponents, device);
        let law = plan.with_exponents(hurst.clone()).expect("unit steps suit any exponent");
        let paths = Tensor::random_with([count, STEPS], &law, noise, device);
        (self.forward(paths) - hurst).square().mean()
    }
}

struct WeightHash(DefaultHasher);

impl ModuleVisitor for WeightHash {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.0.write(param.val().into_data().as_bytes());
    }
}

fn last_checkpoint(dir: &Path, at_most: u32) -> std::io::Result<Option<u32>> {
    let names = fs::read_dir(dir)?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<std::io::Result<Vec<_>>>()?;
    let epochs =
        names.iter().filter_map(|name| name.to_str()?.strip_prefix("epoch-")?.parse().ok());
    Ok(epochs.filter(|&epoch| epoch <= at_most).max())
}

fn main() -> Result<(), Box<dyn Error>> {
    let Args { epochs, dir, device } = Args::parse();
    // Burn loads an optimiser's state onto its default device, which this machine may lack.
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("BURN_DEVICE", format!("{device:?}")) };
    let device = device.device()?;
    let training_device = device.clone().autodiff();
    let [model_key, held_out_key] = Key::new(42).split();
    let mut model = Estimator::new(model_key, &training_device);
    let mut optimizer = AdamConfig::new().init();
    let plan = Fgn::per_path(Tensor::<1>::from_floats([0.5], &device));

    fs::create_dir_all(&dir).map_err(|error| format!("cannot make {}: {error}", dir.display()))?;
    let checkpoint = |epoch: u32| dir.join(format!("epoch-{epoch}"));
    let done = last_checkpoint(&dir, epochs)?;
    if let Some(epoch) = done {
        model = model.try_load_file(checkpoint(epoch).join("model.bpk"))?;
        optimizer = optimizer.load(checkpoint(epoch).join("optimizer.bpk"))?;
    }
    let report = |epoch: u32, model: &Estimator| {
        let mut hash = WeightHash(DefaultHasher::new());
        model.visit(&mut hash);
        let rmse: f32 =
            model.valid().loss(&plan, HELD_OUT, held_out_key, &device).sqrt().into_scalar();
        println!("epoch {epoch} rmse {rmse:.4} weights {:016x}", hash.0.finish());
    };

    let done = done.unwrap_or(0);
    report(done, &model);
    for epoch in done + 1..=epochs {
        let style = ProgressStyle::with_template("epoch {msg} {bar:40} {pos}/{len}")?;
        let progress = ProgressBar::new(BATCHES).with_style(style).with_message(epoch.to_string());
        let learning_rate = (6e-3 * 0.6f64.powi(epoch as i32 - 1)).max(1e-4);
        for _ in progress.wrap_iter(0..BATCHES) {
            let gradients =
                model.loss(&plan, BATCH, model.keys.next_key(), &training_device).backward();
            let gradients = GradientsParams::from_grads(gradients, &model);
            model = optimizer.step(learning_rate, model, gradients);
        }
        progress.finish_and_clear();

        // Renamed once whole, so that a stop halfway leaves the last checkpoint in charge.
        let partial = dir.join("partial");
        fs::create_dir_all(&partial)?;
        model.clone().save_file(partial.join("model.bpk"))?;
        optimizer.save(partial.join("optimizer.bpk"))?;
        fs::rename(partial, checkpoint(epoch))?;
        report(epoch, &model);
    }
    Ok(())
}
