//! From a unit's words to the values that it stores.

use super::inputs::{self, InputViews};
use crate::{
    engines::{BLOCK_WORDS, Block},
    samplers::{Inputs, MAX_TRIES, Sampler, draw, retry_words},
};
use cubecl::prelude::*;

/// Value number `element` of the words from `first_word` on.
#[cube]
pub(crate) fn sample_one<S: Sampler>(
    sampler: &S,
    words: &[u32],
    inputs: Inputs<S::Value>,
    #[comptime] element: usize,
    #[comptime] first_word: usize,
) -> S::Value {
    draw::<S>(
        sampler,
        group::<S>(words, element, first_word),
        inputs,
        comptime!(element % S::VALUES),
    )
}

/// The output's vector number `index`. `place` gives where its group of words starts, and the
/// number of its first value in them.
#[cube]
pub(super) fn sample_vector<S: Sampler, I: Numeric, Store: Size, Load: Size>(
    sampler: &S,
    words: &[u32],
    tensors: &InputViews<I, Load>,
    index: usize,
    #[comptime] place: (usize, usize),
) -> Vector<S::Value, Store> {
    let store_size = Store::value().comptime();
    let load_size = Load::value().comptime();
    let mut values = Vector::<S::Value, Store>::empty();
    let mut groups = Sequence::<Block>::new();
    let mut entries = Sequence::<Inputs<S::Value>>::new();
    let mut rejected = 0u32;
    #[unroll]
    for lane in 0..store_size {
        let load = index * (store_size / load_size) + lane / load_size;
        let inputs = inputs::entries::<I, Load, S::Value>(tensors, load, lane % load_size);
        let words = group::<S>(words, place.1 + lane, place.0);
        let outcome = S::sample(sampler, words, inputs, comptime!((place.1 + lane) % S::VALUES));
        values.insert(lane, outcome.value);
        rejected |= select(outcome.accepted, 0u32, comptime!(1u32 << lane));
        groups.push(words);
        entries.push(inputs);
    }
    if comptime!(S::REJECTS) {
        retry::<S, Store>(sampler, &groups, &entries, rejected, values)
    } else {
        values
    }
}

/// The further tries of [`draw`], for the lanes whose bits `rejected` has. They share one loop, so a
/// plane waits for its unluckiest unit once a vector and not once a lane.
#[cube]
fn retry<S: Sampler, Store: Size>(
    sampler: &S,
    groups: &Sequence<Block>,
    entries: &Sequence<Inputs<S::Value>>,
    rejected: u32,
    first_values: Vector<S::Value, Store>,
) -> Vector<S::Value, Store> {
    let store_size = Store::value().comptime();
    let mut values = first_values;
    let mut left = rejected;
    let mut number = 1u32;
    let mut words = Array::<u32>::new(BLOCK_WORDS);
    while left != 0 {
        let current = left & !(left - 1);
        groups[0usize].store(words.as_mut_slice(), 0usize);
        let mut inputs = entries.index(0usize).copy();
        #[unroll]
        for lane in 1..store_size {
            if current == comptime!(1u32 << lane) {
                groups[lane].store(words.as_mut_slice(), 0usize);
                inputs = entries.index(lane).copy();
            }
        }
        let fresh = retry_words(Block::load(words.as_slice(), 0usize, BLOCK_WORDS), number);
        let outcome = S::sample(sampler, fresh, inputs, 0usize);
        #[unroll]
        for lane in 0..store_size {
            let kept = values.extract(lane);
            values.insert(lane, select(current == comptime!(1u32 << lane), outcome.value, kept));
        }
        let settled = outcome.accepted || number == comptime!(MAX_TRIES - 1);
        left = select(settled, left ^ current, left);
        number = select(settled, 1u32, number + 1);
    }
    values
}

#[cube]
fn group<S: Sampler>(
    words: &[u32],
    #[comptime] element: usize,
    #[comptime] first_word: usize,
) -> Block {
    Block::load(words, comptime!(first_word + element / S::VALUES * S::WORDS), S::WORDS)
}
