//! Learns to park a cart at 0, from the log-probabilities and the entropy of a normal policy.

#[path = "common/device.rs"]
mod device;

use burn::{
    module::{Module, Param},
    optim::{AdamConfig, GradientsParams},
    tensor::{Device, Tensor},
};
use burn_rng::prelude::*;
use clap::Parser;

const CARTS: usize = 512;
const STEPS: usize = 12;
const ENTROPY_BONUS: f64 = 0.01;

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

/// The push is normal, around a weighted sum of the position and the speed.
#[derive(Module, Debug)]
struct Policy {
    gains: Param<Tensor<2>>,
    log_std: Param<Tensor<1>>,
}

/// The loss of one episode of every cart, and their mean cost.
fn episode(
    policy: &Policy,
    rng: &mut Generator,
    device: &Device,
) -> burn_rng::Result<(Tensor<1>, f32)> {
    let mut position = Tensor::<2>::random_normal([CARTS, 1], 0.0, 1.0, &mut *rng, device);
    let mut speed = position.zeros_like();
    let mut steps = Vec::new();
    for _ in 0..STEPS {
        let state = Tensor::cat(vec![position.clone(), speed.clone()], 1);
        let law = Normal::per_element(state.matmul(policy.gains.val()), policy.log_std.val().exp());
        // The cart is a black box: no gradient flows through what it does.
        let push = position.random_like_with(&law, &mut *rng).detach();
        speed = speed + push.clone() * 0.5;
        position = position + speed.clone() * 0.5;
        let cost = position.clone().square() + push.clone().square() * 0.1;
        steps.push((law.log_prob(push)?, law.entropy::<2>(device)?, cost));
    }
    let (mut loss, mut to_come) = (Tensor::zeros([1], device), position.zeros_like());
    for (log_prob, entropy, cost) in steps.into_iter().rev() {
        to_come = to_come + cost;
        let excess = to_come.clone() - to_come.clone().mean_dim(0);
        loss = loss + (log_prob * excess - entropy * ENTROPY_BONUS).mean();
    }
    Ok((loss / to_come.clone().mean(), to_come.mean().into_scalar()))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    burn_rng::enable_fusion()?;
    let device = &Args::parse().device.device()?.autodiff();
    let (mut rng, mut optimizer) = (Generator::new(0), AdamConfig::new().init());
    let mut policy = Policy {
        gains: Param::from_tensor(Tensor::zeros([2, 1], device)),
        log_std: Param::from_tensor(Tensor::full([1], -0.5, device)),
    };
    for update in 0..=150 {
        let (loss, cost) = episode(&policy, &mut rng, device)?;
        let gradients = GradientsParams::from_grads(loss.backward(), &policy);
        policy = optimizer.step(0.05, policy, gradients);
        if update % 30 == 0 {
            println!("cost {cost:.2} after {update} updates");
        }
    }
    Ok(())
}
