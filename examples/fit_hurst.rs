//! Recovers a Hurst exponent of 0.1 from a guess of 0.5, by gradient descent through simulated paths.

#[path = "common/device.rs"]
mod device;

use burn::tensor::Tensor;
use burn_rng::prelude::*;
use clap::Parser;

const PATHS: usize = 64;
const STEPS: usize = 1024;

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

/// The logarithms of the mean squared moves over 1, 4, 16 and 64 steps.
fn roughness(paths: Tensor<2>) -> Tensor<1> {
    let part = |start, lag| paths.clone().narrow(1, start, STEPS - lag);
    let moves = [1, 4, 16, 64].map(|lag| (part(lag, lag) - part(0, lag)).square().mean());
    Tensor::cat(moves.to_vec(), 0).log()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    burn_rng::enable_fusion()?;
    let (device, mut rng) = (&Args::parse().device.device()?.autodiff(), Generator::new(0));
    let observed =
        roughness(Tensor::random_with([PATHS, STEPS], &Fbm::new(0.1)?, &mut rng, device));

    let mut hurst = Tensor::<1>::full([1], 0.5, &device.clone().without_autodiff());
    for step in 0..=40 {
        let guess = hurst.clone().autodiff().require_grad();
        let simulated =
            Tensor::random_with([PATHS, STEPS], &Fbm::per_path(guess.clone()), &mut rng, device);
        let loss = (roughness(simulated) - observed.clone()).square().mean();
        if step % 5 == 0 {
            let [hurst, loss] = [&hurst, &loss].map(|x| x.clone().into_scalar::<f32>());
            println!("hurst {hurst:.3} with a loss of {loss:.4} after {step} steps");
        }
        hurst = hurst - guess.grad(&loss.backward()).ok_or("the exponent got no gradient")? * 0.004;
    }
    Ok(())
}
