//! Uniform floats.

use crate::families::{prelude::*, samplers::unit};

pub struct Uniform;

#[cube]
impl Formula for Uniform {
    const NAME: &'static str = "uniform";
    const PARAMETERS: &'static [Parameter] = &[Parameter::real("low"), Parameter::real("high")];
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        // In halves, since the width may overflow.
        let (low, high) = (p.a * constant::<F>(0.5), p.b * constant::<F>(0.5));
        let value = fma::<F>(unit::<F>(noise.words), high - low, low) * constant::<F>(2.0);
        Outcome::<F>::sure(select(p.a <= p.b, inside::<F>(value, p.a, p.b, p), p.invalid))
    }

    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        let level = unit::<F>(noise.words);
        of_two::<F>(constant::<F>(1.0) - level, level, which)
    }
}

impl Density for Uniform {
    fn log_prob<'a>(x: Expr<'a>, [low, high, ..]: Terms<'a>) -> Expr<'a> {
        (-ln_width(low, high)).supported(x.at_least(low) & x.at_most(high))
    }

    fn go_together([low, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(low.at_most(high))
    }

    fn mean([low, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(0.5 * low + 0.5 * high)
    }

    fn variance([low, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((high - low).square() / 12.0)
    }

    fn entropy([low, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(ln_width(low, high))
    }

    fn cdf<'a>(x: Expr<'a>, [low, high, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(x.below(high).select(x.above(low).select((x - low) / (high - low), 0.0), 1.0))
    }

    fn icdf<'a>(level: Expr<'a>, [low, high, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(level.mul_add(high, (1.0 - level) * low))
    }

    fn kl<'a>(
        [low, high, ..]: Terms<'a>,
        [other_low, other_high, ..]: Terms<'a>,
    ) -> Option<Expr<'a>> {
        let within = low.at_least(other_low) & high.at_most(other_high);
        Some(within.select(ln_width(other_low, other_high) - ln_width(low, high), f64::INFINITY))
    }
}

/// In halves, since the width may overflow.
fn ln_width<'a>(low: Expr<'a>, high: Expr<'a>) -> Expr<'a> {
    (0.5 * high - 0.5 * low).ln() + std::f64::consts::LN_2
}

/// The map from [0, 1) onto one range. With `HALVES` a word makes two values, its low half first, for `f16` or `bf16`.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Interval<F: Real, const HALVES: bool> {
    start: F,
    width: F,
    /// 2 where the width would overflow and has been halved, else 1.
    scale: F,
    least: F,
    greatest: F,
}

impl<F: Real, const HALVES: bool> Interval<F, HALVES> {
    /// `[low, high)`, where `least` and `greatest` are the outermost values in it that the stored
    /// type can hold. Results are clamped to them, so that rounding cannot leave the range.
    pub fn new(low: f64, high: f64, least: f64, greatest: f64) -> Self {
        let overflows = F::rounded(high - low) == F::INFINITY;
        let scale = if overflows { 2.0 } else { 1.0 };
        Self {
            start: F::rounded(low / scale),
            width: F::rounded(high / scale - low / scale),
            scale: F::rounded(scale),
            least: F::rounded(least),
            greatest: F::rounded(greatest),
        }
    }
}

impl<F: Real, const HALVES: bool> SamplerArg for Interval<F, HALVES> {
    fn arg(&self) -> IntervalLaunch<F, HALVES> {
        IntervalLaunch::new(self.start, self.width, self.scale, self.least, self.greatest)
    }
}

#[cube]
impl<F: Real, const HALVES: bool> Sampler for Interval<F, HALVES> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = if HALVES { 2 } else { 1 };
    const LIGHT: bool = !HALVES;
    const FUSES: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] lane: usize,
    ) -> Outcome<F> {
        let level = if comptime!(HALVES) {
            let digits = ((words.a >> comptime!(16 * lane as u32)) & 0xffff) as i32;
            convert::<i32, F>(digits) * constant::<F>(1.0 / 65536.0)
        } else {
            unit::<F>(words)
        };
        let value = fma::<F>(level, this.width, this.start) * this.scale;
        Outcome::<F>::sure(bounded::<F>(value, this.least, this.greatest))
    }
}
