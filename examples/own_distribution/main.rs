//! Draws from a distribution that is written outside the library, in `kumaraswamy.rs`.

#[path = "../common/device.rs"]
mod device;
mod kumaraswamy;

use burn::tensor::Tensor;
use burn_rng::{custom::Custom, prelude::*};
use clap::Parser;

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    burn_rng::enable_fusion()?;
    let device = Args::parse().device.device()?;
    let own = Custom::<kumaraswamy::Kumaraswamy>::new([2.0, 2.0])?;
    let mean = Tensor::<1>::random_with([1 << 20], &own, Key::new(0), &device).mean();
    let exact = own.mean::<1>(&device)?.into_scalar::<f32>();
    println!("mean {:.3}, and {exact:.3} exactly", mean.into_scalar::<f32>());
    Ok(())
}
