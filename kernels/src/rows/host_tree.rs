//! One row's [tree](super::class_tree) in host memory.

use super::{
    class_tree::{FAN, NO_CLASS, Node, Temperature, ancestor, level_word, widths},
    counts::{NodeWords, split_trials},
    entries::Entries,
    filter::{self, is_dropped, least_entry},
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
    pub entries: &'a Entries,
    input: &'a HostInput<'a>,
    first_entry: usize,
    log_probs: bool,
    pub temperature: Temperature,
    /// See [`filter`](super::filter). It is 0 without one.
    floor: u32,
    /// From level 1 up.
    levels: Vec<Vec<Node<P>>>,
    /// For each level 1 node, a bit for each class that is taken.
    taken: Vec<u16>,
}

impl<'a, P: Real> HostTree<'a, P> {
    pub(super) fn new(
        entries: &'a Entries,
        inputs: &'a [HostInput<'a>],
        row: usize,
        log_probs: bool,
    ) -> Self {
        let (floor, greedy) = filter::floor(entries, inputs, row);
        let mut tree = Self {
            entries,
            input: &inputs[0],
            first_entry: row * entries.classes,
            log_probs,
            temperature: Temperature::new(entries.temperature.of_row(inputs, row))
                .or_greedy(greedy),
            floor,
            levels: Vec::new(),
            taken: vec![0; entries.classes.div_ceil(FAN)],
        };
        for (level, width) in widths(entries.classes).into_iter().enumerate().skip(1) {
            let mut nodes = vec![Node::empty(); width];
            for (group, nodes) in nodes.chunks_mut(BUILT_TOGETHER).enumerate() {
                vectorised(
                    #[inline(always)]
                    || match entries.logits {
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
        least_entry(self.floor, self.temperature)
    }

    /// The entries from class `first` on. Those under the floor become ones without weight.
    #[inline(always)]
    fn load(&self, first: usize, entries: &mut [P], logits: bool) {
        load(self.input, self.first_entry + first, entries);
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

    /// [`Temperature::parent`] for the `nodes` of `level` from number `first` on, as one loop over all their
    /// children for each of its steps.
    #[inline(always)]
    fn build(&self, level: usize, first: usize, nodes: &mut [Node<P>], logits: bool) {
        let mut peaks = [[Node::<P>::empty().peak; FAN]; BUILT_TOGETHER];
        let mut masses = [[0f32; FAN]; BUILT_TOGETHER];
        let (flat_peaks, flat_masses) = (peaks.as_flattened_mut(), masses.as_flattened_mut());
        if level == 1 {
            let len = flat_peaks.len().min(self.entries.classes - first * FAN);
            self.load(first * FAN, &mut flat_peaks[..len], logits);
            for (entry, leaf_mass) in flat_peaks[..len].iter_mut().zip(flat_masses) {
                let leaf = Node::leaf(*entry, self.temperature, logits);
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
            *mass = self.temperature.weight(Node { peak, mass: *mass }, top, logits);
        }
        for (node, weights) in nodes.iter_mut().zip(&masses).filter(|(node, _)| node.mass == 0.0) {
            node.mass = weights.iter().fold(0.0, |sum, weight| sum + weight);
        }
    }

    /// The entries at `level` under node `parent`.
    #[inline(always)]
    pub(super) fn children(&self, level: usize, parent: usize) -> [P; 2 * FAN] {
        let mut children = [constant(0.0); 2 * FAN];
        let first = parent * FAN;
        if level == 0 {
            let (mut entries, count) =
                ([constant(0.0); FAN], FAN.min(self.entries.classes - first));
            self.load(first, &mut entries[..count], self.entries.logits);
            for child in 0..FAN {
                let open = child < count && self.taken[parent] >> child & 1 == 0;
                let node = if open {
                    Node::leaf(entries[child], self.temperature, self.entries.logits)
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

    /// The class that `choose` walks down to, from each level's children, with the logarithm of its chance if
    /// that is wanted.
    #[inline(always)]
    fn walk(&self, choose: impl Fn(&[P], usize) -> usize) -> (i32, f32) {
        let (mut node, mut ln_chance) = (0, 0.0);
        for level in (0..=self.levels.len()).rev() {
            let children = self.children(level, node);
            let child = choose(&children, level);
            if child == FAN || !self.temperature.valid {
                return (NO_CLASS, f32::NAN);
            }
            if self.log_probs {
                ln_chance += self.temperature.ln_chance(&children, child, self.entries.logits);
            }
            node = node * FAN + child;
        }
        (node as i32, ln_chance)
    }

    fn draw(&self, key: Block, draw: usize, again: bool) -> (i32, f32) {
        vectorised(
            #[inline(always)]
            || {
                self.walk(
                    #[inline(always)]
                    |children, level| {
                        let word = level_word(key, draw, level, again);
                        self.temperature.choose(children, word, self.entries.logits)
                    },
                )
            },
        )
    }

    /// The row's draws with replacement.
    pub(super) fn pick(&self, key: Block, draws: usize) -> impl Iterator<Item = (i32, f32)> {
        (0..draws).map(move |draw| self.draw(key, draw, false))
    }

    /// Makes `drawn` distinct. Taken classes are marked at once, and leave the sums only when a walk needs those.
    pub(super) fn redraw_repeats(&mut self, key: Block, drawn: &mut [(i32, f32)]) {
        let mut removed = 0;
        for draw in 0..drawn.len() {
            let is_new = |&class: &usize| self.taken[class / FAN] >> (class % FAN) & 1 == 0;
            let kept = usize::try_from(drawn[draw].0).ok().filter(is_new);
            if kept.is_none() || self.log_probs {
                vectorised(
                    #[inline(always)]
                    || {
                        for class in classes_of(&drawn[removed..draw]) {
                            self.update_above(class);
                        }
                        drawn[draw] = match kept {
                            Some(class) => self.walk(|_, level| ancestor(class, level) % FAN),
                            None => self.draw(key, draw, true),
                        };
                    },
                );
                removed = draw;
            }
            if let Ok(class) = usize::try_from(drawn[draw].0) {
                self.taken[class / FAN] |= 1 << (class % FAN);
            }
        }
    }

    /// How many of `trials` each class gets, or `None` for an invalid row.
    pub(super) fn count(&self, key: Block, trials: f32) -> Option<Vec<f32>> {
        let mut counts = vec![trials];
        for (level, width) in widths(self.entries.classes).into_iter().enumerate().rev() {
            let mut below = vec![[0.0; FAN]; counts.len()];
            let is_root = level == self.levels.len();
            for (node, &trials) in
                counts.iter().enumerate().filter(|(_, trials)| is_root || **trials > 0.0)
            {
                let (children, node_words) =
                    (self.children(level, node), NodeWords { key, level, first: node * FAN });
                vectorised(
                    #[inline(always)]
                    || {
                        split_trials(
                            self.temperature,
                            &children,
                            node_words,
                            trials,
                            &mut below[node],
                            self.entries.logits,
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
    fn update_above(&mut self, mut node: usize) {
        for level in 0..self.levels.len() {
            node /= FAN;
            self.levels[level][node] =
                self.temperature.parent(&self.children(level, node), self.entries.logits);
        }
    }

    /// Makes this copy of `whole` equal to it again, given all the classes that were taken from it.
    pub(super) fn restore(&mut self, whole: &Self, drawn: &[(i32, f32)]) {
        for mut node in classes_of(drawn) {
            self.taken[node / FAN] = 0;
            for (own, whole) in self.levels.iter_mut().zip(&whole.levels) {
                node /= FAN;
                own[node] = whole[node];
            }
        }
    }
}

fn classes_of(drawn: &[(i32, f32)]) -> impl Iterator<Item = usize> {
    drawn.iter().filter_map(|&(class, _)| usize::try_from(class).ok())
}

/// Reduces in an order that vectorises.
#[inline(always)]
fn by_halves<P: Copy>(values: [P; FAN], join: impl Fn(P, P) -> P) -> P {
    let half: [P; 8] = from_fn(|at| join(values[at], values[at + 8]));
    let quarter: [P; 4] = from_fn(|at| join(half[at], half[at + 4]));
    join(join(quarter[0], quarter[2]), join(quarter[1], quarter[3]))
}
