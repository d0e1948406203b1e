//! Draws that each fall in their own equal share of a row's weight, for particle filters.
//!
//! On its way down a [tree](super::class_tree), a draw keeps its place in units of strata. All draws then agree on where
//! each child starts, so the classes rise, and rounding is spread over a whole subtree.

use super::class_tree::{FAN, Node, Temperature, UNROLL_FAN, level_word};
use crate::{
    engines::Block,
    math::{
        Real, constant,
        intrinsics::{floor, fma, from_bits, to_bits},
    },
};
use cubecl::prelude::*;

/// The most draws in a row, whose numbers are all `f32` values.
pub const MAX_STRATA: usize = 1 << 24;

/// Where the draws fall in their strata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strata {
    /// Each at a place of its own.
    Stratified,
    /// All at the same place.
    Systematic,
}

/// A draw lies `whole + fraction` into a node that is `span` long.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Spot {
    whole: f32,
    fraction: f32,
    span: f32,
}

/// By Newton's method, since devices do not divide alike.
#[cube]
#[inline(always)]
fn reciprocal(x: f32) -> f32 {
    let mut inverse = from_bits(0x7ef3_11c7u32 - min(to_bits(x), 0x7e00_0000u32));
    #[unroll]
    for _ in 0..4usize {
        inverse = fma::<f32>(inverse, fma::<f32>(-x, inverse, 1.0f32), inverse);
    }
    inverse
}

#[cube]
impl Spot {
    #[inline(always)]
    pub(super) fn new(key: Block, draw: usize, draws: usize, #[comptime] strata: Strata) -> Spot {
        let source = if comptime!(strata == Strata::Systematic) { 0usize.runtime() } else { draw };
        let odd = (level_word(key, source, 0usize, false) >> 8) | 1;
        Spot {
            whole: draw as f32,
            fraction: odd as f32 * constant::<f32>(0.5f64.powi(24)),
            span: draws as f32,
        }
    }

    /// The length of a unit of weight, among children that weigh `mass`.
    #[inline(always)]
    pub(super) fn scale(self, mass: f32) -> f32 {
        self.span * reciprocal(mass)
    }

    #[inline(always)]
    pub(super) fn has_reached(self, start: f32, scale: f32, greedy: bool) -> bool {
        (start == 0.0) | (!greedy & (fma::<f32>(start, scale, -self.whole) <= self.fraction))
    }

    /// The same spot, within the child that has the weights from `start` to `end`.
    #[inline(always)]
    pub(super) fn within(self, start: f32, end: f32, scale: f32) -> Spot {
        let passed = floor::<f32>(start * scale);
        Spot {
            whole: self.whole - passed,
            fraction: self.fraction - fma::<f32>(start, scale, -passed),
            span: (end - start) * scale,
        }
    }

    /// As [`Temperature::choose`]. The spot moves into the child.
    pub(super) fn descend<P: Real>(
        &mut self,
        children: &[P],
        temperature: Temperature,
        #[comptime] logits: bool,
    ) -> usize {
        let parent = temperature.parent::<P>(children, logits);
        let scale = self.scale(parent.mass);
        let mut chosen = FAN.runtime();
        let mut before = 0.0f32;
        let mut start = 0.0f32;
        let mut end = 0.0f32;
        #[unroll(UNROLL_FAN)]
        for child in 0..FAN {
            let weight =
                temperature.weight::<P>(Node::<P>::load(children, 2 * child), parent.peak, logits);
            let after = fma::<f32>(weight, 1.0f32, before);
            let taken = weight > 0.0
                && parent.mass > 0.0
                && self.has_reached(before, scale, temperature.greedy);
            chosen = select(taken, child, chosen);
            start = select(taken, before, start);
            end = select(taken, after, end);
            before = after;
        }
        let moved = self.within(start, end, scale);
        self.whole = moved.whole;
        self.fraction = moved.fraction;
        self.span = moved.span;
        chosen
    }
}
