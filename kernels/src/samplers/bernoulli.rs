//! Weighted coins.

use super::*;
use crate::math::{bounded, is_number};

/// 1 with a probability that is a multiple of 2^-32, else 0. One word a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Bernoulli {
    pub(crate) threshold: u32,
    /// 1 for certainty, whose threshold of 2^32 does not fit.
    pub(crate) certain: u32,
}

impl Bernoulli {
    /// Rounds `p`, in [0, 1], to the nearest multiple of 2^-32.
    pub fn new(p: f64) -> Self {
        let threshold = (p * 2f64.powi(32)).round() as u64;
        Self { threshold: threshold as u32, certain: (threshold >> 32) as u32 }
    }
}

#[cube]
impl Bernoulli {
    #[inline(always)]
    pub(super) fn hits(&self, word: u32) -> bool {
        word < self.threshold || self.certain != 0
    }
}

scalar_fields!(Bernoulli, BernoulliLaunch: threshold, certain);

#[cube]
impl Sampler for Bernoulli {
    type Value = u32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u32>,
        #[comptime] _lane: usize,
    ) -> Outcome<u32> {
        Outcome::<u32>::sure(this.hits(words.a) as u32)
    }
}

/// A coin whose probability is the input, rounded down to a multiple of 2^-32. It is certain from 1 on, as
/// `uniform < p` is.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct BernoulliEach {
    /// The value where the input is NaN.
    pub invalid: f32,
}

scalar_fields!(BernoulliEach, BernoulliEachLaunch: invalid);

#[cube]
impl Sampler for BernoulliEach {
    type Value = f32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<f32>,
        #[comptime] _lane: usize,
    ) -> Outcome<f32> {
        let p = inputs.first;
        let threshold = bounded::<f32>(p * 4_294_967_296.0, 0.0f32, 4_294_967_040.0f32) as u32;
        let hit = select(words.a < threshold || p >= 1.0, 1.0f32, 0.0f32);
        Outcome::<f32>::sure(select(is_number::<f32>(p), hit, this.invalid))
    }
}
