//! Many draws from one [`HostTree`], as when particles are resampled.
//!
//! Each node's running sums are worked out once. Draws then go down a level together, so that their words fill vectors
//! and their reads overlap. The classes are those of [`Temperature::choose`](super::class_tree::Temperature::choose).

use super::{
    class_tree::{FAN, NO_CLASS, Node, level_word, widths},
    host_tree::HostTree,
    strata::{Spot, Strata},
};
use crate::{
    engines::Block,
    launch::{Storage, store},
    math::{Real, vectorised},
};
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// Draws that go down together.
const TOGETHER: usize = 256;
/// The fewest nodes or draws that are worth a thread.
const TASK: usize = 1 << 11;

/// A node as one cache line: its mass, and where each later child starts. A child without weight starts where the
/// next does, or at infinity, so the starts that a point has reached count up to its child.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Starts([f32; FAN]);

/// Whether this many draws repay a pass over every node.
pub(super) fn suits(classes: usize, draws: usize) -> bool {
    draws >= (classes / FAN).max(FAN)
}

pub(super) fn scratch_bytes(classes: usize) -> u64 {
    widths(classes)
        .into_iter()
        .map(|width| (width.div_ceil(FAN) * size_of::<Starts>()) as u64)
        .sum()
}

#[inline(always)]
fn starts<P: Real>(tree: &HostTree<'_, P>, level: usize, node: usize) -> Starts {
    let (children, logits) = (tree.children(level, node), tree.entries.logits);
    let parent = tree.temperature.parent(&children, logits);
    let weights: [f32; FAN] = std::array::from_fn(|child| {
        tree.temperature.weight(Node::load(&children, 2 * child), parent.peak, logits)
    });
    let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
    let (mut starts, mut before) = ([f32::INFINITY; FAN], 0.0);
    starts[0] = parent.mass;
    for child in 0..last {
        before += weights[child];
        starts[child + 1] = before;
    }
    Starts(starts)
}

/// The class that [`Spot::descend`] leads to.
#[inline(always)]
fn class_at(mut spot: Spot, levels: &[Vec<Starts>], greedy: bool) -> i32 {
    let mut node = 0;
    for level in levels.iter().rev() {
        let Starts(starts @ [mass, ..]) = &level[node];
        let scale = spot.scale(*mass);
        let reached = |start: &f32| usize::from(spot.has_reached(*start, scale, greedy));
        let child = starts.iter().map(reached).sum::<usize>() - reached(mass);
        let end = starts.get(child + 1).map_or(*mass, |next| next.min(*mass));
        spot = spot.within(if child == 0 { 0.0 } else { starts[child] }, end, scale);
        node = node * FAN + child;
    }
    node as i32
}

/// Fills `output` with the row's draws with replacement.
pub(super) fn pick<P: Real>(
    tree: &HostTree<'_, P>,
    key: Block,
    strata: Option<Strata>,
    storage: Storage,
    output: &mut [MaybeUninit<u8>],
) {
    let of_level = |(level, width): (usize, usize)| {
        let nodes = (0..width.div_ceil(FAN)).into_par_iter().with_min_len(TASK);
        nodes
            .map(|node| {
                vectorised(
                    #[inline(always)]
                    || starts(tree, level, node),
                )
            })
            .collect()
    };
    let levels: Vec<Vec<_>> =
        widths(tree.entries.classes).into_iter().enumerate().map(of_level).collect();
    let temperature = tree.temperature;
    let valid = temperature.valid && levels[levels.len() - 1][0].0[0] > 0.0;
    let draws = output.len() / storage.size();
    let groups = output.par_chunks_mut(TOGETHER * storage.size()).enumerate();
    groups.with_min_len(TASK / TOGETHER).for_each(|(group, output)| {
        let nodes =
            &mut [if valid { 0 } else { NO_CLASS }; TOGETHER][..output.len() / storage.size()];
        if let Some(strata) = strata.filter(|_| valid) {
            vectorised(
                #[inline(always)]
                || {
                    for (draw, node) in (group * TOGETHER..).zip(nodes.iter_mut()) {
                        *node = class_at(
                            Spot::new(key, draw, draws, strata),
                            &levels,
                            temperature.greedy,
                        );
                    }
                },
            );
        }
        for (level, starts) in levels.iter().enumerate().rev().filter(|_| valid && strata.is_none())
        {
            vectorised(
                #[inline(always)]
                || {
                    let mut words = [0; TOGETHER];
                    for (at, word) in words[..nodes.len()].iter_mut().enumerate() {
                        *word = level_word(key, group * TOGETHER + at, level, false);
                    }
                    for (node, word) in nodes.iter_mut().zip(words) {
                        let Starts(starts) = &starts[*node as usize];
                        let target = temperature.target(word, starts[0]);
                        let reached =
                            starts.iter().map(|&start| i32::from(start <= target)).sum::<i32>();
                        *node = *node * FAN as i32 + (reached - i32::from(starts[0] <= target));
                    }
                },
            );
        }
        store(nodes, storage, output);
    });
}
