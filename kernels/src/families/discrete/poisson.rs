//! Poisson counts: inversion for small rates, and Hörmann's PTRS (1993) for the rest.
//!
//! A try gives a negative count when it is rejected.

use super::bell::{MAX_COUNT_VARIANCE, bell_distance};
use super::chance;
use crate::{
    families::prelude::*,
    math::{exp, exp_m1, intrinsics::whole_part, ln, ln_1p_rest, signed},
};
use std::f64::consts::TAU;

/// The mean from which the transformed rejection is valid.
pub(super) const REJECTION_MEAN: f32 = 10.0;
/// An inversion gives up here, where the probability is under 1e-20, and tries again.
pub(super) const SEARCH_LEN: u32 = 56;

/// A mean as a whole number and a fraction, so that a count's distance from it is exact.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub struct Mean {
    pub whole: i32,
    pub fraction: f32,
}

impl Mean {
    pub fn new(mean: f64) -> Self {
        Self { whole: mean as i32, fraction: mean.fract() as f32 }
    }

    pub(super) fn arg(self) -> MeanLaunch {
        MeanLaunch::new(self.whole, self.fraction)
    }
}

/// A point of the hat that both transformed rejections use.
#[derive(CubeType)]
pub(super) struct HatPoint {
    /// The proposed count, less the mean's whole part.
    pub step: i32,
    /// The logarithm of a uniform height under the hat there.
    pub ln_height: f32,
}

#[cube]
#[inline(always)]
pub(super) fn hat_point(words: Block, a: f32, b: f32, shift: f32, area: f32) -> HatPoint {
    let u = fma::<f32>(signed(words.a) as f32, constant::<f32>(0.5f64.powi(32)), 0.0f32);
    let inverse_gap = 1.0f32 / bounded::<f32>(0.5f32 - select(u < 0.0, -u, u), 1e-8f32, 0.5f32);
    let x =
        bounded::<f32>(fma::<f32>(fma::<f32>(a + a, inverse_gap, b), u, shift), -1e8f32, 1e8f32);
    let truncated = whole_part(x);
    let v = (words.b | 1) as f32 * constant::<f32>(0.5f64.powi(32));
    HatPoint {
        step: truncated - (truncated as f32 > x) as i32,
        ln_height: ln::<f32>(v * area / fma::<f32>(a * inverse_gap, inverse_gap, b)),
    }
}

/// The logarithm of the Poisson probability of `count`, which is `excess` above the mean. Loader's
/// saddle-point form (2000) has no large terms that cancel.
#[cube]
#[inline(always)]
pub(super) fn ln_poisson(count: i32, excess: f32) -> f32 {
    let k = select(count > 1, count, 1i32) as f32;
    let inverse = 1.0f32 / k;
    let square = inverse * inverse;
    let series =
        fma::<f32>(fma::<f32>(square, 1.0f32 / 1260.0, -1.0f32 / 360.0), square, 1.0f32 / 12.0);
    let stirling = inverse * select(count > 1, series, 0.081_061_47f32);
    let deviance = ln_1p_rest::<f32>(fma::<f32>(-excess, inverse, 0.0f32), 2usize);
    let saddle = fma::<f32>(
        ln::<f32>(k * constant::<f32>(TAU)),
        -0.5f32,
        fma::<f32>(k, deviance, -stirling),
    );
    select(count > 0, saddle, excess)
}

#[cube]
#[inline(always)]
fn try_poisson(mean: Mean, words: Block) -> i32 {
    let b = fma::<f32>(sqrt::<f32>(mean.whole as f32 + mean.fraction), 2.53f32, 0.931f32);
    let a = fma::<f32>(b, 0.02483f32, -0.059f32);
    let point = hat_point(words, a, b, mean.fraction + 0.43, 1.1328f32 / (b - 3.4) + 1.1239);
    let count = mean.whole + point.step;
    select(point.ln_height <= ln_poisson(count, point.step as f32 - mean.fraction), count, -1i32)
}

/// Walks up from 0, whose probability is `e^ln_first`. Each next one is `(rise - fall * k) / (k + 1)`
/// of the last. It follows the upper tail, which `f32` holds accurately however small the mean.
#[cube]
#[inline(always)]
pub(super) fn search(words: Block, ln_first: f32, rise: f32, fall: f32) -> i32 {
    let level = (!words.a | 1) as f32 * constant::<f32>(0.5f64.powi(32));
    let mut beyond = -exp_m1::<f32>(ln_first);
    let mut chance = exp::<f32>(ln_first);
    let mut count = 0u32;
    while level < beyond && count < SEARCH_LEN {
        chance = chance * fma::<f32>(-fall, count as f32, rise) / (count + 1) as f32;
        beyond -= chance;
        count += 1;
    }
    select(count < SEARCH_LEN, count as i32, -1i32)
}

/// Poisson counts with one rate of at least 10. Two words a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct PoissonRejection {
    pub rate: Mean,
}

impl SamplerArg for PoissonRejection {
    fn arg(&self) -> PoissonRejectionLaunch {
        PoissonRejectionLaunch::new(self.rate.arg())
    }
}

#[cube]
impl Sampler for PoissonRejection {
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
        let count = try_poisson(this.rate, words);
        Outcome::<i32>::new(count, count >= 0)
    }
}

/// Whether the transformed rejection does not serve.
#[cube]
#[inline(always)]
pub(super) fn is_small_or_large(mean: f32, variance: f32) -> bool {
    mean < REJECTION_MEAN || variance > constant::<f32>(MAX_COUNT_VARIANCE)
}

/// The count that lies `distance` from a `mean` above 2^23, where every `f32` is whole.
#[cube]
#[inline(always)]
pub(super) fn large_count(mean: f32, distance: f32) -> f32 {
    // Unbounded, a shader compiler adds the distance's terms to the mean one by one, and the skew is rounded away.
    fma::<f32>(bounded::<f32>(distance, -mean, mean), 1.0f32, mean)
}

pub struct Poisson;

#[cube]
impl Formula for Poisson {
    const NAME: &'static str = "poisson";
    const PARAMETERS: &'static [Parameter] = &[Parameter::non_negative("rate")];
    const NEEDS: Needs = Needs::ShortTries;
    const FITS: Fits = Fits::Always;
    const LOOPS: fn(f32, f32) -> bool = |rate, _| is_small_or_large(rate, rate);

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (rate, words) = (convert::<F, f32>(p.a), noise.words);
        let count = if is_small_or_large(rate, rate) {
            if rate < REJECTION_MEAN {
                search(words, -rate, rate, 0.0f32) as f32
            } else {
                large_count(rate, bell_distance(words, sqrt::<f32>(rate), 1.0f32 / 6.0))
            }
        } else {
            let whole = whole_part(rate);
            try_poisson(Mean { whole, fraction: rate - whole as f32 }, words) as f32
        };
        // A thousandth is many deviations there.
        let fits = p.a <= p.greatest * constant::<F>(0.999);
        Outcome::<F>::new(select(fits, convert::<f32, F>(count), p.invalid), count >= 0.0)
    }
}

impl Density for Poisson {
    fn log_prob<'a>(x: Expr<'a>, [rate, ..]: Terms<'a>) -> Expr<'a> {
        chance::ln_poisson(x, rate, rate.ln_over(x)).supported(x.is_count())
    }

    fn mean([rate, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(rate)
    }

    fn variance([rate, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(rate)
    }

    fn kl<'a>([rate, ..]: Terms<'a>, [other_rate, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(deviance(rate, other_rate - rate, other_rate.ln_over(rate)))
    }
}
