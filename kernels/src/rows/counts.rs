//! Multinomial counts: each node of the [tree](super::class_tree) splits its trials among its children.

use super::class_tree::{FAN, Node, Temperature};
use crate::{
    engines::Block,
    families::{discrete::binomial::Binomial, formula::nested},
    math::{Real, intrinsics::fma},
    samplers::derived,
};
use cubecl::prelude::*;

/// The words of the node that holds a row's entries from number `first` on, at `level`.
#[derive(CubeType, Clone, Copy)]
pub(super) struct NodeWords {
    pub key: Block,
    pub level: usize,
    pub first: usize,
}

/// Sets `counts` to each child's share of `trials`: a binomial count of those that the earlier ones left.
/// It gives false if no child has weight, or an entry is invalid.
#[cube]
#[inline(always)]
pub(super) fn split_trials<P: Real>(
    temperature: Temperature,
    children: &[P],
    node_words: NodeWords,
    trials: f32,
    counts: &mut [f32],
    #[comptime] logits: bool,
) -> bool {
    let parent = temperature.parent::<P>(children, logits);
    // Until a child's turn, its slot holds the weight of those after it.
    let mut later = 0.0f32;
    for step in 0..FAN {
        let child = FAN - 1 - step;
        counts[child] = later;
        later = fma::<f32>(
            temperature.weight::<P>(Node::<P>::load(children, 2 * child), parent.peak, logits),
            1.0f32,
            later,
        );
    }
    let mut left = select(parent.mass > 0.0, trials, 0.0f32);
    for child in 0..FAN {
        let own = fma::<f32>(
            temperature.weight::<P>(Node::<P>::load(children, 2 * child), parent.peak, logits),
            1.0f32,
            0.0f32,
        );
        let rest = counts[child];
        // The rarer side is counted, since a chance near 1 would lose its digits.
        let rarer = select(own <= rest, own, rest);
        let mut hits = 0.0f32;
        if left > 0.0 && rarer > 0.0 {
            let words =
                derived(node_words.key, (node_words.first + child) as u32, node_words.level as u32);
            hits = nested::<Binomial, f32>(words, left, rarer / (own + rest));
        }
        let count = select(own <= rest, hits, left - hits);
        counts[child] = count;
        left -= count;
    }
    parent.mass > 0.0
}
