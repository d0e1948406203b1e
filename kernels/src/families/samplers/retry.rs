//! Rejection sampling that keeps a fixed number of words for each element.
//!
//! An element's further words are Philox blocks keyed by its own first words, so no element's value
//! depends on how often another was rejected.

use super::*;
use crate::{engines::philox4x32, math::Wide};

/// With at least 40% accepted each time, fewer than one element in 2^94 runs out of tries.
pub(crate) const MAX_TRIES: u32 = 128;

/// What a sampler makes of one group of words.
#[derive(CubeType, Clone, Copy, Debug)]
pub struct Outcome<V: Value> {
    pub value: V,
    pub accepted: bool,
}

#[cube]
impl<V: Value> Outcome<V> {
    #[inline(always)]
    pub fn new(value: V, accepted: bool) -> Outcome<V> {
        Outcome::<V> { value, accepted }
    }

    #[inline(always)]
    pub fn sure(value: V) -> Outcome<V> {
        Outcome::<V>::new(value, true)
    }
}

/// Independent words for each `(first, second)`, as a function of `words`.
#[cube]
#[inline(always)]
pub fn derived(words: Block, first: u32, second: u32) -> Block {
    philox4x32(Block::new(first, second, words.c, words.d), Wide::new(words.a, words.b))
}

/// The words of an element's try number `number`, from 1 on.
#[cube]
#[inline(always)]
pub(crate) fn retry_words(words: Block, number: u32) -> Block {
    derived(words, number, 0u32)
}

/// More words for one try.
#[cube]
#[inline(always)]
pub(crate) fn more_words(words: Block, #[comptime] number: u32) -> Block {
    derived(words, number, u32::MAX)
}

/// Value `lane` of a group, retried until the sampler accepts it.
#[cube]
#[inline(always)]
pub fn draw<S: Sampler>(
    sampler: &S,
    words: Block,
    inputs: Inputs<S::Value>,
    #[comptime] lane: usize,
) -> S::Value {
    if comptime!(S::REJECTS) {
        let mut value = inputs.first;
        let mut current = words;
        for number in 1..MAX_TRIES + 1 {
            let outcome = S::sample(sampler, current, inputs, lane);
            value = outcome.value;
            if outcome.accepted {
                break;
            }
            current = retry_words(words, number);
        }
        value
    } else {
        S::sample(sampler, words, inputs, lane).value
    }
}
