//! Dropout and added noise.

use crate::families::{discrete::bernoulli::Coin, prelude::*, samplers::Normal};

/// Zero where a [`Coin`] hits, and the scaled input elsewhere. One word an element.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Dropout<F: Real> {
    pub dropped: Coin,
    pub scale: F,
}

impl<F: Real> SamplerArg for Dropout<F> {
    fn arg(&self) -> DropoutLaunch<F> {
        DropoutLaunch::new(self.dropped.arg(), self.scale)
    }
}

#[cube]
impl<F: Real> Sampler for Dropout<F> {
    type Value = F;
    const WORDS: usize = 1;
    const VALUES: usize = 1;
    const INPUTS: usize = 1;
    const FUSES: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        // A selection, so that a dropped infinity or NaN is 0.
        Outcome::<F>::sure(select(
            this.dropped.hits(words.a),
            constant::<F>(0.0),
            inputs.first * this.scale,
        ))
    }
}

/// [`Dropout`] whose hits are given as the second input.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Masked<F: Real> {
    pub scale: F,
}

scalar_fields!(Masked<F>, MaskedLaunch: scale);

#[cube]
impl<F: Real> Sampler for Masked<F> {
    type Value = F;
    const WORDS: usize = 1;
    const VALUES: usize = 1;
    const INPUTS: usize = 2;
    const FUSES: bool = true;

    #[inline(always)]
    fn sample(
        this: &Self,
        _words: Block,
        inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let zero = constant::<F>(0.0);
        Outcome::<F>::sure(select(inputs.second != zero, zero, inputs.first * this.scale))
    }
}

/// A [`Normal`] value whose mean is the input.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct AddNormal<F: Real> {
    pub std: F,
}

scalar_fields!(AddNormal<F>, AddNormalLaunch: std);

#[cube]
impl<F: Real> Sampler for AddNormal<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 2;
    const VALUES: usize = 2;
    const INPUTS: usize = 1;
    const FUSES: bool = true;

    #[inline(always)]
    fn sample(this: &Self, words: Block, inputs: Inputs<F>, #[comptime] lane: usize) -> Outcome<F> {
        Outcome::<F>::sure(Normal::<F>::new(inputs.first, this.std).value(words, lane))
    }
}
