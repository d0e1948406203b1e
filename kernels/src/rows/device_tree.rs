//! The rows' [trees](super::class_tree) on a device.

use super::{
    class_tree::{FAN, Heat, NO_CLASS, Node, level_word},
    keys::Keys,
};
use crate::{launch::Share, samplers::derived};
use cubecl::{prelude::*, std::tensor::layout::linear::LinearView};

/// A node's peak and mass, and at level 1 a bit for each class under it that is taken.
pub(super) const NODE_WORDS: usize = 3;

#[derive(CubeType, CubeLaunch)]
pub(super) struct Forest<I: Numeric> {
    entries: LinearView<'static, I>,
    temperatures: ComptimeOption<LinearView<'static, f32>>,
    temperature: f32,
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

    fn width(&self, level: usize) -> usize {
        ((self.classes - 1) >> (level * comptime!(FAN.ilog2() as usize))) + 1
    }

    /// Where a node of level 1 or above starts in the tree.
    fn place(&self, row: usize, level: usize, node: usize) -> usize {
        let mut at = row * self.nodes + node;
        for below in 1..level {
            at += self.width(below);
        }
        at * NODE_WORDS
    }

    /// Reads the entries at `level` under node `parent`, leaving out the classes in `taken`.
    fn read(
        &self,
        tree: &[u32],
        row: usize,
        level: usize,
        parent: usize,
        taken: u32,
        children: &mut [f32],
    ) {
        let last = self.width(level) - 1 - parent * FAN;
        if level == 0 {
            #[unroll]
            for child in 0..FAN {
                let entry = self
                    .entries
                    .read_unchecked(row * self.classes + parent * FAN + min(last, child));
                let leaf = Node::leaf(f32::cast_from(entry), comptime!(self.logits));
                store_or_empty(
                    leaf,
                    child <= last && (taken >> child as u32) & 1 == 0,
                    children,
                    child,
                );
            }
        } else {
            let first = self.place(row, level, parent * FAN);
            #[unroll]
            for child in 0..FAN {
                let at = first + min(last, child) * NODE_WORDS;
                let node =
                    Node { peak: f32::reinterpret(tree[at]), mass: f32::reinterpret(tree[at + 1]) };
                store_or_empty(node, child <= last, children, child);
            }
        }
    }

    /// Recomputes a node of level 1 or above from its children.
    fn update(&self, tree: &mut [u32], row: usize, level: usize, node: usize, taken: u32) {
        let mut children = Array::<f32>::new(2 * FAN);
        self.read(&*tree, row, level - 1, node, taken, children.as_mut_slice());
        let parent = self.heat(row).parent(children.as_slice());
        let at = self.place(row, level, node);
        tree[at] = u32::reinterpret(parent.peak);
        tree[at + 1] = u32::reinterpret(parent.mass);
        tree[at + 2] = taken;
    }
}

#[cube]
fn store_or_empty(node: Node, present: bool, children: &mut [f32], child: usize) {
    let empty = Node::empty();
    Node {
        peak: select(present, node.peak, empty.peak),
        mass: select(present, node.mass, empty.mass),
    }
    .store(children, child);
}

/// An item is one node of `level`.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn build<I: Numeric>(
    forest: &Forest<I>,
    share: &Share,
    tree: &mut [u32],
    level: usize,
    #[define(I)] _entry: ElemType,
) {
    let width = forest.width(level);
    for item in share.start()..share.end() {
        forest.update(tree, item / width, level, item % width, 0u32);
    }
}

/// A cube builds one tree's levels from `first_level` up, which saves a launch for each.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn build_top<I: Numeric>(
    forest: &Forest<I>,
    tree: &mut [u32],
    first_level: usize,
    #[define(I)] _entry: ElemType,
) {
    for level in first_level..comptime!(forest.levels).runtime() {
        for node in range_stepped(UNIT_POS as usize, forest.width(level), CUBE_DIM as usize) {
            forest.update(tree, CUBE_POS, level, node, 0u32);
        }
        sync_storage();
    }
}

/// An item is one draw, or without replacement all of one row's draws, in turn.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn pick<I: Numeric, Id: Int, O: Numeric>(
    forest: &Forest<I>,
    keys: &Keys,
    ids: &ComptimeOption<LinearView<'static, Id>>,
    share: &Share,
    draws: usize,
    tree: &mut [u32],
    output: &mut [O],
    #[comptime] replace: bool,
    #[define(I, Id, O)] _types: [ElemType; 3],
) {
    let levels = comptime!(forest.levels);
    let per_item = if replace { 1usize.runtime() } else { draws };
    let mut children = Array::<f32>::new(2 * FAN);
    for index in share.start() * per_item..share.end() * per_item {
        let (row, draw) = (index / draws, index % draws);
        #[comptime]
        let key = match ids {
            ComptimeOption::Some(ids) => {
                let id = ids.read_unchecked(row);
                derived(
                    keys.of(0usize),
                    u32::cast_from(id),
                    u32::cast_from((id >> Id::new(16)) >> Id::new(16)),
                )
            }
            ComptimeOption::None => keys.of(row),
        };
        let heat = forest.heat(row);
        let row = row % forest.trees;
        let mut found = heat.valid;
        let mut node = 0usize;
        let mut taken = 0u32;
        for step in 0..levels {
            let level = levels - 1 - step;
            if comptime!(!replace).runtime() && level == 0 && draw > 0 {
                taken = tree[forest.place(row, 1usize, node) + 2];
            }
            forest.read(&*tree, row, level, node, taken, children.as_mut_slice());
            let child = heat.choose(children.as_slice(), level_word(key, draw, level));
            found = found && child < FAN;
            node = node * FAN + child % FAN;
        }
        output[index] = O::cast_from(select(found, node as i32, NO_CLASS));

        if comptime!(!replace) {
            taken |= (found as u32) << (node % FAN) as u32;
            for level in 1..comptime!(levels.max(2)) {
                node /= FAN;
                forest.update(tree, row, level, node, taken);
            }
        }
    }
}
