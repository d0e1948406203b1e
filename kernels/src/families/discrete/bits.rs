//! The engine's own words.

use crate::families::prelude::*;

/// One word a value, unchanged.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Bits {}

scalar_fields!(Bits, BitsLaunch: );

#[cube]
impl Sampler for Bits {
    type Value = u32;
    const WORDS: usize = 1;
    const VALUES: usize = 1;
    const LIGHT: bool = true;

    #[inline(always)]
    fn sample(
        _this: &Self,
        words: Block,
        _inputs: Inputs<u32>,
        #[comptime] _lane: usize,
    ) -> Outcome<u32> {
        Outcome::<u32>::sure(words.a)
    }
}
