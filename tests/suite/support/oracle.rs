//! The definitions, written plainly and sharing no code with the product.

use super::sequential;
use burn_rng::{Engine, Key};
use rand::Rng;
use std::f64::consts::PI;

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];

fn round_key(seed: u64, round: u32) -> [u32; 2] {
    [
        (seed as u32).wrapping_add(round.wrapping_mul(0x9e37_79b9)),
        ((seed >> 32) as u32).wrapping_add(round.wrapping_mul(0xbb67_ae85)),
    ]
}

fn philox(seed: u64, stream: u64, block: u64) -> [u32; 4] {
    let counter = [block as u32, (block >> 32) as u32, stream as u32, (stream >> 32) as u32];
    (0..10).fold(counter, |x, round| {
        let key = round_key(seed, round);
        let (p, q) = (MULTIPLIERS[0] * u64::from(x[0]), MULTIPLIERS[1] * u64::from(x[2]));
        [(q >> 32) as u32 ^ x[1] ^ key[0], q as u32, (p >> 32) as u32 ^ x[3] ^ key[1], p as u32]
    })
}

/// A key whose first four words are `words`, found by running Philox backwards. It lets a test put
/// any words into a sampler on any device.
pub fn key_for(words: [u32; 4]) -> Key {
    let inverse = |m: u64| {
        (0..5).fold(1u32, |x, _| x.wrapping_mul(2u32.wrapping_sub(x.wrapping_mul(m as u32))))
    };
    let key = (0..).find_map(|seed| {
        let counter = (0..10).rev().fold(words, |y, round| {
            let key = round_key(seed, round);
            let (a, c) = (
                y[3].wrapping_mul(inverse(MULTIPLIERS[0])),
                y[1].wrapping_mul(inverse(MULTIPLIERS[1])),
            );
            let (p, q) = (MULTIPLIERS[0] * u64::from(a), MULTIPLIERS[1] * u64::from(c));
            [a, y[0] ^ (q >> 32) as u32 ^ key[0], c, y[2] ^ (p >> 32) as u32 ^ key[1]]
        });
        let [block, stream] =
            [0, 2].map(|at| u64::from(counter[at]) | u64::from(counter[at + 1]) << 32);
        Some(Key::new(seed).with_stream(stream).with_offset(block.checked_mul(4)?))
    });
    key.filter(|&key| self::words(key, 4) == words).unwrap()
}

/// Keys that start with every mix of the words 0 and ffffffff.
pub fn extreme_keys() -> Vec<Key> {
    (0..16u32).map(|mix| key_for([0, 1, 2, 3].map(|word| (mix >> word & 1) * u32::MAX))).collect()
}

pub fn words(key: Key, count: usize) -> Vec<u32> {
    match key.engine() {
        Engine::Philox => (0..count as u64)
            .map(|i| key.offset() + i)
            .map(|at| philox(key.seed(), key.stream(), at / 4)[(at % 4) as usize])
            .collect(),
        Engine::Pcg32 => {
            let mut rng = rand_pcg::Pcg32::new(key.seed(), key.stream());
            rng.advance(key.offset());
            (0..count).map(|_| rng.next_u32()).collect()
        }
        Engine::Xorwow => sequential::xorwow(key, count),
        Engine::Mrg32k3a => sequential::mrg32k3a(key, count),
        other => unreachable!("{other:?} has no oracle"),
    }
}

/// Standard normals in f64 from the words that a draw uses: one an element, or two if `double`.
pub fn normals(key: Key, count: usize, double: bool) -> Vec<f64> {
    let width = if double { 2 } else { 1 };
    let lead = (key.offset() / width % 2) as usize;
    let words =
        words(key.with_offset(key.offset() - lead as u64 * width), (count + 2) * width as usize);
    let pairs = words.chunks_exact(2 * width as usize).flat_map(|group| {
        // Both as fractions of 2^64.
        let (radius, angle) = match *group {
            [a, b] => (u64::from(a & !3 | 2) << 32, u64::from(b) << 32),
            _ => (
                u64::from(group[0] | 1) | u64::from(group[1]) << 32,
                u64::from(group[2]) | u64::from(group[3]) << 32,
            ),
        };
        let unit = 0.5f64.powi(64);
        let ln = if radius >> 63 == 1 {
            (radius as i64 as f64 * unit).ln_1p()
        } else {
            (radius as f64 * unit).ln()
        };
        let radius = (-2.0 * ln).sqrt() * if group[0] & 1 == 0 { 1.0 } else { -1.0 };
        let (sin, cos) = (PI * angle as i64 as f64 * unit).sin_cos();
        [radius * cos, radius * sin]
    });
    pairs.skip(lead).take(count).collect()
}

/// The textbook formula, good to about `lag² ε`.
pub fn fgn_autocovariance(hurst: f64, lag: usize) -> f64 {
    let power = |k: f64| k.abs().powf(2.0 * hurst);
    let lag = lag as f64;
    (power(lag + 1.0) - 2.0 * power(lag) + power(lag - 1.0)) / 2.0
}
