//! Binomial counts: inversion for small means, and Hörmann's BTRS (1993) for the rest.
//!
//! A try gives a negative count when it is rejected.

use super::{
    bell::bell_distance,
    chance::{Chance, MEAN_TERMS, rarer_chance},
    poisson::*,
};
use crate::{
    families::prelude::*,
    math::{intrinsics::whole_part, ln_1p_rest},
};

/// The most trials that a tensor parameter may give, which [`whole_part`] takes.
const MOST_TRIALS: f32 = (1 << 30) as f32;

/// Binomial counts for one `p <= 1/2` and a mean of at least 10, or their complements. Two words a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct BinomialRejection {
    pub trials: i32,
    pub p: f32,
    pub mean: Mean,
    /// Not 0 to count the failures instead.
    pub complement: u32,
}

#[cube]
impl BinomialRejection {
    /// Up to a constant: successes and failures are two Poisson counts with a fixed sum.
    #[inline(always)]
    fn ln_chance(&self, step: i32) -> f32 {
        let count = self.mean.whole + step;
        let excess = step as f32 - self.mean.fraction;
        ln_poisson(count, excess) + ln_poisson(self.trials - count, -excess)
    }

    #[inline(always)]
    fn try_rejection(&self, words: Block) -> i32 {
        let std = sqrt::<f32>((self.mean.whole as f32 + self.mean.fraction) * (1.0f32 - self.p));
        let b = fma::<f32>(std, 2.53f32, 1.15f32);
        let a = fma::<f32>(b, 0.0248f32, fma::<f32>(self.p, 0.01f32, -0.0873f32));
        let point = hat_point(words, a, b, self.mean.fraction + 0.5, (5.1f32 / b + 2.83) * std);
        let mode = whole_part(self.mean.fraction + self.p);
        let inside = point.step >= -self.mean.whole && point.step <= self.trials - self.mean.whole;
        let step = select(inside, point.step, 0i32);
        let likely = point.ln_height <= self.ln_chance(step) - self.ln_chance(mode);
        select(inside && likely, self.mean.whole + step, -1i32)
    }

    #[inline(always)]
    fn counted(&self, count: i32) -> i32 {
        select(self.complement != 0, self.trials - count, count)
    }
}

impl SamplerArg for BinomialRejection {
    fn arg(&self) -> BinomialRejectionLaunch {
        BinomialRejectionLaunch::new(self.trials, self.p, self.mean.arg(), self.complement)
    }
}

#[cube]
impl Sampler for BinomialRejection {
    type Value = i32;
    const WORDS: usize = 2;
    const VALUES: usize = 1;
    const REJECTS: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<i32>,
        #[comptime] _lane: usize,
    ) -> Outcome<i32> {
        let count = this.try_rejection(words);
        Outcome::<i32>::new(this.counted(select(count < 0, 0i32, count)), count >= 0)
    }
}

/// The trials, and the chance of the rarer outcome.
#[cube]
#[inline(always)]
fn folded(n: f32, given: f32, #[comptime] logits: bool) -> (f32, f32) {
    let rarer = if comptime!(logits) {
        rarer_chance(given)
    } else {
        select(given > 0.5, 1.0f32 - given, given)
    };
    (least::<f32>(n, MOST_TRIALS), rarer)
}

pub struct Binomial<const LOGITS: bool = false>;

#[cube]
impl<const LOGITS: bool> Formula for Binomial<LOGITS> {
    const NAME: &'static str = if LOGITS { "binomial_from_logits" } else { "binomial" };
    const PARAMETERS: &'static [Parameter] = &[
        Parameter::between("n", 0.0, (1u64 << 53) as f64),
        if LOGITS { Parameter::unbounded("logits") } else { Parameter::between("p", 0.0, 1.0) },
    ];
    const NEEDS: Needs = Needs::ShortTries;
    const FITS: Fits = Fits::Always;
    const LOOPS: fn(f32, f32) -> bool = |n, p| {
        let (n, p) = folded(n, p, LOGITS);
        is_small_or_large(n * p, n * p * (1.0 - p))
    };

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, given: Parameters<F>) -> Outcome<F> {
        let (trials, chance) = (convert::<F, f32>(given.a), convert::<F, f32>(given.b));
        let (n, p) = folded(trials, chance, LOGITS);
        let (whole, words) = (whole_part(n * p), noise.words);
        let mean = Mean { whole, fraction: fma::<f32>(n, p, -(whole as f32)) };
        let complement =
            (chance > constant::<f32>(comptime!(if LOGITS { 0.0 } else { 0.5 }))) as u32;
        let law = BinomialRejection { trials: whole_part(n), p, mean, complement };

        let variance = n * p * (1.0f32 - p);
        let count = if is_small_or_large(n * p, variance) {
            if n * p < REJECTION_MEAN {
                let odds = p / (1.0f32 - p);
                let ln_first = fma::<f32>(n, ln_1p_rest::<f32>(-p, 2usize) - p, 0.0f32);
                search(words, ln_first, n * odds, odds)
            } else {
                let skew = fma::<f32>(p, -1.0f32 / 3.0, 1.0f32 / 6.0);
                whole_part(large_count(n * p, bell_distance(words, sqrt::<f32>(variance), skew)))
            }
        } else {
            law.try_rejection(words)
        };
        let valid = law.trials as f32 == trials;
        let value = select(valid, convert::<i32, F>(law.counted(count)), given.invalid);
        Outcome::<F>::new(value, (count >= 0 && count <= law.trials) || !valid)
    }
}

impl<const LOGITS: bool> Density for Binomial<LOGITS> {
    const ENTROPY_TERMS: usize = MEAN_TERMS;

    fn log_prob<'a>(x: Expr<'a>, [n, given, ..]: Terms<'a>) -> Expr<'a> {
        Chance::given(given, LOGITS).ln_binomial(x, n - x).supported(x.is_count() & x.at_most(n))
    }

    fn go_together([n, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(n.is_count())
    }

    fn mean([n, given, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(n * Chance::given(given, LOGITS).p)
    }

    fn variance([n, given, ..]: Terms<'_>) -> Option<Expr<'_>> {
        let Chance { p, q, .. } = Chance::given(given, LOGITS);
        Some(n * p * q)
    }

    fn entropy([n, given, _, number]: Terms<'_>) -> Option<Expr<'_>> {
        Some(Chance::given(given, LOGITS).mean_term(n, number, |_, ln| -ln))
    }

    /// It has a closed form only for equal numbers of trials.
    fn kl<'a>(
        [n, given, ..]: Terms<'a>,
        [other_n, other_given, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let each = Chance::given(given, LOGITS).divergence(Chance::given(other_given, LOGITS));
        Some(n.equals(other_n).select(n * each, n.above(other_n).select(f64::INFINITY, f64::NAN)))
    }
}
