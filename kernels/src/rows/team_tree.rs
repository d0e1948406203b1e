//! The top of a row's [tree](super::class_tree), and its walks, for a cube that has nothing else to do.
//!
//! A lone unit takes a microsecond over a node. Here each child's weight has a unit of its own, and the sums keep their
//! order, so the nodes and the classes are the same.

use super::{
    class_tree::{FAN, NO_CLASS, Node, Temperature, UNROLL_FAN, level_word},
    device_tree::{DrawnRows, Trees},
    filter::{Search, is_dropped, sync_nodes},
};
use crate::math::intrinsics::fma;
use cubecl::prelude::*;

/// Builds the levels from 2 up, and the root above them. `weights` has room for [`Search::weights`].
#[cube]
pub(super) fn build<I: Numeric, N: Size>(
    trees: &Trees<I, N>,
    nodes: &mut [f32],
    weights: &mut [f32],
    row: usize,
    #[comptime] search: Search,
) {
    let (unit, temperature) = (UNIT_POS as usize, trees.temperature_of(row));
    for level in 2..comptime!(trees.levels + 1).runtime() {
        let width = trees.width(level);
        let narrow = select(width * FAN <= comptime!(search.weights()), width, 0usize);
        for node in range_stepped(unit, width - narrow, search.units) {
            trees.update::<f32>(nodes, row, level, node, 0u32);
        }
        for child in range_stepped(unit, narrow * FAN, search.units) {
            let (first, last) = (child / FAN * FAN, trees.width(level - 1) - 1);
            let block = trees.place(row, level - 1, first);
            let mut peak = Node::<f32>::empty().peak;
            #[unroll(UNROLL_FAN)]
            for sibling in 0..FAN {
                let own = nodes[block + 2 * sibling];
                peak = select(first + sibling <= last && own > peak, own, peak);
            }
            weights[child] =
                weight::<I, N>(trees, &*nodes, row, (level - 1, child), peak, temperature);
            if child == first {
                nodes[trees.place(row, level, child / FAN)] = peak;
            }
        }
        sync_cube();
        for node in range_stepped(unit, narrow, search.units) {
            let mut mass = 0.0f32;
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                mass = fma::<f32>(weights[node * FAN + child], 1.0f32, mass);
            }
            nodes[trees.place(row, level, node) + 1] = mass;
        }
        sync_nodes(search);
    }
}

/// Of a node, given by its level and number, under a parent with this peak. It is 0 past the level's end.
#[cube]
fn weight<I: Numeric, N: Size>(
    trees: &Trees<I, N>,
    nodes: &[f32],
    row: usize,
    node: (usize, usize),
    peak: f32,
    temperature: Temperature,
) -> f32 {
    let ((level, number), logits) = (node, comptime!(trees.entries.logits));
    let mut weight = 0.0f32;
    if number < trees.width(level) {
        if level == 0 {
            let (entry, (floor, _greedy)) =
                (trees.entries.one(row, number), trees.floor::<f32>(nodes, row));
            let leaf = Node::<f32>::leaf(entry, temperature, logits);
            if !is_dropped(entry, floor, logits) {
                weight = temperature.weight::<f32>(leaf, peak, logits);
            }
        } else {
            let own = Node::<f32>::load(nodes, trees.place(row, level, number));
            weight = temperature.weight::<f32>(own, peak, logits);
        }
    }
    weight
}

/// Makes the row's independent draws, one after the other. Only the first [`FAN`] units follow the path.
#[cube]
pub(super) fn pick<I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    nodes: &[f32],
    weights: &mut [f32],
    rows: &DrawnRows,
    output: &mut [O],
    #[comptime] search: Search,
) {
    let (row, unit, levels) = (CUBE_POS, UNIT_POS as usize, comptime!(trees.levels));
    let (key, (floor, greedy)) = (rows.keys.of(row), trees.floor::<f32>(nodes, row));
    let temperature = trees.temperature_of(row).or_greedy(greedy);
    for draw in 0..rows.draws {
        let mut found = temperature.valid;
        let mut node = 0usize;
        let mut ln_chance = 0.0f32;
        for step in 0..levels.runtime() {
            let level = levels - 1 - step;
            let parent = Node::<f32>::load(nodes, trees.place(row, level + 1, node));
            for child in range_stepped(unit, FAN, search.units) {
                let own = (level, node * FAN + child);
                weights[child] = weight::<I, N>(trees, nodes, row, own, parent.peak, temperature);
            }
            sync_cube();
            if unit < FAN {
                let word = level_word(key, draw, level, false);
                let child = temperature.choose_among(&*weights, parent.mass, word);
                found = found && child < FAN;
                if comptime!(rows.nan.is_some()) {
                    ln_chance += temperature.ln_share(weights[child % FAN], parent.mass);
                }
                node = node * FAN + child % FAN;
            }
            sync_cube();
        }
        if unit == 0 {
            let class = select(found, node as i32, NO_CLASS);
            rows.write::<O>(output, (row, draw), (class, ln_chance), floor, temperature);
        }
    }
}
