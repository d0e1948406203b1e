//! Trials up to the first success.

use super::chance::Chance;
use super::integer::to_native;
use crate::{
    families::{
        prelude::*,
        samplers::{exponential, exponential_reach},
    },
    math::{
        Wide,
        intrinsics::{from_bits, to_bits, whole_part},
    },
};

/// The method of [`Strides`], in `f32`.
pub struct Geometric;

#[cube]
impl Formula for Geometric {
    const NAME: &'static str = "geometric";
    const PARAMETERS: &'static [Parameter] = &[Parameter::between("p", 3e-18, 1.0)];
    const NEEDS: Needs = Needs::Tries;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (rate, words) = (-ln_1p::<f32>(-convert::<F, f32>(p.a)), noise.words);
        let longest = bounded::<f32>(1.0f32 / 32.0 / rate, 1.0f32, f32::MAX);
        let stride = from_bits(to_bits(longest) & 0x7f80_0000);
        let strides = whole_part(exponential::<f32>(words) * (1.0f32 / (rate * stride))) as f32;
        let steps = least::<f32>(stride, 16_777_216.0f32);
        let remainder = (words.b & (whole_part(steps) as u32 - 1)) as f32 * (stride / steps);
        let accepted = remainder * rate <= exponential::<f32>(words.second_half());
        let count = convert::<f32, F>(fma::<f32>(strides, stride, remainder + 1.0));
        Outcome::<F>::new(select(count < p.greatest, count, p.invalid), accepted)
    }
}

impl Density for Geometric {
    fn log_prob<'a>(x: Expr<'a>, [p, ..]: Terms<'a>) -> Expr<'a> {
        ((x - 1.0).times_ln((-p).ln_1p()) + p.ln()).supported((x - 1.0).is_count() & x.is_count())
    }

    fn mean([p, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(1.0 / p)
    }

    fn variance([p, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((1.0 - p) / p.square())
    }

    fn entropy([p, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(Chance::of(p).entropy() / p)
    }

    fn kl<'a>([p, ..]: Terms<'a>, [other_p, ..]: Terms<'a>) -> Option<Expr<'a>> {
        Some(Chance::of(p).divergence(Chance::of(other_p)) / p)
    }
}

/// The failures come as whole strides, from an exponential value, and a remainder, by rejection.
/// One `f32` exponential alone could not tell large counts apart. Four words a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Strides {
    /// `-ln(1 - p)`.
    rate: f32,
    strides_per_unit: f32,
    stride_bits: u32,
}

impl Strides {
    /// For `p` in [3e-18, 1]. Where the values [reach](Self::reach) past 32 bits, wrap it in [`LongStrides`].
    pub fn new(p: f64) -> Self {
        let rate = (-(-p).ln_1p()).min(1e3);
        // A stride has at most a 1/32 chance of success, so that 98% of remainders are accepted.
        let stride_bits = ((1.0 / 32.0 / rate) as u64).max(1).ilog2();
        Self {
            rate: rate as f32,
            strides_per_unit: (1.0 / (rate * (1u64 << stride_bits) as f64)) as f32,
            stride_bits,
        }
    }

    /// No value is larger.
    pub fn reach(&self) -> f64 {
        (exponential_reach::<f32>() / f64::from(self.rate)).floor()
            + (1u64 << self.stride_bits) as f64
    }
}

scalar_fields!(Strides, StridesLaunch: rate, strides_per_unit, stride_bits);

#[cube]
impl Sampler for Strides {
    type Value = u32;
    const WORDS: usize = 4;
    const VALUES: usize = 1;
    const REJECTS: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u32>,
        #[comptime] _lane: usize,
    ) -> Outcome<u32> {
        let strides = (exponential::<f32>(words) * this.strides_per_unit) as i32;
        let remainder = words.b & ((1u32 << this.stride_bits) - 1);
        let accepted =
            (remainder as i32) as f32 * this.rate <= exponential::<f32>(words.second_half());
        Outcome::<u32>::new(((strides as u32) << this.stride_bits) + remainder + 1, accepted)
    }
}

/// [`Strides`] in 64 bits.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct LongStrides {
    pub law: Strides,
}

impl SamplerArg for LongStrides {
    fn arg(&self) -> LongStridesLaunch {
        LongStridesLaunch::new(self.law.arg())
    }
}

#[cube]
impl Sampler for LongStrides {
    type Value = u64;
    const WORDS: usize = 4;
    const VALUES: usize = 1;
    const REJECTS: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u64>,
        #[comptime] _lane: usize,
    ) -> Outcome<u64> {
        let stride = 1u64 << this.law.stride_bits as u64;
        let strides = (exponential::<f32>(words) * this.law.strides_per_unit) as u32;
        let remainder = to_native(Wide::new(words.b, words.d)) & (stride - 1);
        let accepted = remainder as f32 * this.law.rate <= exponential::<f32>(words.second_half());
        Outcome::<u64>::new(strides as u64 * stride + remainder + 1, accepted)
    }
}
