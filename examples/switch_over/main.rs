//! Trains one small diffusion model twice: with Burn's generator, and switched over to burn-rng.
//!
//! `diff before.rs after.rs` is the whole change to the model.

mod after;
mod before;
#[path = "../common/device.rs"]
mod device;
mod training;

use burn::tensor::{Distribution, Tensor};
use burn_rng::prelude::*;
use clap::Parser;
use device::Backend;
use std::{error::Error, num::NonZeroU32};
use training::{train, waves};

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: Backend,
    #[arg(long, default_value = "60")]
    steps: NonZeroU32,
    /// A model and a batch that keep a GPU busy.
    #[arg(long)]
    large: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    burn_rng::enable_fusion()?;
    let args = Args::parse();
    let (device, steps) = (&args.device.device()?.autodiff(), args.steps.get());
    let [width, batch, len] = if args.large { [256, 64, 512] } else { [32, 8, 32] };
    let clean = &waves(batch, len, device);

    let (model, noise) = (before::model(width, device), Distribution::Normal(0.0, 1.0));
    train(
        "Burn",
        model,
        |model, x| model.predict_noise(x),
        clean,
        steps,
        |x| x.random_like(noise),
    )?;
    let (model, mut rng) = (after::model(width, device), Generator::new(1));
    let noise = |x: &Tensor<3>| x.random_normal_like(0.0, 1.0, &mut rng);
    train("burn-rng", model, |model, x| model.predict_noise(x), clean, steps, noise)
}
