//! The rows' [trees](super::class_tree) on a device.

use super::{
    class_tree::{FAN, NO_CLASS, Node, Temperature, UNROLL_FAN, ancestor, level_word},
    counts::{NodeWords, split_trials},
    entries::DeviceSetting,
    filter::{is_dropped, least_entry},
    keys::Keys,
    strata::{Spot, Strata},
};
use crate::{launch::Share, math::Real};
use cubecl::{prelude::*, std::tensor::layout::linear::LinearView};

/// A node's peak and mass, and at level 1 a bit for each class under it that is taken.
pub(super) const NODE_SLOTS: usize = 3;
/// A row's draws without replacement in one launch. Mesa's software Vulkan silently ends a unit's loops
/// after 65,535 turns in all, and a draw takes up to about 100.
pub(super) const TURN_DRAWS: usize = 256;

#[derive(CubeType, CubeLaunch)]
pub(super) struct Trees<I: Numeric> {
    entries: LinearView<'static, I>,
    temperature: DeviceSetting,
    /// See [`filter`](super::filter).
    floors: ComptimeOption<Box<[u32]>>,
    classes: usize,
    count: usize,
    /// The nodes in one row's tree, level after level from level 1 up.
    size: usize,
    #[cube(comptime)]
    logits: bool,
    /// Counting the classes as level 0.
    #[cube(comptime)]
    levels: usize,
}

#[cube]
impl<I: Numeric> Trees<I> {
    fn temperature_of(&self, row: usize) -> Temperature {
        Temperature::new(self.temperature.of_row(row))
    }

    fn keeps(&self, row: usize, entry: I) -> bool {
        #[comptime]
        match &self.floors {
            ComptimeOption::Some(floors) => {
                !is_dropped(f32::cast_from(entry), floors[row], comptime!(self.logits))
            }
            ComptimeOption::None => true.runtime(),
        }
    }

    /// The row's floor, or 0 without a filter, and whether the filter makes it greedy.
    fn filtered(&self, row: usize) -> (u32, bool) {
        #[comptime]
        match &self.floors {
            ComptimeOption::Some(floors) => (floors[row], floors[self.count + row] != 0),
            ComptimeOption::None => (0u32.runtime(), false.runtime()),
        }
    }

    fn width(&self, level: usize) -> usize {
        ancestor(self.classes - 1, level) + 1
    }

    /// Where a node of level 1 or above starts in the tree.
    fn place(&self, row: usize, level: usize, node: usize) -> usize {
        let mut at = row * self.size + node;
        for below in 1..level {
            at += self.width(below);
        }
        at * NODE_SLOTS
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
            let temperature = self.temperature_of(row);
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                let entry = self
                    .entries
                    .read_unchecked(row * self.classes + parent * FAN + min(last, child));
                let leaf =
                    Node::<P>::leaf(P::cast_from(entry), temperature, comptime!(self.logits));
                store_or_empty::<P>(
                    leaf,
                    child <= last && (taken >> child as u32) & 1 == 0 && self.keeps(row, entry),
                    children,
                    child,
                );
            }
        } else {
            let first = self.place(row, level, parent * FAN);
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                let at = first + min(last, child) * NODE_SLOTS;
                store_or_empty::<P>(Node::<P>::load(nodes, at), child <= last, children, child);
            }
        }
    }

    /// Recomputes a node of level 1 or above from its children.
    fn update<P: Real>(&self, nodes: &mut [P], row: usize, level: usize, node: usize, taken: u32) {
        let mut children = Array::<P>::new(2 * FAN);
        self.read::<P>(&*nodes, row, level - 1, node, taken, children.as_mut_slice());
        let parent =
            self.temperature_of(row).parent::<P>(children.as_slice(), comptime!(self.logits));
        let at = self.place(row, level, node);
        parent.store(nodes, at);
        nodes[at + 2] = P::cast_from(taken);
    }

    /// The marks under a node of level 1, before draw number `draw`. A tree of one level starts with none written.
    fn taken<P: Real>(&self, nodes: &[P], row: usize, node: usize, draw: usize) -> u32 {
        let mut taken = 0u32;
        if draw > 0 {
            taken = u32::cast_from(nodes[self.place(row, 1usize, node) + 2]);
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
pub(super) fn build<P: Real, I: Numeric>(
    trees: &Trees<I>,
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
pub(super) fn build_top<P: Real, I: Numeric>(
    trees: &Trees<I>,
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
    keys: Keys,
    draws: usize,
    row_len: usize,
    /// Given if a row's classes are followed by their log-probabilities.
    nan: ComptimeOption<f32>,
    #[cube(comptime)]
    strata: Option<Strata>,
}

/// Walks down to a class, and writes and gives it. `again`, it draws from the classes that are left, unless
/// `kept` is one already.
#[cube]
#[allow(clippy::too_many_arguments)]
fn walk<P: Real, I: Numeric, O: Numeric>(
    trees: &Trees<I>,
    nodes: &[P],
    rows: &DrawnRows,
    output: &mut [O],
    row: usize,
    draw: usize,
    kept: i32,
    #[comptime] again: bool,
) -> i32 {
    let (levels, key, tree) = (comptime!(trees.levels), rows.keys.of(row), row % trees.count);
    let (floor, greedy) = trees.filtered(tree);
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
            spot.descend::<P>(children.as_slice(), temperature, comptime!(trees.logits))
        } else {
            let word = level_word(key, draw, level, again);
            temperature.choose::<P>(children.as_slice(), word, comptime!(trees.logits))
        };
        if comptime!(again) {
            child = select(kept >= 0, ancestor(max(kept, 0) as usize, level) % FAN, child);
        }
        found = found && child < FAN;
        if comptime!(rows.nan.is_some()) {
            ln_chance += temperature.ln_chance::<P>(
                children.as_slice(),
                child % FAN,
                comptime!(trees.logits),
            );
        }
        node = node * FAN + child % FAN;
    }
    let (class, place) = (select(found, node as i32, NO_CLASS), row * rows.row_len + draw);
    output[place] = O::cast_from(class);
    #[comptime]
    if let ComptimeOption::Some(nan) = &rows.nan {
        output[place + rows.draws] = O::cast_from(select(found, ln_chance, *nan));
        if draw == 0 && rows.row_len > 2 * rows.draws {
            output[place + 2 * rows.draws] = O::cast_from(least_entry(floor, temperature));
        }
    }
    class
}

/// An item is one draw with replacement.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn pick<P: Real, I: Numeric, O: Numeric>(
    trees: &Trees<I>,
    rows: &DrawnRows,
    share: &Share,
    nodes: &[P],
    output: &mut [O],
    #[define(I, O)] _types: [ElemType; 2],
) {
    for item in share.start()..share.end() {
        let (row, draw) = (item / rows.draws, item % rows.draws);
        walk::<P, I, O>(trees, nodes, rows, output, row, draw, NO_CLASS.runtime(), false);
    }
}

/// An item is a turn of one row's draws, from number `first` on. Taken classes are marked at once, and leave
/// the sums only when a walk needs those.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn redraw_repeats<P: Real, I: Numeric, O: Numeric>(
    trees: &Trees<I>,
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
                class = walk::<P, I, O>(trees, &*nodes, rows, output, row, draw, kept, true);
            }
            let at = max(class, 0) as usize;
            let mark = ((class >= 0) as u32) << (at % FAN) as u32;
            let marks = trees.taken::<P>(&*nodes, row, at / FAN, draw) | mark;
            nodes[trees.place(row, 1usize, at / FAN) + 2] = P::cast_from(marks);
        }
    }
}

/// An item is the classes under one node of level 1. It splits the trials of each node above them again.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn count<P: Real, I: Numeric, O: Numeric>(
    trees: &Trees<I>,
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
                row % trees.count,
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
                comptime!(trees.logits),
            );
            valid = select(step == 0, split, valid);
            left = counts[entry % FAN];
        }
        for child in 0..min(trees.classes - first_class, FAN) {
            output[row * trees.classes + first_class + child] =
                O::cast_from(select(valid, counts[child], invalid));
        }
    }
}
