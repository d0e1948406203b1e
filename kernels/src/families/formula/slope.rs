//! Formulas that draw another formula's value on their way.

use super::{Formula, Needs, Noise, Outcome, Parameter, Parameters};
use crate::{
    engines::Block,
    families::samplers::{MAX_TRIES, retry_words},
    math::{Real, bounded, constant, is_number},
};
use cubecl::prelude::*;
use std::marker::PhantomData;

/// The slope of the value that `T` makes of the same words.
pub struct SlopeOf<T>(PhantomData<T>);

#[cube]
impl<T: Formula> Formula for SlopeOf<T> {
    const NAME: &'static str = T::NAME;
    const PARAMETERS: &'static [Parameter] = T::PARAMETERS;
    const NEEDS: Needs = T::NEEDS;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        // The tries come first, so that a costly slope is worked out once.
        let (value, words) = accepted::<T, F>(noise, p);
        let held = bounded::<F>(value, -p.greatest, p.greatest);
        let slope = T::slope::<F>(held, noise.of_try(words), p, comptime!(p.which));
        Outcome::<F>::sure(select(is_number::<F>(value), slope, p.invalid))
    }
}

/// The value of `T`, and the words of the try that made it.
#[cube]
#[inline(always)]
fn accepted<T: Formula, F: Real>(noise: Noise<F>, p: Parameters<F>) -> (F, Block) {
    if comptime!(T::NEEDS.rejects()) {
        let mut value = constant::<F>(0.0);
        let mut words = noise.words;
        for number in 1..MAX_TRIES + 1 {
            let outcome = T::sample::<F>(noise.of_try(words), p);
            value = outcome.value;
            if outcome.accepted {
                break;
            }
            words = retry_words(noise.words, number);
        }
        (value, words)
    } else {
        (T::sample::<F>(noise, p).value, noise.words)
    }
}

/// The value of `T` inside another draw, for two parameters in their ranges. It is 0 if they do not go together.
#[cube]
#[inline(always)]
pub(crate) fn nested<T: Formula, F: Real>(words: Block, a: F, b: F) -> F {
    let zero = constant::<F>(0.0);
    let p = Parameters::<F> {
        a,
        b,
        c: zero,
        d: zero,
        invalid: zero,
        least: zero,
        greatest: constant::<F>(f32::MAX as f64),
        margin: zero,
        numbers: comptime!(false),
        which: comptime!(0usize),
    };
    let noise = Noise::<F>::new(words, T::NEEDS, 0usize);
    let (value, _words) = accepted::<T, F>(noise, p);
    value
}
