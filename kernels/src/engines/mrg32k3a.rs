//! MRG32k3a (L'Ecuyer, 1999), seeded and scaled to words as cuRAND does.

use super::{
    Block,
    jump_table::{JumpTable, jump_word},
    state::STATE_WORDS,
};
use crate::math::{
    Wide,
    intrinsics::{leading_zeros, wrapping_add},
};
use cubecl::prelude::*;
use std::array::from_fn;

const MODULI: [u32; 2] = [4_294_967_087, 4_294_944_443];
/// Each component's `(a, b)` in `a * newer - b * oldest`.
const COEFFICIENTS: [(u32, u32); 2] = [(1_403_580, 810_728), (527_612, 1_370_589)];
/// Streams are 2^76 words apart.
const STREAM_ENTRY: u32 = 74;
/// `(1.000000048662 - 1) * 2^52`: the factor that stretches a value to a word.
const STRETCH: u32 = 219_154_165;

/// An entry is the two components' 3 x 3 matrices.
static JUMPS: JumpTable = JumpTable::new(|| {
    let step = |component: usize| {
        let (a, b) = COEFFICIENTS[component];
        let newer = if component == 0 { [a, 0] } else { [0, a] };
        [0, 1, 0, 0, 0, 1, MODULI[component] - b, newer[0], newer[1]]
    };
    let square = |matrices: &[[u32; 9]; 2]| {
        Some(from_fn(|component| {
            let (m, modulus) = (matrices[component].map(u128::from), u128::from(MODULI[component]));
            from_fn(|at| {
                ((0..3).map(|k| m[at / 3 * 3 + k] * m[3 * k + at % 3]).sum::<u128>() % modulus)
                    as u32
            })
        }))
    };
    let powers = std::iter::successors(Some([step(0), step(1)]), square);
    powers.skip(2).take(STREAM_ENTRY as usize + 64).map(|matrices| matrices.concat()).collect()
});

/// `x` modulo a component's modulus, for `x < 2^54`. The modulus is just under 2^32, so the high word
/// folds into the low one.
#[cube]
#[inline(always)]
fn reduce(x: Wide, #[comptime] component: usize) -> u32 {
    let gap = comptime!(MODULI[component].wrapping_neg());
    let folded = if comptime!(component == 0) { x } else { fold(x, component) };
    let sum = wrapping_add(folded.low, folded.high * gap);
    // Whether it wrapped or merely reached the modulus, adding the gap subtracts the modulus.
    select(sum < folded.low || sum >= comptime!(MODULI[component]), wrapping_add(sum, gap), sum)
}

/// A congruent number below 2^48.
#[cube]
#[inline(always)]
fn fold(x: Wide, #[comptime] component: usize) -> Wide {
    Wide::new(x.low, 0u32).plus_product(x.high, comptime!(MODULI[component].wrapping_neg()))
}

#[derive(CubeType, CubeTypeMut, CubeLaunch, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub struct Component {
    oldest: u32,
    middle: u32,
    newest: u32,
}

#[cube]
impl Component {
    fn load(states: &[u32], at: usize) -> Component {
        Component { oldest: states[at], middle: states[at + 1], newest: states[at + 2] }
    }

    #[inline(always)]
    fn step(&mut self, #[comptime] component: usize) -> u32 {
        let newer = if comptime!(component == 0) { self.middle } else { self.newest };
        let negated = comptime!(MODULI[component]) - self.oldest;
        let sum = Wide::product(newer, comptime!(COEFFICIENTS[component].0))
            .plus_product(negated, comptime!(COEFFICIENTS[component].1));
        let next = reduce(sum, component);
        self.oldest = self.middle;
        self.middle = self.newest;
        self.newest = next;
        next
    }

    /// Jumps `2^entry` blocks.
    fn jumped(self, entry: u32, #[comptime] component: usize) -> Component {
        Component {
            oldest: self.times_row(entry, component, 0usize),
            middle: self.times_row(entry, component, 1usize),
            newest: self.times_row(entry, component, 2usize),
        }
    }

    fn times_row(&self, entry: u32, #[comptime] component: usize, #[comptime] row: usize) -> u32 {
        let at = comptime!(9 * component + 3 * row);
        let sum = fold(Wide::product(self.oldest, jump_word(&JUMPS, entry, at)), component)
            .plus(fold(Wide::product(self.middle, jump_word(&JUMPS, entry, at + 1)), component))
            .plus(fold(Wide::product(self.newest, jump_word(&JUMPS, entry, at + 2)), component));
        reduce(sum, component)
    }
}

/// The difference of two third-order recurrences.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Mrg32k3a {
    first: Component,
    second: Component,
}

impl Mrg32k3a {
    fn seeded(seed: u64) -> [[u32; 3]; 2] {
        let (x1, x2) = if seed == 0 {
            (1, 1)
        } else {
            (seed as u32 ^ 0x5555_5555, (seed >> 32) as u32 ^ 0xaaaa_aaaa)
        };
        let scaled =
            |modulus: u32| move |x: u32| (12_345 * u64::from(x) % u64::from(modulus)) as u32;
        [[x1, x2, x1].map(scaled(MODULI[0])), [x2, x1, x2].map(scaled(MODULI[1]))]
    }

    pub(super) fn accepts(seed: u64) -> bool {
        !Self::seeded(seed).contains(&[0; 3])
    }

    pub(super) fn new(seed: u64, stream: u64) -> Self {
        let [mut first, mut second] =
            Self::seeded(seed).map(|[oldest, middle, newest]| Component { oldest, middle, newest });
        for bit in (0..64).filter(|bit| stream >> bit & 1 == 1) {
            (first, second) =
                (first.jumped(STREAM_ENTRY + bit, 0), second.jumped(STREAM_ENTRY + bit, 1));
        }
        Self { first, second }
    }

    pub(super) fn state(&self) -> [u32; STATE_WORDS] {
        bytemuck::cast(
            [self.first, self.second].map(|part| [part.oldest, part.middle, part.newest]),
        )
    }

    pub(super) fn arg(self) -> Mrg32k3aLaunch {
        let arg =
            |Component { oldest, middle, newest }| ComponentLaunch::new(oldest, middle, newest);
        Mrg32k3aLaunch::new(arg(self.first), arg(self.second))
    }
}

#[cube]
impl Mrg32k3a {
    pub(super) fn load(states: &[u32], at: usize) -> Mrg32k3a {
        Mrg32k3a { first: Component::load(states, at), second: Component::load(states, at + 3) }
    }

    pub(super) fn fork(&self) -> Mrg32k3a {
        Mrg32k3a { first: self.first, second: self.second }
    }

    pub(super) fn skipped(&self, blocks: Wide) -> Mrg32k3a {
        let mut first = self.first;
        let mut second = self.second;
        let mut left = blocks;
        let mut entry = 0u32;
        while (left.low | left.high) != 0 {
            if (left.low & 1) != 0 {
                first = first.jumped(entry, 0usize);
                second = second.jumped(entry, 1usize);
            }
            left = left.shifted_right(1u32);
            entry += 1;
        }
        Mrg32k3a { first, second }
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self) -> Block {
        Block::new(self.next_word(), self.next_word(), self.next_word(), self.next_word())
    }

    #[inline(always)]
    fn next_word(&mut self) -> u32 {
        let first = self.first.step(0usize);
        let second = self.second.step(1usize);
        stretched(wrapping_add(
            wrapping_add(first, !second),
            select(first > second, 1u32, comptime!(MODULI[0] + 1)),
        ))
    }
}

/// `trunc(z * 1.000000048662)` as `f64` rounds it, without `f64`. The largest `z` saturates.
#[cube]
#[inline(always)]
fn stretched(z: u32) -> u32 {
    // Half of the product's last place. It carries into the word only next to one of the excess's 209
    // steps, and there `z` has the product's exponent.
    let half_place = 0x4000_0000u32 >> leading_zeros(z);
    let excess = Wide::new(half_place, 0u32).plus_product(z, STRETCH).high >> 20;
    select(z == comptime!(MODULI[0]), u32::MAX, wrapping_add(z, excess))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretching_equals_the_f64_product_around_every_step() {
        let steps = (0..=209u64)
            .map(|step| ((step << 52) / u64::from(STRETCH)).min(MODULI[0].into()) as u32);
        for z in
            steps.flat_map(|z| z.saturating_sub(40).max(1)..=z.saturating_add(40).min(MODULI[0]))
        {
            assert_eq!(stretched(z), (f64::from(z) * 1.000_000_048_662) as u32, "{z}");
        }
    }
}
