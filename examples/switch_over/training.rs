//! Trains a model to tell the noise in noisy waves.

use burn::{
    module::Module,
    optim::{AdamConfig, GradientsParams},
    tensor::{Int, Tensor},
};
use std::{error::Error, time::Instant};

pub const CHANNELS: usize = 16;

pub fn waves(batch: usize, len: usize, device: &burn::tensor::Device) -> Tensor<3> {
    let phases = Tensor::<1, Int>::arange(0..(batch * len * CHANNELS) as i64, device).float();
    (phases * 0.37).sin().reshape([batch, len, CHANNELS])
}

/// Prints the time of a step, the memory in use where it peaks, and the last loss.
pub fn train<M: Module>(
    name: &str,
    mut model: M,
    predict_noise: impl Fn(&M, Tensor<3>) -> Tensor<3>,
    clean: &Tensor<3>,
    steps: u32,
    mut normal_like: impl FnMut(&Tensor<3>) -> Tensor<3>,
) -> Result<(), Box<dyn Error>> {
    let (device, mut optimizer) = (clean.device(), AdamConfig::new().init());
    let mut loss_of = |model: &M| {
        let noise = normal_like(clean);
        let noisy = clean.clone() * 0.8 + noise.clone() * 0.6;
        (predict_noise(model, noisy) - noise).square().mean()
    };
    // The first half compiles and tunes the kernels.
    let mut start = Instant::now();
    for step in 0..steps {
        if step == steps / 2 {
            device.sync()?;
            start = Instant::now();
        }
        let gradients = GradientsParams::from_grads(loss_of(&model).backward(), &model);
        model = optimizer.step(2e-3, model, gradients);
    }
    device.sync()?;
    let step = start.elapsed() / (steps - steps / 2);

    let loss = loss_of(&model);
    device.sync()?;
    let memory = match device.memory_pool_usage() {
        Some(usage) => format!("{} MiB", usage.bytes_in_use >> 20),
        None => "not counted on this device".to_owned(),
    };
    drop(loss.backward());
    println!("{name:9} step {step:.1?}, memory {memory}, loss {:.3}", loss.into_scalar::<f32>());
    Ok(())
}
