//! A model that draws noise in `forward`, a few tensors, and a timing beside Burn's built-in RNG.

#[path = "common/device.rs"]
mod device;

use burn::{
    module::Module,
    nn::{Linear, LinearConfig},
    tensor::{DType, Device, Distribution, Tensor},
};
use burn_rng::{nn::KeyStream, prelude::*};
use clap::Parser;
use device::Backend;
use std::{error::Error, time::Instant};

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: Backend,
}

#[derive(Module, Debug)]
struct NoisyLayer {
    linear: Linear,
    keys: KeyStream,
}

impl NoisyLayer {
    fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let y = self.linear.forward(x);
        let noise = Tensor::random_normal(y.shape(), 0.0, 0.1, &self.keys, &y.device());
        y + noise
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    burn_rng::enable_fusion()?;
    let backend = Args::parse().device;
    let device = backend.device()?;
    let [model_key, data] = Key::new(42).split();
    let show = |name: &str, tensor: Tensor<2>| {
        println!("{name:14} {:.4?}", tensor.into_data().iter::<f32>().collect::<Vec<_>>())
    };

    let model =
        NoisyLayer { linear: LinearConfig::new(4, 3).init(&device), keys: KeyStream::default() };
    let model = model.seeded(model_key);
    println!("Every device draws the same numbers; only the matrix product may differ.");
    show("forward", model.forward(Tensor::ones([1, 4], &device)));
    show("forward again", model.forward(Tensor::ones([1, 4], &device)));

    let mut rng = Generator::from(data);
    show("uniform", Tensor::random_uniform([1, 4], -1.0, 1.0, &mut rng, (&device, DType::F32)));
    let paths = Tensor::<2>::random_with([256, 1024], &Fgn::new(0.7)?, &mut rng, &device);
    show("fGN, H = 0.7", paths.slice([0..1, 0..4]));

    let len = match backend {
        Backend::Flex => 1 << 20,
        // A large GPU finishes a shorter draw before the next one is launched.
        Backend::Cuda | Backend::Rocm => 1 << 27,
        // Software Vulkan holds no more than this.
        _ => 1 << 24,
    };
    let ours = rate(&device, len, || Tensor::random_normal([len], 0.0, 1.0, &mut rng, &device))?;
    let builtin =
        rate(&device, len, || Tensor::random([len], Distribution::Normal(0.0, 1.0), &device))?;
    println!(
        "\nNormals on {device:?}, in billions a second: {ours:.2}, and {builtin:.2} for the built-in ({:.1}x)",
        ours / builtin
    );
    Ok(())
}

/// The best of a few batches, which leaves out the one that compiles the kernel.
fn rate(
    device: &Device,
    len: usize,
    mut draw: impl FnMut() -> Tensor<1>,
) -> Result<f64, Box<dyn Error>> {
    const DRAWS: usize = 10;
    let mut best = 0f64;
    for _ in 0..4 {
        let start = Instant::now();
        for _ in 0..DRAWS {
            let _kept = draw();
            device.flush()?;
        }
        device.sync()?;
        best = best.max((DRAWS * len) as f64 / start.elapsed().as_secs_f64() / 1e9);
    }
    Ok(best)
}
