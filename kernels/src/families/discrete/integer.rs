//! Integers in a range, as `low + floor(fraction * span)`.
//!
//! The fraction has at least 32 bits more than the span, so no value is likelier than another by
//! more than a factor of `1 + 2^-32`. Values are two's complement.

use crate::{
    families::prelude::*,
    math::{Value, Wide, intrinsics::wrapping_add},
};
use std::marker::PhantomData;

/// `floor(fraction / 2^64 * (last + 1))`, written so that a span of 2^32 fits.
#[cube]
#[inline(always)]
pub(crate) fn scale_fraction(fraction: Wide, last: u32) -> u32 {
    let lower = Wide::product(fraction.low, last).plus(Wide::new(fraction.low, 0u32));
    let upper = Wide::product(fraction.high, last).plus(Wide::new(fraction.high, 0u32));
    upper.plus(Wide::new(lower.high, 0u32)).high
}

#[cube]
#[inline(always)]
pub(crate) fn to_native(x: Wide) -> u64 {
    ((x.high as u64) << 32) | x.low as u64
}

/// Integers with a span of at most 2^16, in `u32` or `u64`. Two words make two values: the first two digits of their
/// fraction, in the base of the span. So the bound on the bias holds for the pair.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Digits<V: Value> {
    low: Wide,
    span: u32,
    #[cube(comptime)]
    value: PhantomData<V>,
}

impl<V: Value> Digits<V> {
    /// Values from `low` to `low + last` inclusive.
    pub fn new(low: u64, last: u16) -> Self {
        Self { low: low.into(), span: u32::from(last) + 1, value: PhantomData }
    }
}

impl<V: Value> SamplerArg for Digits<V> {
    fn arg(&self) -> DigitsLaunch<V> {
        DigitsLaunch::new(self.low.arg(), self.span, PhantomData)
    }
}

#[cube]
impl<V: Value> Sampler for Digits<V> {
    type Value = V;
    const WORDS: usize = 2;
    const VALUES: usize = 2;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<V>,
        #[comptime] lane: usize,
    ) -> Outcome<V> {
        let lower = Wide::product(words.a, this.span);
        let upper = Wide::product(words.b, this.span).plus(Wide::new(lower.high, 0u32));
        let digit = if comptime!(lane == 0) {
            upper.high
        } else {
            let carry = Wide::new(Wide::product(lower.low, this.span).high, 0u32);
            Wide::product(upper.low, this.span).plus(carry).high
        };
        if comptime!(size_of::<V>() == 4) {
            Outcome::<V>::sure(convert::<u32, V>(wrapping_add(this.low.low, digit)))
        } else {
            Outcome::<V>::sure(convert::<u64, V>(to_native(this.low.plus(Wide::new(digit, 0u32)))))
        }
    }
}

/// Integers of up to 32 bits. Two words a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Integer32 {
    low: u32,
    last: u32,
}

impl Integer32 {
    /// Values from `low` to `low + last` inclusive.
    pub fn new(low: u32, last: u32) -> Self {
        Self { low, last }
    }
}

scalar_fields!(Integer32, Integer32Launch: low, last);

#[cube]
impl Sampler for Integer32 {
    type Value = u32;
    const WORDS: usize = 2;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u32>,
        #[comptime] _lane: usize,
    ) -> Outcome<u32> {
        Outcome::<u32>::sure(wrapping_add(
            this.low,
            scale_fraction(Wide::new(words.a, words.b), this.last),
        ))
    }
}

/// 64-bit integers with a span of at most 2^32: the values of [`Integer32`], widened.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Integer64 {
    low: Wide,
    last: u32,
}

impl Integer64 {
    /// Values from `low` to `low + last` inclusive.
    pub fn new(low: u64, last: u32) -> Self {
        Self { low: low.into(), last }
    }
}

impl SamplerArg for Integer64 {
    fn arg(&self) -> Integer64Launch {
        Integer64Launch::new(self.low.arg(), self.last)
    }
}

#[cube]
impl Sampler for Integer64 {
    type Value = u64;
    const WORDS: usize = 2;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u64>,
        #[comptime] _lane: usize,
    ) -> Outcome<u64> {
        let step = scale_fraction(Wide::new(words.a, words.b), this.last);
        Outcome::<u64>::sure(to_native(this.low.plus(Wide::new(step, 0u32))))
    }
}

/// 64-bit integers with any span. Four words a value, of which the last three are the fraction.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct LongInteger {
    low: Wide,
    last: Wide,
}

impl LongInteger {
    /// Values from `low` to `low + last` inclusive.
    pub fn new(low: u64, last: u64) -> Self {
        Self { low: low.into(), last: last.into() }
    }
}

#[cube]
impl LongInteger {
    /// One digit of a long multiplication: `(word * (last + 1) + carry) >> 32`.
    #[inline(always)]
    fn carry(&self, word: u32, carry: Wide) -> Wide {
        let lower = Wide::product(word, self.last.low)
            .plus(Wide::new(word, 0u32))
            .plus(Wide::new(carry.low, 0u32));
        Wide::product(word, self.last.high)
            .plus(Wide::new(lower.high, 0u32))
            .plus(Wide::new(carry.high, 0u32))
    }
}

impl SamplerArg for LongInteger {
    fn arg(&self) -> LongIntegerLaunch {
        LongIntegerLaunch::new(self.low.arg(), self.last.arg())
    }
}

#[cube]
impl Sampler for LongInteger {
    type Value = u64;
    const WORDS: usize = 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<u64>,
        #[comptime] _lane: usize,
    ) -> Outcome<u64> {
        let carry = this.carry(words.c, this.carry(words.b, Wide::constant(0u64)));
        Outcome::<u64>::sure(to_native(this.low.plus(this.carry(words.d, carry))))
    }
}

/// The values of [`Integer32`] between the two inputs, in `i32` or `i64`. It gives -1 unless they are 1 to 2^32 apart.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug, Default)]
pub struct Between<V: Value> {
    #[cube(comptime)]
    value: PhantomData<V>,
}

impl<V: Value> SamplerArg for Between<V> {
    fn arg(&self) -> BetweenLaunch<V> {
        BetweenLaunch::new(PhantomData)
    }
}

#[cube]
impl<V: Value> Sampler for Between<V> {
    type Value = V;
    const WORDS: usize = 2;
    const VALUES: usize = 1;
    const INPUTS: usize = 2;

    #[inline(always)]
    fn sample(
        _this: &Self,
        words: Block,
        bounds: Inputs<V>,
        #[comptime] _lane: usize,
    ) -> Outcome<V> {
        let (ordered, one) = (bounds.first < bounds.second, convert::<i32, V>(1i32));
        let low = select(ordered, bounds.first, one);
        let top = select(ordered, bounds.second, one + one) - one;
        let last =
            wrapping_add(wrapping_add(convert::<V, u32>(top), !convert::<V, u32>(low)), 1u32);
        let step = scale_fraction(Wide::new(words.a, words.b), last);
        let (value, spanned) = if comptime!(size_of::<V>() == 4) {
            (convert::<u32, V>(wrapping_add(convert::<V, u32>(low), step)), true.runtime())
        } else {
            // Through `u64`, since wgpu extends the sign of a `u32`.
            let step = convert::<u64, V>(to_native(Wide::new(step, 0u32)));
            (low + step, low + convert::<u64, V>(to_native(Wide::new(last, 0u32))) == top)
        };
        Outcome::<V>::sure(select(ordered && spanned, value, convert::<i32, V>(-1i32)))
    }
}
