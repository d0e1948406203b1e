//! The rows' [trees](super::class_tree) on a device.

use super::{
    class_tree::{FAN, Heat, NO_CLASS, Node, UNROLL_FAN, level_word},
    counts::{Dealer, deal},
    filter::{is_dropped, least_entry},
    keys::Keys,
};
use crate::{
    launch::Share,
    math::{Real, Wide},
    samplers::derived,
};
use cubecl::{prelude::*, std::tensor::layout::linear::LinearView};

/// A node's peak and mass, and at level 1 a bit for each class under it that is taken.
pub(super) const NODE_SLOTS: usize = 3;

#[derive(CubeType, CubeLaunch)]
pub(super) struct Forest<I: Numeric> {
    entries: LinearView<'static, I>,
    temperatures: ComptimeOption<LinearView<'static, f32>>,
    temperature: f32,
    /// See [`filter`](super::filter).
    floors: ComptimeOption<Box<[u32]>>,
    classes: usize,
    trees: usize,
    /// In one row's tree, level after level from level 1 up.
    nodes: usize,
    #[cube(comptime)]
    logits: bool,
    /// Counting the classes as level 0.
    #[cube(comptime)]
    levels: usize,
}

#[cube]
impl<I: Numeric> Forest<I> {
    fn heat(&self, row: usize) -> Heat {
        #[comptime]
        match &self.temperatures {
            ComptimeOption::Some(temperatures) => Heat::new(temperatures.read_unchecked(row)),
            ComptimeOption::None => Heat::new(self.temperature),
        }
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
            ComptimeOption::Some(floors) => (floors[row], floors[self.trees + row] != 0),
            ComptimeOption::None => (0u32.runtime(), false.runtime()),
        }
    }

    fn width(&self, level: usize) -> usize {
        ((self.classes - 1) >> (level * comptime!(FAN.ilog2() as usize))) + 1
    }

    /// Where a node of level 1 or above starts in the tree.
    fn place(&self, row: usize, level: usize, node: usize) -> usize {
        let mut at = row * self.nodes + node;
        for below in 1..level {
            at += self.width(below);
        }
        at * NODE_SLOTS
    }

    /// Reads the entries at `level` under node `parent`, leaving out the classes in `taken`.
    fn read<P: Real>(
        &self,
        tree: &[P],
        row: usize,
        level: usize,
        parent: usize,
        taken: u32,
        children: &mut [P],
    ) {
        let last = self.width(level) - 1 - parent * FAN;
        if level == 0 {
            let heat = self.heat(row);
            #[unroll(UNROLL_FAN)]
            for child in 0..FAN {
                let entry = self
                    .entries
                    .read_unchecked(row * self.classes + parent * FAN + min(last, child));
                let leaf = Node::<P>::leaf(P::cast_from(entry), heat, comptime!(self.logits));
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
                store_or_empty::<P>(Node::<P>::load(tree, at), child <= last, children, child);
            }
        }
    }

    /// Recomputes a node of level 1 or above from its children.
    fn update<P: Real>(&self, tree: &mut [P], row: usize, level: usize, node: usize, taken: u32) {
        let mut children = Array::<P>::new(2 * FAN);
        self.read::<P>(&*tree, row, level - 1, node, taken, children.as_mut_slice());
        let parent = self.heat(row).parent::<P>(children.as_slice(), comptime!(self.logits));
        let at = self.place(row, level, node);
        parent.store(tree, at);
        tree[at + 2] = P::cast_from(taken);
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
    forest: &Forest<I>,
    share: &Share,
    tree: &mut [P],
    level: usize,
    #[define(I)] _entry: ElemType,
) {
    let width = forest.width(level);
    for item in share.start()..share.end() {
        forest.update::<P>(tree, item / width, level, item % width, 0u32);
    }
}

/// A cube builds one tree's levels from `first_level` up, which saves a launch for each.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn build_top<P: Real, I: Numeric>(
    forest: &Forest<I>,
    tree: &mut [P],
    first_level: usize,
    #[define(I)] _entry: ElemType,
) {
    for level in first_level..comptime!(forest.levels).runtime() {
        for node in range_stepped(UNIT_POS as usize, forest.width(level), CUBE_DIM as usize) {
            forest.update::<P>(tree, CUBE_POS, level, node, 0u32);
        }
        sync_storage();
    }
}

/// An item is one draw, or without replacement `turn` of one row's draws, from `first_draw` on. With
/// `no_score`, which is NaN, a row's classes are followed by the rest of a scored report.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn pick<P: Real, I: Numeric, Id: Int, O: Numeric>(
    forest: &Forest<I>,
    keys: &Keys,
    ids: &ComptimeOption<LinearView<'static, Id>>,
    share: &Share,
    draws: usize,
    row_len: usize,
    first_draw: usize,
    turn: usize,
    tree: &mut [P],
    output: &mut [O],
    no_score: ComptimeOption<f32>,
    #[comptime] keyed: bool,
    #[comptime] replace: bool,
    #[define(I, Id, O)] _types: [ElemType; 3],
) {
    let levels = comptime!(forest.levels);
    let per_item = if replace { 1usize.runtime() } else { turn };
    let per_row = if replace { draws } else { turn };
    let mut children = Array::<P>::new(2 * FAN);
    for index in share.start() * per_item..share.end() * per_item {
        let (row, draw) = (index / per_row, first_draw + index % per_row);
        let place = row * row_len + draw;
        #[comptime]
        let key = match ids {
            ComptimeOption::Some(ids) => {
                let id = Wide::from_signed::<Id>(ids.read_unchecked(row));
                derived(keys.of(row * comptime!(usize::from(keyed))), id.low, id.high)
            }
            ComptimeOption::None => keys.of(row),
        };
        let (floor, greedy) = forest.filtered(row % forest.trees);
        let heat = forest.heat(row).or_greedy(greedy);
        let row = row % forest.trees;
        let mut found = heat.valid;
        let mut node = 0usize;
        let mut taken = 0u32;
        let mut ln_chance = 0.0f32;
        for step in 0..levels {
            let level = levels - 1 - step;
            if comptime!(!replace).runtime() && level == 0 && draw > 0 {
                taken = u32::cast_from(tree[forest.place(row, 1usize, node) + 2]);
            }
            forest.read::<P>(&*tree, row, level, node, taken, children.as_mut_slice());
            let child = heat.choose::<P>(
                children.as_slice(),
                level_word(key, draw, level),
                comptime!(forest.logits),
            );
            found = found && child < FAN;
            if comptime!(no_score.is_some()) {
                ln_chance +=
                    heat.ln_chance::<P>(children.as_slice(), child % FAN, comptime!(forest.logits));
            }
            node = node * FAN + child % FAN;
        }
        output[place] = O::cast_from(select(found, node as i32, NO_CLASS));
        #[comptime]
        if let ComptimeOption::Some(no_score) = no_score {
            output[place + draws] = O::cast_from(select(found, ln_chance, no_score));
            if draw == 0 && row_len > 2 * draws {
                output[place + 2 * draws] = O::cast_from(least_entry(floor, heat));
            }
        }

        if comptime!(!replace) {
            taken |= (found as u32) << (node % FAN) as u32;
            for level in 1..comptime!(levels.max(2)) {
                node /= FAN;
                forest.update::<P>(tree, row, level, node, taken);
            }
        }
    }
}

/// An item is the classes under one node of level 1. It deals out the trials of each node above them again.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn count<P: Real, I: Numeric, O: Numeric>(
    forest: &Forest<I>,
    keys: &Keys,
    share: &Share,
    trials: f32,
    invalid: f32,
    tree: &[P],
    output: &mut [O],
    #[define(I, O)] _types: [ElemType; 2],
) {
    let (levels, width) = (comptime!(forest.levels).runtime(), forest.width(1usize));
    let mut children = Array::<P>::new(2 * FAN);
    let mut counts = Array::<f32>::new(FAN);
    for item in share.start()..share.end() {
        let (row, first_class) = (item / width, item % width * FAN);
        let mut left = trials;
        let mut valid = false;
        for step in 0..levels {
            let level = levels - 1 - step;
            let entry = first_class >> (level * comptime!(FAN.ilog2() as usize));
            forest.read::<P>(
                tree,
                row % forest.trees,
                level,
                entry / FAN,
                0u32,
                children.as_mut_slice(),
            );
            let dealer = Dealer { key: keys.of(row), level, first: entry - entry % FAN };
            let dealt = deal::<P>(
                forest.heat(row),
                children.as_slice(),
                dealer,
                left,
                counts.as_mut_slice(),
                comptime!(forest.logits),
            );
            valid = select(step == 0, dealt, valid);
            left = counts[entry % FAN];
        }
        for child in 0..min(forest.classes - first_class, FAN) {
            output[row * forest.classes + first_class + child] =
                O::cast_from(select(valid, counts[child], invalid));
        }
    }
}
