//! Integers in a range, as `low + words % span`. Values are two's complement.

use crate::{
    engines::Block,
    families::discrete::integer::to_native,
    math::{
        Value, Wide,
        intrinsics::{convert, has_u64, wrapping_add},
    },
    samplers::{Inputs, Outcome, Sampler, SamplerArg},
};
use cubecl::prelude::*;

/// From this span on, both of PyTorch's generators spend two words on a value.
pub const WIDE_SPAN: u64 = 1 << 28;

/// `u32` or `u64`.
pub trait Unsigned: Value + LaunchArg<RuntimeArg = Self> {}

impl Unsigned for u32 {}
impl Unsigned for u64 {}

#[cube]
#[inline(always)]
fn halves(x: u64) -> Wide {
    Wide::new(x as u32, (x >> 32) as u32)
}

/// The wrapping sum.
#[cube]
#[inline(always)]
fn moved<V: Unsigned>(low: V, step: Wide) -> V {
    if comptime!(size_of::<V>() == 4) {
        convert::<u32, V>(wrapping_add(convert::<V, u32>(low), step.low))
    } else {
        convert::<u64, V>(to_native(halves(convert::<V, u64>(low)).plus(step)))
    }
}

/// For a span below [`WIDE_SPAN`].
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Remainder<V: Unsigned> {
    pub low: V,
    pub span: u32,
}

impl<V: Unsigned> SamplerArg for Remainder<V> {
    fn arg(&self) -> RemainderLaunch<V> {
        RemainderLaunch::new(self.low, self.span)
    }
}

#[cube]
impl<V: Unsigned> Sampler for Remainder<V> {
    type Value = V;
    const WORDS: usize = 1;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<V>,
        #[comptime] _lane: usize,
    ) -> Outcome<V> {
        Outcome::<V>::sure(moved::<V>(this.low, Wide::new(words.a % this.span, 0u32)))
    }
}

/// For a span that is at most the count of `V`'s values.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct WideRemainder<V: Unsigned> {
    pub low: V,
    pub span: Wide,
}

impl<V: Unsigned> SamplerArg for WideRemainder<V> {
    fn arg(&self) -> WideRemainderLaunch<V> {
        WideRemainderLaunch::new(self.low, self.span.arg())
    }
}

#[cube]
impl<V: Unsigned> Sampler for WideRemainder<V> {
    type Value = V;
    const WORDS: usize = 2;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<V>,
        #[comptime] _lane: usize,
    ) -> Outcome<V> {
        let (drawn, native) = (Wide::new(words.b, words.a), has_u64());
        let step = if comptime!(native) {
            halves(to_native(drawn) % to_native(this.span))
        } else {
            Wide::new(remainder_by_bits(drawn, this.span.low), 0u32)
        };
        Outcome::<V>::sure(moved::<V>(this.low, step))
    }
}

/// Long division, for a device without 64-bit integers. A span of 0 stands for 2^32.
#[cube]
fn remainder_by_bits(x: Wide, span: u32) -> u32 {
    let mut rest = x.high % select(span == 0, 1u32, span);
    for bit in 0..32u32 {
        let doubled = (rest << 1) | ((x.low >> (31 - bit)) & 1);
        let reduced = wrapping_add(wrapping_add(doubled, !span), 1u32);
        rest = select(rest >> 31 != 0 || doubled >= span, reduced, doubled);
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_division_gives_the_native_remainder() {
        for span in [WIDE_SPAN, 1_000_000_007, (1 << 31) + 1, (1 << 32) - 1, 1 << 32] {
            for x in (0..1000u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15)).chain([u64::MAX]) {
                assert_eq!(u64::from(remainder_by_bits(x.into(), span as u32)), x % span);
            }
        }
    }
}
