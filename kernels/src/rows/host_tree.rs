//! One row's [tree](super::class_tree) in host memory.

use super::{
    Categorical,
    class_tree::{FAN, Heat, Node},
};
use crate::{
    draw::HostInput,
    host::{load, vectorised},
};

/// Level 1 nodes built from one load of entries.
const BUILT_TOGETHER: usize = 32;

#[derive(Clone)]
pub(super) struct HostTree<'a> {
    law: &'a Categorical,
    entries: &'a HostInput<'a>,
    first_entry: usize,
    heat: Heat,
    /// From level 1 up.
    levels: Vec<Vec<Node>>,
    /// For each level 1 node, a bit for each class that is taken.
    taken: Vec<u16>,
}

impl<'a> HostTree<'a> {
    pub(super) fn new(
        law: &'a Categorical,
        entries: &'a HostInput<'a>,
        row: usize,
        heat: Heat,
    ) -> Self {
        let taken = vec![0; law.classes.div_ceil(FAN)];
        let mut tree =
            Self { law, entries, first_entry: row * law.classes, heat, levels: Vec::new(), taken };
        for (level, &width) in law.widths().iter().enumerate().skip(1) {
            let mut nodes = vec![Node::empty(); width];
            for (group, nodes) in nodes.chunks_mut(BUILT_TOGETHER).enumerate() {
                let mut families = [[0.0; 2 * FAN]; BUILT_TOGETHER];
                for (number, family) in families[..nodes.len()].iter_mut().enumerate() {
                    *family = tree.children(level - 1, group * BUILT_TOGETHER + number);
                }
                vectorised(
                    #[inline(always)]
                    || {
                        for (node, family) in nodes.iter_mut().zip(&families) {
                            *node = heat.parent(family);
                        }
                    },
                );
            }
            tree.levels.push(nodes);
        }
        tree
    }

    /// The entries at `level` under node `parent`.
    #[inline(always)]
    fn children(&self, level: usize, parent: usize) -> [f32; 2 * FAN] {
        let mut children = [0.0; 2 * FAN];
        let first = parent * FAN;
        if level == 0 {
            let (mut entries, count) = ([0.0; FAN], FAN.min(self.law.classes - first));
            load(self.entries, self.first_entry + first, &mut entries[..count]);
            for child in 0..FAN {
                let open = child < count && self.taken[parent] >> child & 1 == 0;
                let node =
                    if open { Node::leaf(entries[child], self.law.logits) } else { Node::empty() };
                node.store(&mut children, child);
            }
        } else {
            for child in 0..FAN {
                let node = self.levels[level - 1].get(first + child);
                node.copied().unwrap_or(Node::empty()).store(&mut children, child);
            }
        }
        children
    }

    #[inline(always)]
    pub(super) fn descend(&self, word: impl Fn(usize) -> u32) -> Option<usize> {
        let mut node = 0;
        for level in (0..=self.levels.len()).rev() {
            let child = self.heat.choose(&self.children(level, node), word(level));
            if child == FAN || !self.heat.valid {
                return None;
            }
            node = node * FAN + child;
        }
        Some(node)
    }

    pub(super) fn remove(&mut self, class: usize) {
        self.taken[class / FAN] |= 1 << (class % FAN);
        let mut node = class;
        for level in 0..self.levels.len() {
            node /= FAN;
            self.levels[level][node] = self.heat.parent(&self.children(level, node));
        }
    }
}
