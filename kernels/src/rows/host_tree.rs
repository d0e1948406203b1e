//! One row's [tree](super::class_tree) in host memory.

use super::{
    Categorical,
    class_tree::{FAN, Heat, NO_CLASS, Node, level_word},
    counts::{Dealer, deal},
    filter::{is_dropped, least_entry},
};
use crate::{
    engines::Block,
    launch::{HostInput, load},
    math::{Real, constant, intrinsics::convert, vectorised},
};
use std::array::from_fn;

/// Level 1 nodes built from one load of entries.
const BUILT_TOGETHER: usize = 32;

#[derive(Clone)]
pub(super) struct HostTree<'a, P: Real> {
    routine: &'a Categorical<P>,
    entries: &'a HostInput<'a>,
    first_entry: usize,
    heat: Heat,
    /// See [`filter`](super::filter). It is 0 without one.
    floor: u32,
    /// From level 1 up.
    levels: Vec<Vec<Node<P>>>,
    /// For each level 1 node, a bit for each class that is taken.
    taken: Vec<u16>,
}

impl<'a, P: Real> HostTree<'a, P> {
    pub(super) fn new(
        routine: &'a Categorical<P>,
        entries: &'a HostInput<'a>,
        row: usize,
        heat: Heat,
        floor: u32,
    ) -> Self {
        let taken = vec![0; routine.classes.div_ceil(FAN)];
        let mut tree = Self {
            routine,
            entries,
            first_entry: row * routine.classes,
            heat,
            floor,
            levels: Vec::new(),
            taken,
        };
        for (level, &width) in routine.widths().iter().enumerate().skip(1) {
            let mut nodes = vec![Node::empty(); width];
            for (group, nodes) in nodes.chunks_mut(BUILT_TOGETHER).enumerate() {
                vectorised(
                    #[inline(always)]
                    || match routine.logits {
                        // Two copies, so that neither's loops branch.
                        true => tree.build(level, group * BUILT_TOGETHER, nodes, true),
                        false => tree.build(level, group * BUILT_TOGETHER, nodes, false),
                    },
                );
            }
            tree.levels.push(nodes);
        }
        tree
    }

    pub(super) fn least_entry(&self) -> f32 {
        least_entry(self.floor, self.heat)
    }

    /// The entries from class `first` on. Those under the floor become ones without weight.
    #[inline(always)]
    fn load(&self, first: usize, entries: &mut [P], logits: bool) {
        load(self.entries, self.first_entry + first, entries);
        if self.floor != 0 {
            let weightless = constant(if logits { f64::NEG_INFINITY } else { 0.0 });
            for entry in entries {
                *entry = if is_dropped(convert(*entry), self.floor, logits) {
                    weightless
                } else {
                    *entry
                };
            }
        }
    }

    /// [`Heat::parent`] for the `nodes` of `level` from number `first` on, as one loop over all their
    /// children for each of its steps.
    #[inline(always)]
    fn build(&self, level: usize, first: usize, nodes: &mut [Node<P>], logits: bool) {
        let mut peaks = [[Node::<P>::empty().peak; FAN]; BUILT_TOGETHER];
        let mut masses = [[0f32; FAN]; BUILT_TOGETHER];
        let (flat_peaks, flat_masses) = (peaks.as_flattened_mut(), masses.as_flattened_mut());
        if level == 1 {
            let len = flat_peaks.len().min(self.routine.classes - first * FAN);
            self.load(first * FAN, &mut flat_peaks[..len], logits);
            for (entry, leaf_mass) in flat_peaks[..len].iter_mut().zip(flat_masses) {
                let leaf = Node::leaf(*entry, self.heat, logits);
                (*entry, *leaf_mass) = (leaf.peak, leaf.mass);
            }
        } else {
            let children = &self.levels[level - 2][first * FAN..];
            for ((peak, mass), child) in flat_peaks.iter_mut().zip(flat_masses).zip(children) {
                (*peak, *mass) = (child.peak, child.mass);
            }
        }

        let (count, mut tops) = (nodes.len(), peaks);
        for ((node, top), masses) in nodes.iter_mut().zip(&mut tops).zip(&masses) {
            // Or the compiler would put a node in each lane, and gather their children one by one.
            let top = std::hint::black_box(top);
            let peak = by_halves(*top, |a, b| if b > a { b } else { a });
            let invalid = masses.iter().fold(false, |invalid, &mass| invalid | (mass < 0.0));
            (*node, *top) = (Node { peak, mass: if invalid { -1.0 } else { 0.0 } }, [peak; FAN]);
        }
        let children = masses[..count].as_flattened_mut().iter_mut().zip(peaks.as_flattened());
        for ((mass, &peak), &top) in children.zip(tops.as_flattened()) {
            *mass = self.heat.weight(Node { peak, mass: *mass }, top, logits);
        }
        for (node, weights) in nodes.iter_mut().zip(&masses).filter(|(node, _)| node.mass == 0.0) {
            node.mass = weights.iter().fold(0.0, |sum, weight| sum + weight);
        }
    }

    /// The entries at `level` under node `parent`.
    #[inline(always)]
    fn children(&self, level: usize, parent: usize) -> [P; 2 * FAN] {
        let mut children = [constant(0.0); 2 * FAN];
        let first = parent * FAN;
        if level == 0 {
            let (mut entries, count) =
                ([constant(0.0); FAN], FAN.min(self.routine.classes - first));
            self.load(first, &mut entries[..count], self.routine.logits);
            for child in 0..FAN {
                let open = child < count && self.taken[parent] >> child & 1 == 0;
                let node = if open {
                    Node::leaf(entries[child], self.heat, self.routine.logits)
                } else {
                    Node::empty()
                };
                node.store(&mut children, 2 * child);
            }
        } else {
            for child in 0..FAN {
                let node = self.levels[level - 1].get(first + child);
                node.copied().unwrap_or(Node::empty()).store(&mut children, 2 * child);
            }
        }
        children
    }

    /// The class of the row's draw number `draw`, with the logarithm of its chance if that is reported.
    fn descend(&self, key: Block, draw: usize) -> (i32, f32) {
        vectorised(
            #[inline(always)]
            || {
                let (mut node, mut ln_chance) = (0, 0.0);
                for level in (0..=self.levels.len()).rev() {
                    let (children, word) =
                        (self.children(level, node), level_word(key, draw, level));
                    let child = self.heat.choose(&children, word, self.routine.logits);
                    if child == FAN || !self.heat.valid {
                        return (NO_CLASS, f32::NAN);
                    }
                    if self.routine.report.is_scored() {
                        ln_chance += self.heat.ln_chance(&children, child, self.routine.logits);
                    }
                    node = node * FAN + child;
                }
                (node as i32, ln_chance)
            },
        )
    }

    /// The row's draws with replacement.
    pub(super) fn pick(&self, key: Block) -> impl Iterator<Item = (i32, f32)> {
        (0..self.routine.draws).map(move |draw| self.descend(key, draw))
    }

    /// Sets `drawn` to the row's draws without replacement, and removes them from the tree.
    pub(super) fn take(&mut self, key: Block, drawn: &mut Vec<(i32, f32)>) {
        drawn.clear();
        for draw in 0..self.routine.draws {
            drawn.push(self.descend(key, draw));
            if let Ok(class) = usize::try_from(drawn[draw].0) {
                vectorised(
                    #[inline(always)]
                    || self.remove(class),
                );
            }
        }
    }

    /// How many of `trials` each class gets, or `None` for an invalid row.
    pub(super) fn count(&self, key: Block, trials: f32) -> Option<Vec<f32>> {
        let mut counts = vec![trials];
        for (level, width) in self.routine.widths().into_iter().enumerate().rev() {
            let mut below = vec![[0.0; FAN]; counts.len()];
            let is_root = level == self.levels.len();
            for (node, &trials) in
                counts.iter().enumerate().filter(|(_, trials)| is_root || **trials > 0.0)
            {
                let (children, dealer) =
                    (self.children(level, node), Dealer { key, level, first: node * FAN });
                vectorised(
                    #[inline(always)]
                    || {
                        deal(
                            self.heat,
                            &children,
                            dealer,
                            trials,
                            &mut below[node],
                            self.routine.logits,
                        )
                    },
                )
                .then_some(())?;
            }
            counts = below.into_flattened();
            counts.truncate(width);
        }
        Some(counts)
    }

    #[inline(always)]
    fn remove(&mut self, class: usize) {
        self.taken[class / FAN] |= 1 << (class % FAN);
        let mut node = class;
        for level in 0..self.levels.len() {
            node /= FAN;
            self.levels[level][node] =
                self.heat.parent(&self.children(level, node), self.routine.logits);
        }
    }

    /// Makes this copy of `whole` equal to it again, given all the classes that were taken from it.
    pub(super) fn restore(&mut self, whole: &Self, drawn: &[(i32, f32)]) {
        for mut node in drawn.iter().filter_map(|&(class, _)| usize::try_from(class).ok()) {
            self.taken[node / FAN] = 0;
            for (own, whole) in self.levels.iter_mut().zip(&whole.levels) {
                node /= FAN;
                own[node] = whole[node];
            }
        }
    }
}

/// Reduces in an order that vectorises.
#[inline(always)]
fn by_halves<P: Copy>(values: [P; FAN], join: impl Fn(P, P) -> P) -> P {
    let half: [P; 8] = from_fn(|at| join(values[at], values[at + 8]));
    let quarter: [P; 4] = from_fn(|at| join(half[at], half[at + 4]));
    join(join(quarter[0], quarter[2]), join(quarter[1], quarter[3]))
}
