//! The arithmetic of a tree of class weights.
//!
//! A node sums [`FAN`] children in a fixed order, so every device builds the same tree, and no sum is
//! long enough to lose a small weight. A draw walks down from the root.

use crate::{
    engines::Block,
    math::{
        Real, bounded, constant, decay, greatest,
        intrinsics::{convert, fma, from_bits, to_bits},
        is_within, ln,
    },
    samplers::derived,
};
use cubecl::prelude::*;

pub(super) const FAN: usize = 16;
/// A browser may take minutes to compile a walk whose loops over children are unrolled.
pub(super) const UNROLL_FAN: bool = !cfg!(target_family = "wasm");
/// The class where a row has none to give.
pub(super) const NO_CLASS: i32 = -1;

/// Entries in a row at each level, from the classes up to the root's children.
pub(super) fn widths(classes: usize) -> Vec<usize> {
    let above = |&width: &usize| (width > FAN).then(|| width.div_ceil(FAN));
    std::iter::successors(Some(classes), above).collect()
}

/// On a device, the floats of the nodes under one parent. An odd number keeps neighbouring units in different banks.
pub(super) const BLOCK_FLOATS: usize = 2 * FAN + 1;

/// Where a node starts on a device, from the start of its level.
#[cube]
pub(super) fn node_place(node: usize) -> usize {
    2 * node + node / FAN
}

/// The weight `mass * e^(peak / temperature)` for logits, and `mass * 2^peak` for weights. A negative
/// mass marks an invalid entry below it. `P` is the precision of the entries.
#[derive(CubeType, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub(super) struct Node<P: Real> {
    pub peak: P,
    pub mass: f32,
}

#[cube]
impl<P: Real> Node<P> {
    #[inline(always)]
    pub(super) fn empty() -> Node<P> {
        Node::<P> { peak: constant::<P>(comptime!(-greatest::<P>())), mass: 0.0 }
    }

    #[inline(always)]
    pub(super) fn leaf(entry: P, temperature: Temperature, #[comptime] logits: bool) -> Node<P> {
        if comptime!(logits) {
            Node::<P>::of_logit(entry, temperature)
        } else {
            Node::<P>::of_weight(entry)
        }
    }

    /// Infinite logits are told by their bits, and kept out of the arithmetic.
    #[inline(always)]
    fn of_logit(logit: P, temperature: Temperature) -> Node<P> {
        let narrow = convert::<P, f32>(logit);
        let bits = to_bits(narrow);
        let mut finite = (bits & 0x7fff_ffff) < 0x7f80_0000;
        let mut peak = logit;
        if comptime!(size_of::<P>() == 8) {
            // An f64 logit draws as its f32 does, unless that would move its weight by 4e-6.
            let rounded = convert::<f32, P>(narrow);
            let error = convert::<P, f32>(logit - rounded) * temperature.inverse;
            let harmless =
                finite && !temperature.greedy && error * error <= constant::<f32>(0.5f64.powi(36));
            peak = select(harmless, rounded, logit);
            finite = is_within::<P>(logit, f64::MIN, f64::MAX);
        }
        let most = constant::<P>(comptime!(greatest::<P>()));
        let odd_mass =
            select(bits == 0xff80_0000, 0.0f32, select(bits == 0x7f80_0000, 1.0f32, -1.0f32));
        Node::<P> {
            peak: select(finite, peak, select(bits == 0x7f80_0000, most, -most)),
            mass: select(finite, 1.0f32, odd_mass),
        }
    }

    /// The weight's f32 digits and its exponent, apart. Scaling by a power of two is exact, so sums round
    /// as those of the weights would, but can neither overflow nor underflow.
    #[inline(always)]
    fn of_weight(weight: P) -> Node<P> {
        let mut scaled = weight;
        let mut shift = 0i32;
        #[unroll]
        for step in 0..comptime!(size_of::<P>() - 4) {
            let bits = comptime!(512i32 >> step);
            let (up, down) = (constant::<P>(2f64.powi(bits)), constant::<P>(0.5f64.powi(bits)));
            let size = select(scaled < constant::<P>(0.0), -scaled, scaled);
            shift += select(size >= up, bits, select(size < down, comptime!(-bits), 0i32));
            scaled *= select(size >= up, down, select(size < down, up, constant::<P>(1.0)));
        }
        let bits = to_bits(convert::<P, f32>(scaled));
        let exponent = ((bits >> 23) & 0xff) as i32;
        let digits = ((bits & 0x7f_ffff) | select(exponent == 0, 0u32, 0x80_0000u32)) as i32;
        let peak = convert::<i32, P>(select(exponent == 0, 1i32, exponent) + shift);
        Node::<P> {
            peak: select(digits == 0, Node::<P>::empty().peak, peak),
            mass: select(bits < 0x7f80_0000 || bits == 0x8000_0000, digits as f32, -1.0f32),
        }
    }

    #[inline(always)]
    pub(super) fn load(nodes: &[P], at: usize) -> Node<P> {
        Node::<P> { peak: nodes[at], mass: convert::<P, f32>(nodes[at + 1]) }
    }

    #[inline(always)]
    pub(super) fn store(self, nodes: &mut [P], at: usize) {
        nodes[at] = self.peak;
        nodes[at + 1] = convert::<f32, P>(self.mass);
    }
}

/// A temperature, ready for use.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Temperature {
    pub inverse: f32,
    pub greedy: bool,
    pub valid: bool,
}

#[cube]
impl Temperature {
    #[inline(always)]
    pub(super) fn new(temperature: f32) -> Temperature {
        let greedy = temperature < 1e-30;
        Temperature {
            inverse: 1.0f32 / select(greedy, 1.0f32, temperature),
            greedy,
            valid: is_within::<f32>(temperature, 0.0, 1e30),
        }
    }

    /// At temperature 0 if `greedy`.
    #[inline(always)]
    pub(super) fn or_greedy(self, greedy: bool) -> Temperature {
        Temperature { inverse: self.inverse, greedy: self.greedy || greedy, valid: self.valid }
    }

    /// `node`'s weight, in units of the weight that `peak` stands for.
    #[inline(always)]
    pub(super) fn weight<P: Real>(self, node: Node<P>, peak: P, #[comptime] logits: bool) -> f32 {
        // Halving first keeps the difference finite.
        let drop = fma::<P>(node.peak, constant::<P>(0.5), peak * constant::<P>(-0.5));
        let zero = constant::<P>(0.0);
        let factor = if comptime!(logits) {
            let mut held = drop;
            if comptime!(size_of::<P>() == 8) {
                held = bounded::<P>(drop, constant::<P>(f32::MIN as f64), zero);
            }
            let decayed = decay::<f32>(convert::<P, f32>(held) * (self.inverse + self.inverse));
            select(drop == zero, 1.0f32, select(self.greedy, 0.0f32, decayed))
        } else {
            // An exponent field of 0 makes the factor 0.
            let held = bounded::<P>(drop, constant::<P>(-63.5), zero);
            from_bits(((convert::<P, i32>(held + held) + 127) as u32) << 23)
        };
        node.mass * factor
    }

    /// The parent of `children`, which holds [`FAN`] peaks and masses in turn.
    #[inline(always)]
    pub(super) fn parent<P: Real>(self, children: &[P], #[comptime] logits: bool) -> Node<P> {
        let mut peak = Node::<P>::empty().peak;
        let mut least_mass = 0.0f32;
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            let node = Node::<P>::load(children, 2 * child);
            peak = select(node.peak > peak, node.peak, peak);
            least_mass = select(node.mass < least_mass, node.mass, least_mass);
        }
        let mut mass = 0.0f32;
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            let weight = self.weight::<P>(Node::<P>::load(children, 2 * child), peak, logits);
            mass = fma::<f32>(weight, 1.0f32, mass);
        }
        Node::<P> { peak, mass: select(least_mass < 0.0, least_mass, mass) }
    }

    /// The point that `word` picks among weights that sum to `mass`.
    #[inline(always)]
    pub(super) fn target(self, word: u32, mass: f32) -> f32 {
        // At 0 or 1 the first or the last child would be picked, however light.
        let level = bounded::<f32>(
            word as f32 * constant::<f32>(0.5f64.powi(32)),
            constant::<f32>(0.5f64.powi(33)),
            constant::<f32>(1.0 - 0.5f64.powi(24)),
        );
        select(self.greedy, 0.0f32, level * mass)
    }

    /// The child that `word` picks by weight, or the first heaviest if greedy. It is never one
    /// without weight, and is [`FAN`] if there is no other or an entry is invalid.
    #[inline(always)]
    pub(super) fn choose<P: Real>(
        self,
        children: &[P],
        word: u32,
        #[comptime] logits: bool,
    ) -> usize {
        let parent = self.parent::<P>(children, logits);
        let target = self.target(word, parent.mass);
        let mut chosen = FAN.runtime();
        let mut before = 0.0f32;
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            let weight =
                self.weight::<P>(Node::<P>::load(children, 2 * child), parent.peak, logits);
            chosen = select(weight > 0.0 && before <= target && parent.mass > 0.0, child, chosen);
            before = fma::<f32>(weight, 1.0f32, before);
        }
        chosen
    }

    /// [`choose`](Self::choose), given the children's weights and their sum.
    #[inline(always)]
    pub(super) fn choose_among(self, weights: &[f32], mass: f32, word: u32) -> usize {
        let target = self.target(word, mass);
        let mut chosen = FAN.runtime();
        let mut before = 0.0f32;
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            chosen = select(weights[child] > 0.0 && before <= target && mass > 0.0, child, chosen);
            before = fma::<f32>(weights[child], 1.0f32, before);
        }
        chosen
    }

    /// The logarithm of the chance with which [`choose`](Self::choose) picks `child`, which it has.
    #[inline(always)]
    pub(super) fn ln_chance<P: Real>(
        self,
        children: &[P],
        child: usize,
        #[comptime] logits: bool,
    ) -> f32 {
        let parent = self.parent::<P>(children, logits);
        let weight = self.weight::<P>(Node::<P>::load(children, 2 * child), parent.peak, logits);
        self.ln_share(weight, parent.mass)
    }

    #[inline(always)]
    pub(super) fn ln_share(self, weight: f32, mass: f32) -> f32 {
        let chance = bounded::<f32>(weight / mass, 2e-38f32, 1.0f32);
        select(self.greedy, 0.0f32, ln::<f32>(chance))
    }
}

/// The word that a row's draw number `draw` uses among the children at `level`, first or `again`.
#[cube]
#[inline(always)]
pub(super) fn level_word(key: Block, draw: usize, level: usize, #[comptime] again: bool) -> u32 {
    let words = derived(key, draw as u32, level as u32);
    if comptime!(again) { words.b } else { words.a }
}

/// The entry of `level` that `class` lies under.
#[cube]
#[inline(always)]
pub(super) fn ancestor(class: usize, level: usize) -> usize {
    class >> (level * comptime!(FAN.ilog2() as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_word_picks_a_child_far_lighter_than_one_word_in_all() {
        for heavy in [1.0, 1.5, 1.999_999_9] {
            let mut children = [0f32; 2 * FAN];
            for (child, weight) in [1e-30, heavy, 1e-30].into_iter().enumerate() {
                Node::leaf(weight, Temperature::new(1.0), false).store(&mut children, 2 * child);
            }
            for word in [0, u32::MAX - 128, u32::MAX] {
                assert_eq!(
                    Temperature::new(1.0).choose(&children, word, false),
                    1,
                    "{heavy} {word}"
                );
            }
        }
    }
}
