//! Normals, whole and truncated.

use super::{State, cephes, held, unit_f32};
use crate::{
    launch::Storage,
    math::{Real, intrinsics::convert, vectorised},
};
use std::f64::consts::TAU;

/// A block is the radii of this many pairs, and then their angles.
const PAIRS: usize = 8;
const BLOCK: usize = 2 * PAIRS;
/// Blocks that go through each loop together.
const TILE_BLOCKS: usize = 32;
/// A truncated normal gives up beyond this average.
const TRIES_PER_VALUE: u64 = 10_000;

impl State {
    pub fn normal<F: Real>(&mut self, len: usize, mean: f64, std: f64, storage: Storage) -> Vec<F> {
        let mut values = Vec::with_capacity(len);
        if len < BLOCK {
            values.extend((0..len).map(|_| F::rounded(self.lone_normal().mul_add(std, mean))));
        } else {
            self.append_blocks(&mut values, len / BLOCK, mean, std);
        }
        if values.len() < len {
            // Without a cast in between, PyTorch has filled the ragged end with uniforms too.
            if storage.size() == size_of::<F>() {
                for _ in values.len()..len {
                    self.unit::<F>();
                }
            }
            values.truncate(len - BLOCK);
            self.append_blocks(&mut values, 1, mean, std);
        }
        if storage.size() < size_of::<F>() {
            values.iter_mut().for_each(|value| *value = held(*value, storage));
        }
        values
    }

    fn lone_normal(&mut self) -> f64 {
        self.spare.take().unwrap_or_else(|| {
            let angle = TAU * self.unit::<f64>();
            let radius = (-2.0 * (-self.unit::<f64>()).ln_1p()).sqrt();
            self.spare = Some(radius * angle.sin());
            radius * angle.cos()
        })
    }

    fn append_blocks<F: Real>(&mut self, values: &mut Vec<F>, blocks: usize, mean: f64, std: f64) {
        if size_of::<F>() == 4 {
            return self.append_f32_blocks(values, blocks, mean as f32, std as f32);
        }
        for _ in 0..blocks {
            let mut block: [f64; BLOCK] = std::array::from_fn(|_| self.unit());
            for pair in 0..PAIRS {
                let radius = (-2.0 * (1.0 - block[pair]).ln()).sqrt();
                let (sin, cos) = (TAU * block[pair + PAIRS]).sin_cos();
                block[pair] = (radius * cos).mul_add(std, mean);
                block[pair + PAIRS] = (radius * sin).mul_add(std, mean);
            }
            values.extend(block.map(F::rounded));
        }
    }

    /// The blocks' halves are gathered in two arrays, so that one loop fills vectors of any width.
    fn append_f32_blocks<F: Real>(
        &mut self,
        values: &mut Vec<F>,
        blocks: usize,
        mean: f32,
        std: f32,
    ) {
        let mut words = [[[0u32; PAIRS]; 2]; TILE_BLOCKS];
        let [mut radii, mut angles] = [[[0u32; PAIRS]; TILE_BLOCKS]; 2];
        let [mut firsts, mut seconds] = [[[F::rounded(0.0); PAIRS]; TILE_BLOCKS]; 2];
        vectorised(
            #[inline(always)]
            || {
                for done in (0..blocks).step_by(TILE_BLOCKS) {
                    let count = TILE_BLOCKS.min(blocks - done);
                    self.twister.fill(words[..count].as_flattened_mut().as_flattened_mut());
                    for block in 0..count {
                        [radii[block], angles[block]] = words[block];
                    }
                    for pair in 0..count * PAIRS {
                        let level = 1.0 - unit_f32(radii.as_flattened()[pair]);
                        let radius = (-2.0 * cephes::ln(level)).sqrt();
                        let (sin, cos) =
                            cephes::sin_cos(TAU as f32 * unit_f32(angles.as_flattened()[pair]));
                        firsts.as_flattened_mut()[pair] =
                            convert((radius * cos).mul_add(std, mean));
                        seconds.as_flattened_mut()[pair] =
                            convert((radius * sin).mul_add(std, mean));
                    }
                    for block in 0..count {
                        values.extend_from_slice([firsts[block], seconds[block]].as_flattened());
                    }
                }
            },
        );
    }

    /// Draws whole tensors until each element has had an accepted value: normals where the interval holds
    /// much of them, and otherwise uniforms under the density. `None` if hardly any try is accepted.
    pub fn truncated_normal<F: Real>(
        &mut self,
        len: usize,
        [mean, std, low, high]: [f64; 4],
        storage: Storage,
    ) -> Option<Vec<F>> {
        let below = |x: f64| (1.0 + libm::erf((x - mean) / std / std::f64::consts::SQRT_2)) / 2.0;
        let from_normals = below(high) - below(low) > 0.3;
        let (hold, scalar) = (|x: F| held(x, storage), |x: f64| held(F::rounded(x), storage));
        let ln_peak = -0.5 * ((mean.clamp(low, high) - mean) / std).powi(2);
        // Each step is a tensor op in PyTorch, and so is rounded.
        let ln_density = |x: F| {
            let z = hold(hold(x - scalar(mean)) / F::rounded(std));
            hold(hold(hold(z * z) * F::rounded(-0.5)) - scalar(ln_peak))
        };

        let (mut values, mut pending) = (vec![F::rounded(0.0); len], Vec::from_iter(0..len));
        if !from_normals
            && ![low, high, high - low].iter().all(|&x| convert::<F, f64>(scalar(x)).is_finite())
        {
            return None;
        }
        let mut tries = 0;
        while tries <= TRIES_PER_VALUE * (len - pending.len() + 10) as u64 {
            tries += pending.len() as u64;
            let (tried, levels) = match from_normals {
                true => (self.normal::<F>(len, mean, std, storage), Vec::new()),
                false => (
                    self.uniform::<F>(len, [low, high], storage),
                    self.uniform::<F>(len, [0.0, 1.0], storage),
                ),
            };
            pending.retain(|&at| {
                values[at] = tried[at];
                match from_normals {
                    true => tried[at] < scalar(low) || tried[at] > scalar(high),
                    false => scalar(convert::<F, f64>(levels[at]).ln()) > ln_density(tried[at]),
                }
            });
            if pending.is_empty() {
                return Some(values);
            }
        }
        None
    }
}
