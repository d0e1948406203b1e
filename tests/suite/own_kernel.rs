//! The kernels crate from a user's own kernel.

#[path = "../../examples/monte_carlo_kernel/kernel.rs"]
mod kernel;

use crate::support::{Backend, assert_close, devices, floats};
use burn::tensor::Tensor;
use burn_rng::prelude::*;

#[test]
fn the_example_kernel_walks_the_tensor_ops_normals() {
    for tested in devices().into_iter().filter(|tested| tested.backend != Backend::Flex) {
        for &engine in Engine::ALL {
            let key = Key::new(1).with_engine(engine).with_offset(8);
            let steps = floats(Tensor::<2>::random_normal([100, kernel::STEPS], 0.0, 1.0, key, &tested.device));
            let walk = |(position, highest): (f32, f32), &step: &f64| (position + step as f32, highest.max(position + step as f32));
            let expected: Vec<f64> = steps.chunks(kernel::STEPS).map(|path| path.iter().fold((0.0, 0.0), walk).1.into()).collect();
            let actual: Vec<f64> = kernel::simulate(100, key, &tested.device).unwrap().into_iter().map(f64::from).collect();
            assert_close(&actual, &expected, if tested.is_exact() { 0.0 } else { 1e-5 }, (tested.backend, engine));
        }
    }
}
