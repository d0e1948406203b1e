//! A filtered row in one launch: a cube finds its floor, builds its tree over the few classes that are left, and draws.

use super::{
    class_tree::{FAN, Node},
    device_tree::{DrawnRows, Trees},
    filter::{Filters, Search, Sieve, entry_of, rank, sync_nodes},
    team_tree,
};
use crate::math::intrinsics::fma;
use cubecl::prelude::*;

/// It draws if it is given `rows`, which must then be one for each tree, and have no strata.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn filter_and_pick<I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    filters: &Filters,
    nodes: &mut [f32],
    rows: &ComptimeOption<DrawnRows>,
    output: &mut [O],
    #[comptime] search: Search,
    #[define(I, O)] _types: [ElemType; 2],
) {
    if CUBE_POS >= trees.entries.rows {
        terminate!();
    }
    if comptime!(search.shared_nodes.is_some()) {
        let mut shared = Shared::<[f32]>::new_slice(comptime!(search.shared_nodes.unwrap_or(0)));
        take_row::<I, N, O>(trees, filters, &mut shared, rows, output, search);
    } else {
        take_row::<I, N, O>(trees, filters, nodes, rows, output, search);
    }
}

#[cube]
fn take_row<I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    filters: &Filters,
    nodes: &mut [f32],
    rows: &ComptimeOption<DrawnRows>,
    output: &mut [O],
    #[comptime] search: Search,
) {
    let (row, unit, groups) = (CUBE_POS, UNIT_POS as usize, trees.entries.groups());
    let logits = comptime!(trees.entries.logits);
    let mut sieve = Sieve::new(row, trees.place(row, 1usize, 0usize), search);
    let kept = sieve.apply::<I, N>(&trees.entries, nodes, trees.temperature.of_row(row), filters);
    if unit == 0 {
        trees.store_floor(nodes, row, kept.floor, kept.greedy);
    }
    for group in range_stepped(unit, groups, search.units) {
        if rank(nodes[sieve.place(group)]) < kept.floor {
            Node::<f32>::empty().store(nodes, sieve.place(group));
        }
        trees.mark::<f32>(nodes, row, group, 0u32);
    }
    sync_nodes(search);

    let (temperature, candidates) = (trees.temperature_of(row), &sieve.candidates);
    let len = candidates.len();
    // A group's first candidate makes the node that `Temperature::parent` would, to which dropped classes add nothing.
    for first in range_stepped(unit, len, search.units) {
        let group = candidates.classes[first] as usize / FAN;
        let leads =
            first == 0 || candidates.classes[max(first, 1usize) - 1] as usize / FAN != group;
        let at = sieve.place(group);
        if leads && rank(nodes[at]) >= kept.floor {
            let peak = Node::<f32>::leaf(nodes[at], temperature, logits).peak;
            let mut mass = 0.0f32;
            let mut item = first;
            while item < len && candidates.classes[min(item, len - 1)] as usize / FAN == group {
                let key = candidates.ranks[item];
                let leaf = Node::<f32>::leaf(entry_of(key), temperature, logits);
                let weight = temperature.weight::<f32>(leaf, peak, logits);
                mass = fma::<f32>(select(key >= kept.floor, weight, 0.0f32), 1.0f32, mass);
                item += 1;
            }
            nodes[at] = peak;
            nodes[at + 1] = mass;
        }
    }
    for group in
        range_stepped(unit, select(candidates.are_gathered(), 0usize, groups), search.units)
    {
        if rank(nodes[sieve.place(group)]) >= kept.floor {
            trees.update::<f32>(nodes, row, 1usize, group, 0u32);
        }
    }
    sync_nodes(search);
    let mut weights = Shared::<[f32]>::new_slice(comptime!(search.weights()));
    team_tree::build::<I, N>(trees, nodes, &mut weights, row, search);
    #[comptime]
    if let ComptimeOption::Some(rows) = rows {
        team_tree::pick::<I, N, O>(trees, &*nodes, &mut weights, rows, output, search);
    }
}
