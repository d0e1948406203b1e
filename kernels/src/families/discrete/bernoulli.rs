//! Weighted coins.

use super::chance::{Chance, rarer_chance};
use crate::families::prelude::*;

/// The probability is rounded down to a multiple of 2^-32. It is certain from 1 on, as `uniform < p` is.
pub struct Bernoulli<const LOGITS: bool = false>;

#[cube]
impl<const LOGITS: bool> Formula for Bernoulli<LOGITS> {
    const NAME: &'static str = if LOGITS { "bernoulli_from_logits" } else { "bernoulli" };
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::unbounded(if LOGITS { "logits" } else { "p" })];
    const NEEDS: Needs = Needs::Uniform;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let mut chance = convert::<F, f32>(p.a);
        if comptime!(LOGITS) {
            chance = select(chance < 0.0, rarer_chance(chance), 1.0f32 - rarer_chance(chance));
        }
        let threshold = bounded::<f32>(chance * 4_294_967_296.0, 0.0f32, 4_294_967_040.0f32) as u32;
        let hit = noise.words.a < threshold || chance >= 1.0;
        Outcome::<F>::sure(select(hit, constant::<F>(1.0), constant::<F>(0.0)))
    }
}

impl<const LOGITS: bool> Density for Bernoulli<LOGITS> {
    fn log_prob<'a>(x: Expr<'a>, [given, ..]: Terms<'a>) -> Expr<'a> {
        let Chance { ln_p, ln_q, .. } = Chance::given(given, LOGITS);
        x.equals(1.0).select(ln_p, ln_q.supported(x.equals(0.0)))
    }

    fn go_together([given, ..]: Terms<'_>) -> Option<Expr<'_>> {
        (!LOGITS).then(|| given.at_least(0.0) & given.at_most(1.0))
    }

    fn mean([given, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(Chance::given(given, LOGITS).p)
    }

    fn variance([given, ..]: Terms<'_>) -> Option<Expr<'_>> {
        let Chance { p, q, .. } = Chance::given(given, LOGITS);
        Some(p * q)
    }

    fn entropy([given, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(Chance::given(given, LOGITS).entropy())
    }

    fn kl<'a>([given, ..]: Terms<'a>, [other_given, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(Chance::given(given, LOGITS).divergence(Chance::given(other_given, LOGITS)))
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
