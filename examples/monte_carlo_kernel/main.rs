//! Estimates the expected maximum of a random walk in a kernel of its own, and checks it against the
//! same walks made from a tensor.

#[path = "../common/device.rs"]
mod device;
mod kernel;

use burn::tensor::Tensor;
use burn_rng::prelude::*;
use clap::Parser;
use kernel::STEPS;
use std::{error::Error, f64::consts::TAU};

const PATHS: usize = 1 << 16;

#[derive(Parser)]
struct Args {
    /// Any device but Flex.
    #[arg(long, value_enum, ignore_case = true)]
    device: device::Backend,
}

fn main() -> Result<(), Box<dyn Error>> {
    let (device, key) = (Args::parse().device.device()?, Key::new(42));
    let own = Tensor::<1>::from_floats(kernel::simulate(PATHS, key, &device)?.as_slice(), &device);
    let steps = Tensor::<2>::random_normal([PATHS, STEPS], 0.0, 1.0, key, &device);
    let from_tensor = steps.cumsum(1).max_dim(1).clamp_min(0.0).reshape([PATHS]);

    // Spitzer's identity.
    let exact: f64 = (1..=STEPS).map(|step| 1.0 / (TAU * step as f64).sqrt()).sum();
    println!(
        "expected maximum: {:.4} from the kernel, {exact:.4} exactly",
        own.clone().mean().into_scalar::<f32>()
    );
    println!(
        "largest difference from the tensor op's walks: {:e}",
        (own - from_tensor).abs().max().into_scalar::<f32>()
    );
    Ok(())
}
