//! Weighted coins.

use crate::families::prelude::*;

/// The probability is rounded down to a multiple of 2^-32. It is certain from 1 on, as `uniform < p` is.
pub struct Bernoulli;

#[cube]
impl Formula for Bernoulli {
    const NAME: &'static str = "bernoulli";
    const PARAMETERS: &'static [Parameter] = &[Parameter::unbounded("p")];
    const NEEDS: Needs = Needs::Uniform;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let chance = convert::<F, f32>(p.a);
        let threshold = bounded::<f32>(chance * 4_294_967_296.0, 0.0f32, 4_294_967_040.0f32) as u32;
        let hit = noise.words.a < threshold || chance >= 1.0;
        Outcome::<F>::sure(select(hit, constant::<F>(1.0), constant::<F>(0.0)))
    }
}

/// 1 with a probability that is a multiple of 2^-32, else 0. One word a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Coin {
    threshold: u32,
    /// 1 for certainty, whose threshold of 2^32 does not fit.
    certain: u32,
}

impl Coin {
    /// Rounds `p`, in [0, 1], to the nearest multiple of 2^-32.
    pub fn new(p: f64) -> Self {
        let threshold = (p * 2f64.powi(32)).round() as u64;
        Self { threshold: threshold as u32, certain: (threshold >> 32) as u32 }
    }
}

#[cube]
impl Coin {
    #[inline(always)]
    pub(crate) fn hits(&self, word: u32) -> bool {
        word < self.threshold || self.certain != 0
    }
}

scalar_fields!(Coin, CoinLaunch: threshold, certain);

#[cube]
impl Sampler for Coin {
    type Value = u32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;
    const FUSES: bool = true;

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
