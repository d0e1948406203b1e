//! The arithmetic of a tree of class weights.
//!
//! A node sums [`FAN`] children in a fixed order, so every device builds the same tree, and no sum is
//! long enough to lose a small weight. A draw walks down from the root.

use crate::{
    engines::Block,
    intrinsics::{fma, to_bits},
    math::{bounded, constant, decay, is_within},
    samplers::derived,
};
use cubecl::prelude::*;

pub(super) const FAN: usize = 16;
/// The class where a row has none to give.
pub(super) const NO_CLASS: i32 = -1;
/// The peak of an empty node.
const LOWEST: f32 = f32::MIN;

/// The weight `mass * e^(peak / temperature)`. A negative mass marks an invalid entry below it.
#[derive(CubeType, CubeTypeMut, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub(super) struct Node {
    pub peak: f32,
    pub mass: f32,
}

#[cube]
impl Node {
    #[inline(always)]
    pub(super) fn empty() -> Node {
        Node { peak: LOWEST, mass: 0.0 }
    }

    /// Infinite logits are told by their bits, and kept out of the arithmetic.
    #[inline(always)]
    pub(super) fn leaf(entry: f32, #[comptime] logits: bool) -> Node {
        if logits {
            let bits = to_bits(entry);
            let finite = (bits & 0x7fff_ffff) < 0x7f80_0000;
            let odd_mass =
                select(bits == 0xff80_0000, 0.0f32, select(bits == 0x7f80_0000, 1.0f32, -1.0f32));
            Node {
                peak: select(finite, entry, select(bits == 0x7f80_0000, f32::MAX, LOWEST)),
                mass: select(finite, 1.0f32, odd_mass),
            }
        } else {
            Node { peak: 0.0, mass: select(is_within::<f32>(entry, 0.0, 1e28), entry, -1.0f32) }
        }
    }

    #[inline(always)]
    pub(super) fn store(self, children: &mut [f32], child: usize) {
        children[2 * child] = self.peak;
        children[2 * child + 1] = self.mass;
    }
}

/// A temperature, ready for use.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Heat {
    inverse: f32,
    greedy: bool,
    pub valid: bool,
}

#[cube]
impl Heat {
    #[inline(always)]
    pub(super) fn new(temperature: f32) -> Heat {
        let greedy = temperature < 1e-30;
        Heat {
            inverse: 1.0f32 / select(greedy, 1.0f32, temperature),
            greedy,
            valid: is_within::<f32>(temperature, 0.0, 1e30),
        }
    }

    /// Child `child`'s weight, in units of `e^(peak / temperature)`.
    #[inline(always)]
    fn weight(self, children: &[f32], child: usize, peak: f32) -> f32 {
        // Halving first keeps the difference finite.
        let drop = fma::<f32>(children[2 * child], 0.5f32, peak * -0.5f32);
        let factor =
            select(self.greedy, 0.0f32, decay::<f32>(drop * (self.inverse + self.inverse)));
        children[2 * child + 1] * select(drop == 0.0, 1.0f32, factor)
    }

    /// The parent of `children`, which holds [`FAN`] peaks and masses in turn.
    #[inline(always)]
    pub(super) fn parent(self, children: &[f32]) -> Node {
        let mut peak = LOWEST.runtime();
        let mut least_mass = 0.0f32;
        #[unroll]
        for child in 0..FAN {
            peak = select(children[2 * child] > peak, children[2 * child], peak);
            least_mass =
                select(children[2 * child + 1] < least_mass, children[2 * child + 1], least_mass);
        }
        let mut mass = 0.0f32;
        #[unroll]
        for child in 0..FAN {
            mass = fma::<f32>(self.weight(children, child, peak), 1.0f32, mass);
        }
        Node { peak, mass: select(least_mass < 0.0, least_mass, mass) }
    }

    /// The child that `word` picks by weight, or the first heaviest if greedy. It is never one
    /// without weight, and is [`FAN`] if there is no other or an entry is invalid.
    #[inline(always)]
    pub(super) fn choose(self, children: &[f32], word: u32) -> usize {
        let parent = self.parent(children);
        // At 0 or 1 the first or the last child would be picked, however light.
        let level = bounded::<f32>(
            word as f32 * constant::<f32>(0.5f64.powi(32)),
            constant::<f32>(0.5f64.powi(33)),
            constant::<f32>(1.0 - 0.5f64.powi(24)),
        );
        let target = select(self.greedy, 0.0f32, level * parent.mass);
        let mut chosen = FAN.runtime();
        let mut before = 0.0f32;
        #[unroll]
        for child in 0..FAN {
            let weight = self.weight(children, child, parent.peak);
            chosen = select(weight > 0.0 && before <= target && parent.mass > 0.0, child, chosen);
            before = fma::<f32>(weight, 1.0f32, before);
        }
        chosen
    }
}

/// The word that a row's draw number `draw` uses among the children at `level`.
#[cube]
#[inline(always)]
pub(super) fn level_word(key: Block, draw: usize, level: usize) -> u32 {
    derived(key, draw as u32, level as u32).a
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_word_picks_a_child_far_lighter_than_one_word_in_all() {
        for heavy in [1.0, 1.5, 1.999_999_9] {
            let mut children = [0.0; 2 * FAN];
            for (child, weight) in [1e-30, heavy, 1e-30].into_iter().enumerate() {
                Node::leaf(weight, false).store(&mut children, child);
            }
            for word in [0, u32::MAX - 128, u32::MAX] {
                assert_eq!(Heat::new(1.0).choose(&children, word), 1, "{heavy} {word}");
            }
        }
    }
}
