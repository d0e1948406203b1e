//! PyTorch's CPU generator. Each draw trusts its arguments.
//!
//! Floats are computed in `F`, and come back as a tensor of the given storage would hold them.

mod cephes;
mod discrete;
mod normal;
mod twister;

pub use discrete::LONGEST_PERMUTATION;
pub use twister::{STATE_WORDS, Twister};

use super::held;
use crate::{
    launch::Storage,
    math::{
        Real,
        intrinsics::{convert, fma},
    },
};

/// All that later draws depend on.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub twister: Twister,
    /// The second of a pair of normals, which the next short draw takes.
    pub spare: Option<f64>,
}

/// A word's low 24 bits, in [0, 1).
#[inline(always)]
fn unit_f32(word: u32) -> f32 {
    (word & 0xff_ffff) as i32 as f32 / (1 << 24) as f32
}

impl State {
    fn unit<F: Real>(&mut self) -> F {
        match size_of::<F>() {
            4 => convert(unit_f32(self.twister.word())),
            _ => convert((self.twister.wide_word() % (1 << 53)) as f64 / (1u64 << 53) as f64),
        }
    }

    pub fn uniform<F: Real>(&mut self, len: usize, ends: [f64; 2], storage: Storage) -> Vec<F> {
        let [low, high] = ends.map(F::rounded);
        let (first, beyond) = (held(low, storage), held(high, storage));
        let value = |_| match held(fma(self.unit(), high - low, low), storage) {
            value if value == beyond => first,
            value => value,
        };
        (0..len).map(value).collect()
    }

    pub fn exponential<F: Real>(&mut self, len: usize, rate: f64, storage: Storage) -> Vec<F> {
        let value = |_| held(F::rounded(-1.0 / rate * (-self.unit::<f64>()).ln_1p()), storage);
        (0..len).map(value).collect()
    }
}
