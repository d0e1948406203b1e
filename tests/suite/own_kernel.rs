//! The kernels crate from a user's own kernel.

#[path = "../../examples/monte_carlo_kernel/kernel.rs"]
mod kernel;

use crate::support::{Backend, Tested, assert_close, cube_devices, devices_where, floats};
use burn::backend::DispatchDevice;
use burn::tensor::Tensor;
use burn_rng::prelude::*;
use burn_rng_kernels::{
    __private::{
        families::samplers::{chi_square, radius},
        product_in_halves,
    },
    engines::Block,
};
use cubecl::prelude::*;

fn client_of(tested: &Tested) -> Client {
    let DispatchDevice::Cube(device) = tested.device.as_dispatch() else { panic!("{tested:?}") };
    device.client()
}

#[cube(launch)]
fn multiply_in_halves(pairs: &mut [u32]) {
    let (a, b) = (pairs[2 * ABSOLUTE_POS], pairs[2 * ABSOLUTE_POS + 1]);
    let mut product = product_in_halves(a, b);
    // A constant factor meets the optimiser's own rules.
    if a == 1 {
        product = product_in_halves(1u32, b);
    }
    pairs[2 * ABSOLUTE_POS] = product.low;
    pairs[2 * ABSOLUTE_POS + 1] = product.high;
}

/// Outside a browser, devices have 64-bit integers, so nothing else here takes this route.
#[test]
fn products_are_right_without_64_bit_integers() {
    let pairs = [[0, 7], [u32::MAX, u32::MAX], [0xd251_1f53, 0x8000_0001], [1, 0xcd9e_8d57]];
    for tested in cube_devices() {
        let client = client_of(&tested);
        let words = client.create_from_slice(bytemuck::cast_slice(&pairs));
        // SAFETY: the buffer holds four pairs.
        let buffer = unsafe { BufferArg::from_raw_parts(words.clone(), 8) };
        multiply_in_halves::launch(&client, CubeCount::Static(4, 1, 1), CubeDim::new_1d(1), buffer);
        let expected = pairs.map(|[a, b]| (u64::from(a) * u64::from(b)).to_le_bytes()).concat();
        assert_eq!(client.read_one(words).unwrap()[..], expected, "{:?}", tested.backend);
    }
}

/// Each unit counts the radii that differ among its share of the words' 30 leading bits.
#[cube(launch)]
fn count_inexact_radii(counts: &mut [u32], share: u32) {
    let mut count = 0u32;
    for step in 0..share {
        let word = (ABSOLUTE_POS as u32 * share + step) << 2;
        let words = Block::new(word, word, word, word);
        count += u32::cast_from(radius::<f32>(words) != f32::sqrt(chi_square::<f32>(words)));
    }
    counts[ABSOLUTE_POS] = count;
}

/// Only CUDA has a root of our own.
#[test]
#[ignore = "needs a CUDA device"]
fn on_cuda_a_normals_radius_is_the_exact_root_for_every_word() {
    for tested in devices_where("CUDA", |tested| tested.backend == Backend::Cuda) {
        let (client, units) = (client_of(&tested), 1 << 18);
        let counts = client.create_from_slice(&vec![0xff; 4 * units]);
        // SAFETY: the buffer holds a count for each unit.
        let buffer = unsafe { BufferArg::from_raw_parts(counts.clone(), units) };
        let (cubes, dim) = (CubeCount::Static(1 << 10, 1, 1), CubeDim::new_1d(1 << 8));
        count_inexact_radii::launch(&client, cubes, dim, buffer, 1 << 12);
        assert!(client.read_one(counts).unwrap().iter().all(|&byte| byte == 0));
    }
}

#[test]
fn the_example_kernel_walks_the_tensor_ops_normals() {
    for tested in cube_devices() {
        for &engine in Engine::ALL {
            let key = Key::new(1).with_engine(engine).with_offset(8);
            let steps = floats(Tensor::<2>::random_normal(
                [100, kernel::STEPS],
                0.0,
                1.0,
                key,
                &tested.device,
            ));
            let walk = |(position, highest): (f32, f32), &step: &f64| {
                (position + step as f32, highest.max(position + step as f32))
            };
            let expected: Vec<f64> = steps
                .chunks(kernel::STEPS)
                .map(|path| path.iter().fold((0.0, 0.0), walk).1.into())
                .collect();
            let actual: Vec<f64> = kernel::simulate(100, key, &tested.device)
                .unwrap()
                .into_iter()
                .map(f64::from)
                .collect();
            assert_close(
                &actual,
                &expected,
                if tested.is_exact() { 0.0 } else { 1e-5 },
                (tested.backend, engine),
            );
        }
    }
}
