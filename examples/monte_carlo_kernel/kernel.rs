//! A user's own CubeCL kernel that draws in registers.

use burn::{backend::DispatchDevice, tensor::Device};
use burn_rng::Key;
use burn_rng_kernels::{Wide, engines::Words, samplers::Normal};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

/// A multiple of four, so that each path starts on a block.
pub const STEPS: usize = 64;

/// The highest point of each random walk. Path `i` takes the normals of row `i` of
/// `Tensor::random_normal([paths, STEPS], 0.0, 1.0, key)`, and none of them touches memory.
#[cube(launch)]
fn highest_points(start: &Words, output: &mut [f32]) {
    if ABSOLUTE_POS < output.len() {
        let mut words = start.seek(Wide::from_index(ABSOLUTE_POS * (STEPS / 4)));
        let normal = Normal::<f32>::standard();
        let mut position = 0.0f32;
        let mut highest = 0.0f32;
        for _ in 0..STEPS / 4 {
            // Four words make two pairs of normals.
            let block = words.next_block();
            #[unroll]
            for step in 0..4usize {
                let pair = if comptime!(step < 2) { block } else { block.second_half() };
                position += normal.value(pair, step % 2);
                highest = max(highest, position);
            }
        }
        output[ABSOLUTE_POS] = highest;
    }
}

/// Runs the kernel, from a key whose offset is a multiple of four.
pub fn simulate(paths: usize, key: Key, device: &Device) -> Result<Vec<f32>, String> {
    let DispatchDevice::Cube(device) = device.as_dispatch() else {
        return Err(format!("{device:?} runs no CubeCL kernels"));
    };
    let client = device.client();
    let output = client.empty(paths * size_of::<f32>());
    let dim = CubeDim::new(&client, paths);
    // SAFETY: the buffer was just allocated with this length.
    let buffer = unsafe { BufferArg::from_raw_parts(output.clone(), paths) };
    highest_points::launch(
        &client,
        calculate_cube_count_elemwise(&client, paths, dim),
        dim,
        Words::new(key.into()).arg(),
        buffer,
    );
    let bytes = client.read_one(output).map_err(|error| error.to_string())?;
    Ok(f32::from_bytes(&bytes).to_vec())
}
