//! Weighted coins.

use super::*;

/// 1 with a probability that is a multiple of 2^-32, else 0. One word a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Bernoulli {
    threshold: u32,
    /// 1 for certainty, whose threshold of 2^32 does not fit.
    certain: u32,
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

impl SamplerArg for Bernoulli {
    fn arg(&self) -> BernoulliLaunch {
        BernoulliLaunch::new(self.threshold, self.certain)
    }
}

#[cube]
impl Sampler for Bernoulli {
    type Value = u32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(this: &Self, words: Block, _inputs: Inputs<u32>, #[comptime] _lane: usize) -> u32 {
        this.hits(words.a) as u32
    }
}
