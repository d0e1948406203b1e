//! Draws noise and fractional Brownian motion for `index.html`.

use burn::tensor::{Device, Int, Tensor};
use burn_rng::prelude::*;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    Ok(burn_rng::enable_fusion()?)
}

/// A device to draw on.
#[wasm_bindgen]
pub struct Sampler(Device);

/// What one seed gives.
#[wasm_bindgen(getter_with_clone)]
pub struct Sample {
    /// Random 32-bit integers.
    pub bits: Vec<u32>,
    /// A square of standard normals, row after row.
    pub noise: Vec<f32>,
    /// Fractional Brownian motion over a unit of time.
    pub path: Vec<f32>,
}

#[wasm_bindgen]
impl Sampler {
    /// The processor.
    pub fn flex() -> Self {
        Self(Device::flex())
    }

    /// The browser's GPU.
    ///
    /// # Errors
    ///
    /// If the browser gives no WebGPU device.
    pub async fn webgpu() -> Result<Self, JsError> {
        Ok(Self(Device::wgpu_options().init_async().await?))
    }

    /// Draws a square of `side` by `side` and a path of `steps`, from a seed as the visitor typed it.
    ///
    /// # Errors
    ///
    /// If the seed is no whole number, or a draw or a read fails.
    pub async fn draw(&self, seed: &str, side: usize, steps: usize) -> Result<Sample, JsError> {
        let seed = seed.trim().parse().map_err(|_| {
            let most = u64::MAX;
            JsError::new(&format!(
                "The seed must be a whole number from 0 to {most}, but is “{seed}”."
            ))
        })?;
        let (mut rng, device) = (Generator::new(seed), &self.0);
        let motion = Fbm::new(0.7)?.with_horizon(1.0)?;

        let bits = Tensor::<2, Int>::try_random_with([side, side], &Bits, &mut rng, device)?;
        let noise = Tensor::<2>::random_normal([side, side], 0.0, 1.0, &mut rng, device);
        let path = Tensor::<1>::try_random_with([steps], &motion, &mut rng, device)?;

        // A draw never waits for the device. Reading does, so a browser must await it.
        Ok(Sample {
            bits: bits.into_data_async().await?.iter().collect(),
            noise: noise.into_data_async().await?.iter().collect(),
            path: path.into_data_async().await?.iter().collect(),
        })
    }
}
