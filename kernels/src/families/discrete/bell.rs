//! Counts of a large variance: a normal value, skewed by Cornish and Fisher's first term, and rounded.
//!
//! What that leaves out changes a probability by about one part in the variance, which `f32` does not resolve.

use super::integer::to_native;
use crate::{
    families::{prelude::*, samplers::Normal},
    math::{Value, Wide, intrinsics::whole_part},
};
use std::marker::PhantomData;

/// The largest variance for rejection. Beyond it `f32` would place the edges between counts too coarsely, so a
/// [`Bell`] takes over.
pub const MAX_COUNT_VARIANCE: f64 = 1e7;

/// A value's distance from its mean. `skew` is the third cumulant over six times the variance.
#[cube]
#[inline(always)]
pub(super) fn bell_distance(words: Block, std: f32, skew: f32) -> f32 {
    let z = Normal::<f32>::standard().value(words, 0usize);
    fma::<f32>(fma::<f32>(z, z, -1.0f32), skew, z * std)
}

/// The distance picks a *cell* of counts, wide enough for `f32` to place its edges, and a word picks a count in
/// it. `V` is `u32` or `u64`. Four words a value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Bell<V: Value> {
    /// The first count of cell 0, which lies below every value.
    first: Wide,
    cell: u32,
    /// These three are in cells.
    mean: f32,
    std: f32,
    skew: f32,
    #[cube(comptime)]
    value: PhantomData<V>,
}

impl<V: Value> Bell<V> {
    /// For a `variance` from 10,000 to 2^63.
    pub fn new(mean: f64, variance: f64, third_cumulant: f64) -> Self {
        let std = variance.sqrt();
        let cell = ((std / MAX_COUNT_VARIANCE.sqrt()).ceil() as u32).next_power_of_two();
        let first = (mean - 7.0 * std).floor();
        let [mean, std, skew] = [mean - first + 0.5, std, third_cumulant / variance / 6.0]
            .map(|counts| (counts / f64::from(cell)) as f32);
        Self { first: (first as u64).into(), cell, mean, std, skew, value: PhantomData }
    }
}

impl<V: Value> SamplerArg for Bell<V> {
    fn arg(&self) -> BellLaunch<V> {
        BellLaunch::new(self.first.arg(), self.cell, self.mean, self.std, self.skew, PhantomData)
    }
}

#[cube]
impl<V: Value> Sampler for Bell<V> {
    type Value = V;
    const WORDS: usize = 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<V>,
        #[comptime] _lane: usize,
    ) -> Outcome<V> {
        let cells = whole_part(bell_distance(words, this.std, this.skew) + this.mean) as u32;
        let inside = Wide::new(words.c & (this.cell - 1), 0u32);
        let count = this.first.plus(Wide::product(cells, this.cell)).plus(inside);
        if comptime!(size_of::<V>() == 4) {
            Outcome::<V>::sure(convert::<u32, V>(count.low))
        } else {
            Outcome::<V>::sure(convert::<u64, V>(to_native(count)))
        }
    }
}
