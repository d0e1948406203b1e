//! The rows' [trees](super::class_tree) on a device.

use super::{
    class_tree::{
        BLOCK_FLOATS, FAN, NO_CLASS, Node, Temperature, UNROLL_FAN, ancestor, level_word,
        node_place, widths,
    },
    counts::{NodeWords, split_trials},
    entries::{DeviceEntries, DeviceSetting},
    filter::{ABOVE_ALL, entry_of, is_dropped, least_entry, rank},
    keys::Keys,
    strata::{Spot, Strata},
};
use crate::{
    launch::Share,
    math::{Real, intrinsics::convert},
};
use cubecl::prelude::*;

/// A tree starts with its filter's floor, as one node.
const FLOOR_FLOATS: usize = 2;
/// A row's draws without replacement in one launch. Mesa's software Vulkan silently ends a unit's loops
/// after 65,535 turns in all, and a draw takes up to about 100.
pub(super) const TURN_DRAWS: usize = 256;

/// The floats of one tree: the floor, the levels from 1 up to a root, which only a filter builds, and if it is `marked` a bit for each class that is taken.
pub(super) fn tree_floats(classes: usize, marked: bool) -> usize {
    let blocks: usize = widths(classes)[1..].iter().map(|width| width.div_ceil(FAN)).sum();
    FLOOR_FLOATS + (blocks + 1) * BLOCK_FLOATS + if marked { classes.div_ceil(FAN) } else { 0 }
}

#[derive(CubeType, CubeLaunch)]
pub(super) struct Trees<I: Numeric, N: Size> {
    pub entries: DeviceEntries<I, N>,
    pub temperature: DeviceSetting,
    /// [`tree_floats`], or 0 where each cube holds its own tree.
    size: usize,
    #[cube(comptime)]
    filtered: bool,
    #[cube(comptime)]
    marked: bool,
    /// Counting the classes as level 0.
    #[cube(comptime)]
    pub levels: usize,
}

#[cube]
impl<I: Numeric, N: Size> Trees<I, N> {
    pub(super) fn temperature_of(&self, row: usize) -> Temperature {
        Temperature::new(self.temperature.of_row(row))
    }

    /// As floats that are numbers, since a shader may change the bits of any other.
    pub(super) fn store_floor(&self, nodes: &mut [f32], row: usize, floor: u32, greedy: bool) {
        let (at, valid) = (row * self.size, floor != ABOVE_ALL);
        nodes[at] = entry_of(select(valid, floor, 0x8000_0000u32));
        nodes[at + 1] = select(valid, greedy as u32 as f32, -1.0f32);
    }

    /// The row's floor, or 0 without a filter, and whether the filter makes it greedy.
    pub(super) fn floor<P: Real>(&self, nodes: &[P], row: usize) -> (u32, bool) {
        if comptime!(self.filtered) {
            let node = Node::<P>::load(nodes, row * self.size);
            (
                select(node.mass < 0.0, ABOVE_ALL, rank(convert::<P, f32>(node.peak))),
                node.mass > 0.0,
            )
        } else {
            (0u32.runtime(), false.runtime())
        }
    }

    pub(super) fn width(&self, level: usize) -> usize {
        ancestor(self.entries.classes - 1, level) + 1
    }

    /// Where a node of level 1 or above starts in the tree.
    pub(super) fn place(&self, row: usize, level: usize, node: usize) -> usize {
        let mut at = row * self.size + FLOOR_FLOATS + node_place(node);
        #[unroll]
        for below in 1..comptime!(self.levels) {
            at += select(below < level, self.width(below + 1) * BLOCK_FLOATS, 0usize);
        }
        at
    }

    /// The marks end the tree.
    fn marks_place(&self, row: usize, group: usize) -> usize {
        (row + 1) * self.size - 1 - group
    }

    pub(super) fn mark<P: Real>(&self, nodes: &mut [P], row: usize, group: usize, taken: u32) {
        if comptime!(self.marked) {
            nodes[self.marks_place(row, group)] = P::cast_from(taken);
        }
    }

    /// Reads the entries at `level` under node `parent`, leaving out the classes in `taken`.
    fn read<P: Real>(
        &self,
        nodes: &[P],
        row: usize,
        level: usize,
        parent: usize,
        taken: u32,
        children: &mut [P],
    ) {
        let last = self.width(level) - 1 - parent * FAN;
        if level == 0 {
            let (temperature, logits) = (self.temperature_of(row), comptime!(self.entries.logits));
            let (floor, _greedy) = self.floor::<P>(nodes, row);
            let entries = self.entries.group::<P>(row, parent);
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                let entry = entries[child];
                let mut present = child <= last && (taken >> child as u32) & 1 == 0;
                if comptime!(self.filtered) {
                    present &= !is_dropped(convert::<P, f32>(entry), floor, logits);
                }
                let leaf = Node::<P>::leaf(entry, temperature, logits);
                store_or_empty::<P>(leaf, present, children, child);
            }
        } else {
            let first = self.place(row, level, parent * FAN);
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                let node = Node::<P>::load(nodes, first + 2 * child);
                store_or_empty::<P>(node, child <= last, children, child);
            }
        }
    }

    /// Recomputes a node of level 1 or above from its children.
    pub(super) fn update<P: Real>(
        &self,
        nodes: &mut [P],
        row: usize,
        level: usize,
        node: usize,
        taken: u32,
    ) {
        let mut children = Array::<P>::new(2 * FAN);
        self.read::<P>(&*nodes, row, level - 1, node, taken, children.as_mut_slice());
        let parent = self
            .temperature_of(row)
            .parent::<P>(children.as_slice(), comptime!(self.entries.logits));
        parent.store(nodes, self.place(row, level, node));
        if level == 1 {
            self.mark::<P>(nodes, row, node, taken);
        }
    }

    /// The marks under a node of level 1, before draw number `draw`. A tree of one level starts with none written.
    fn taken<P: Real>(&self, nodes: &[P], row: usize, node: usize, draw: usize) -> u32 {
        let mut taken = 0u32;
        if draw > 0 {
            taken = u32::cast_from(nodes[self.marks_place(row, node)]);
        }
        taken
    }
}

#[cube]
fn store_or_empty<P: Real>(node: Node<P>, present: bool, children: &mut [P], child: usize) {
    let empty = Node::<P>::empty();
    Node::<P> {
        peak: select(present, node.peak, empty.peak),
        mass: select(present, node.mass, empty.mass),
    }
    .store(children, 2 * child);
}

/// An item is one node of `level`.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn build<P: Real, I: Numeric, N: Size>(
    trees: &Trees<I, N>,
    share: &Share,
    nodes: &mut [P],
    level: usize,
    #[define(I)] _entry: ElemType,
) {
    let width = trees.width(level);
    for item in share.start()..share.end() {
        trees.update::<P>(nodes, item / width, level, item % width, 0u32);
    }
}

/// A cube builds one tree's levels from `first_level` up, which saves a launch for each.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn build_top<P: Real, I: Numeric, N: Size>(
    trees: &Trees<I, N>,
    nodes: &mut [P],
    first_level: usize,
    #[define(I)] _entry: ElemType,
) {
    for level in first_level..comptime!(trees.levels).runtime() {
        for node in range_stepped(UNIT_POS as usize, trees.width(level), CUBE_DIM as usize) {
            trees.update::<P>(nodes, CUBE_POS, level, node, 0u32);
        }
        sync_storage();
    }
}

/// The output's rows.
#[derive(CubeType, CubeLaunch)]
pub(super) struct DrawnRows {
    pub keys: Keys,
    pub draws: usize,
    row_len: usize,
    /// Given if a row's classes are followed by their log-probabilities.
    pub nan: ComptimeOption<f32>,
    #[cube(comptime)]
    strata: Option<Strata>,
}

#[cube]
impl DrawnRows {
    /// `place` is a row and the number of a draw. `drawn` is its class, and the logarithm of that one's chance.
    pub(super) fn write<O: Numeric>(
        &self,
        output: &mut [O],
        place: (usize, usize),
        drawn: (i32, f32),
        floor: u32,
        temperature: Temperature,
    ) {
        let ((row, draw), (class, ln_chance)) = (place, drawn);
        let at = row * self.row_len + draw;
        output[at] = O::cast_from(class);
        #[comptime]
        if let ComptimeOption::Some(nan) = &self.nan {
            output[at + self.draws] = O::cast_from(select(class == NO_CLASS, *nan, ln_chance));
            if draw == 0 && self.row_len > 2 * self.draws {
                output[at + 2 * self.draws] = O::cast_from(least_entry(floor, temperature));
            }
        }
    }
}

/// Walks down to a class, and writes and gives it. `again`, it draws from the classes that are left, unless
/// `kept` is one already.
#[cube]
#[allow(clippy::too_many_arguments)]
fn walk<P: Real, I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    nodes: &[P],
    rows: &DrawnRows,
    output: &mut [O],
    row: usize,
    draw: usize,
    kept: i32,
    #[comptime] again: bool,
) -> i32 {
    let (levels, key, tree) =
        (comptime!(trees.levels), rows.keys.of(row), row % trees.entries.rows);
    let (floor, greedy) = trees.floor::<P>(nodes, tree);
    let temperature = trees.temperature_of(row).or_greedy(greedy);
    let mut children = Array::<P>::new(2 * FAN);
    let mut found = temperature.valid;
    let mut node = 0usize;
    let mut ln_chance = 0.0f32;
    let mut spot =
        Spot::new(key, draw, rows.draws, comptime!(rows.strata.unwrap_or(Strata::Systematic)));
    for step in 0..levels {
        let level = levels - 1 - step;
        let mut taken = 0u32;
        if comptime!(again).runtime() && level == 0 {
            taken = trees.taken::<P>(nodes, tree, node, draw);
        }
        trees.read::<P>(nodes, tree, level, node, taken, children.as_mut_slice());
        let mut child = if comptime!(rows.strata.is_some()) {
            spot.descend::<P>(children.as_slice(), temperature, comptime!(trees.entries.logits))
        } else {
            let word = level_word(key, draw, level, again);
            temperature.choose::<P>(children.as_slice(), word, comptime!(trees.entries.logits))
        };
        if comptime!(again) {
            child = select(kept >= 0, ancestor(max(kept, 0) as usize, level) % FAN, child);
        }
        found = found && child < FAN;
        if comptime!(rows.nan.is_some()) {
            ln_chance += temperature.ln_chance::<P>(
                children.as_slice(),
                child % FAN,
                comptime!(trees.entries.logits),
            );
        }
        node = node * FAN + child % FAN;
    }
    let class = select(found, node as i32, NO_CLASS);
    rows.write::<O>(output, (row, draw), (class, ln_chance), floor, temperature);
    class
}

/// An item is one draw with replacement.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn pick<P: Real, I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    rows: &DrawnRows,
    share: &Share,
    nodes: &[P],
    output: &mut [O],
    #[define(I, O)] _types: [ElemType; 2],
) {
    for item in share.start()..share.end() {
        let (row, draw) = (item / rows.draws, item % rows.draws);
        walk::<P, I, N, O>(trees, nodes, rows, output, row, draw, NO_CLASS.runtime(), false);
    }
}

/// An item is a turn of one row's draws, from number `first` on. Taken classes are marked at once, and leave
/// the sums only when a walk needs those.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn redraw_repeats<P: Real, I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    rows: &DrawnRows,
    share: &Share,
    first: usize,
    nodes: &mut [P],
    output: &mut [O],
    #[define(I, O)] _types: [ElemType; 2],
) {
    for row in share.start()..share.end() {
        // A turn's last draw always walks, so only its class is left over for the next turn.
        let mut removed = max(first, 1usize) - 1;
        for draw in first..min(first + TURN_DRAWS, rows.draws) {
            let mut class = i32::cast_from(output[row * rows.row_len + draw]);
            let at = max(class, 0) as usize;
            let marks = trees.taken::<P>(&*nodes, row, at / FAN, draw);
            let is_new = class >= 0 && (marks >> (at % FAN) as u32) & 1 == 0;
            if comptime!(rows.nan.is_some()).runtime() || !is_new || draw + 1 == first + TURN_DRAWS
            {
                while removed < draw {
                    let old = max(i32::cast_from(output[row * rows.row_len + removed]), 0) as usize;
                    let taken = trees.taken::<P>(&*nodes, row, old / FAN, draw);
                    for level in 1..comptime!(trees.levels).runtime() {
                        trees.update::<P>(nodes, row, level, ancestor(old, level), taken);
                    }
                    removed += 1;
                }
                let kept = select(is_new, class, NO_CLASS);
                class = walk::<P, I, N, O>(trees, &*nodes, rows, output, row, draw, kept, true);
            }
            let at = max(class, 0) as usize;
            let mark = ((class >= 0) as u32) << (at % FAN) as u32;
            let marks = trees.taken::<P>(&*nodes, row, at / FAN, draw) | mark;
            trees.mark::<P>(nodes, row, at / FAN, marks);
        }
    }
}

/// An item is the classes under one node of level 1. It splits the trials of each node above them again.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn count<P: Real, I: Numeric, N: Size, O: Numeric>(
    trees: &Trees<I, N>,
    keys: &Keys,
    share: &Share,
    trials: f32,
    invalid: f32,
    nodes: &[P],
    output: &mut [O],
    #[define(I, O)] _types: [ElemType; 2],
) {
    let (levels, width) = (comptime!(trees.levels).runtime(), trees.width(1usize));
    let mut children = Array::<P>::new(2 * FAN);
    let mut counts = Array::<f32>::new(FAN);
    for item in share.start()..share.end() {
        let (row, first_class) = (item / width, item % width * FAN);
        let mut left = trials;
        let mut valid = false;
        for step in 0..levels {
            let level = levels - 1 - step;
            let entry = ancestor(first_class, level);
            trees.read::<P>(
                nodes,
                row % trees.entries.rows,
                level,
                entry / FAN,
                0u32,
                children.as_mut_slice(),
            );
            let node_words = NodeWords { key: keys.of(row), level, first: entry - entry % FAN };
            let split = split_trials::<P>(
                trees.temperature_of(row),
                children.as_slice(),
                node_words,
                left,
                counts.as_mut_slice(),
                comptime!(trees.entries.logits),
            );
            valid = select(step == 0, split, valid);
            left = counts[entry % FAN];
        }
        for child in 0..min(trees.entries.classes - first_class, FAN) {
            output[row * trees.entries.classes + first_class + child] =
                O::cast_from(select(valid, counts[child], invalid));
        }
    }
}
