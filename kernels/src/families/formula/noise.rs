//! The random numbers of one value.

use crate::{
    engines::{BLOCK_WORDS, Block},
    families::samplers::{Normal, after_one, derived, exponential},
    math::{
        Real, constant,
        intrinsics::{convert, fma},
    },
};
use cubecl::prelude::*;
use std::marker::PhantomData;

/// What a value takes from the key's stream. It may use more [`Noise`] than this, at the cost of one more
/// Philox block for each number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Needs {
    /// Uniform or exponential number 0: one word, or two in `f64`.
    Uniform,
    /// Uniform or exponential numbers 0 and 1: two words, or four in `f64`.
    TwoUniforms,
    /// Normal number 0: one word, or two in `f64`.
    Normal,
    /// Four words a try. Only this may reject, and it must accept at least 40% of its tries.
    Tries,
    /// As `Tries`, with two words a try. It is for formulas that read the words themselves.
    #[doc(hidden)]
    ShortTries,
}

impl Needs {
    pub(crate) const ALL: [Self; 5] =
        [Self::Uniform, Self::TwoUniforms, Self::Normal, Self::Tries, Self::ShortTries];

    #[inline(always)]
    pub(crate) const fn rejects(self) -> bool {
        matches!(self, Self::Tries | Self::ShortTries)
    }

    #[inline(always)]
    pub(crate) const fn words<F>(self) -> usize {
        match self {
            Self::Uniform => size_of::<F>() / 4,
            Self::TwoUniforms | Self::Normal => size_of::<F>() / 2,
            Self::Tries => BLOCK_WORDS,
            Self::ShortTries => 2,
        }
    }

    /// The values that share those words.
    pub(crate) const fn values(self) -> usize {
        if matches!(self, Self::Normal) { 2 } else { 1 }
    }

    /// The uniform numbers that those words make.
    #[inline(always)]
    const fn uniforms<F>(self) -> usize {
        if matches!(self, Self::Normal) { 0 } else { self.words::<F>() * 4 / size_of::<F>() }
    }
}

/// The random numbers of one value, or of one try at it.
///
/// Numbers with different `n` are independent. So are the normal ones of the others, but uniform and
/// exponential number `n` are made from the same bits.
#[derive(CubeType, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub struct Noise<F: Real> {
    pub(crate) words: Block,
    #[cube(comptime)]
    needs: Needs,
    /// Which of the values that share the words this is.
    #[cube(comptime)]
    lane: usize,
    #[cube(comptime)]
    precision: PhantomData<F>,
}

#[cube]
impl<F: Real> Noise<F> {
    #[inline(always)]
    pub(crate) fn new(words: Block, #[comptime] needs: Needs, #[comptime] lane: usize) -> Noise<F> {
        Noise::<F> { words, needs, lane, precision: comptime!(PhantomData) }
    }

    /// The noise of another try at the same value.
    #[inline(always)]
    pub(crate) fn of_try(self, words: Block) -> Noise<F> {
        Noise::<F>::new(words, comptime!(self.needs), comptime!(self.lane))
    }

    /// Uniform on (0, 1), never either end. It has 23 random bits, or 52 in `f64`.
    #[inline(always)]
    pub fn uniform(self, #[comptime] n: usize) -> F {
        let words = self.words_of(n);
        if comptime!(size_of::<F>() == 4) {
            convert::<i32, F>(((words.a >> 8) | 1) as i32) * constant::<F>(0.5f64.powi(24))
        } else {
            let rest = convert::<u32, F>((words.a >> 11) | 1) * constant::<F>(0.5f64.powi(53));
            fma::<F>(convert::<u32, F>(words.b), constant::<F>(0.5f64.powi(32)), rest)
        }
    }

    /// Exponential with mean 1, never 0. It reaches further than `-ln(uniform)`: to 21.5, or 44.4 in `f64`.
    #[inline(always)]
    pub fn exponential(self, #[comptime] n: usize) -> F {
        exponential::<F>(self.words_of(n))
    }

    /// A fair coin. It is independent of uniform and exponential number `n`, and costs nothing beside them.
    #[inline(always)]
    pub fn coin(self, #[comptime] n: usize) -> bool {
        self.words_of(n).a & 1 == 1
    }

    /// Standard normal.
    #[inline(always)]
    pub fn normal(self, #[comptime] n: usize) -> F {
        if comptime!(n == 0 && matches!(self.needs, Needs::Normal)) {
            Normal::<F>::standard().value(self.words, comptime!(self.lane))
        } else {
            Normal::<F>::standard().value(self.further(comptime!(2 * n + 1)), 0usize)
        }
    }

    /// Normal number 0 of [`Needs::Normal`], rounded as a scalar normal's draw is.
    #[inline(always)]
    pub(crate) fn shifted_normal(self, mean: F, std: F) -> F {
        Normal::<F>::new(mean, std).value(self.words, comptime!(self.lane))
    }

    #[inline(always)]
    fn words_of(self, #[comptime] n: usize) -> Block {
        if comptime!(n < self.needs.uniforms::<F>()) {
            let mut words = self.words;
            #[unroll]
            for _ in 0..n {
                words = after_one::<F>(words);
            }
            words
        } else {
            self.further(comptime!(2 * n))
        }
    }

    /// Its tags differ from those of a retry, and of the samplers' further words.
    #[inline(always)]
    pub(crate) fn further(self, #[comptime] number: usize) -> Block {
        derived(
            self.words,
            comptime!(number as u32).runtime(),
            comptime!(1 + self.lane as u32).runtime(),
        )
    }
}
