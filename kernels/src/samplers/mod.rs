//! Samplers: from words to values.
//!
//! Constructors here trust their arguments; `burn-rng` validates them.

mod bernoulli;
mod bits;
mod integer;
mod normal;
mod uniform;
mod value;

pub use bernoulli::*;
pub use bits::*;
pub use integer::*;
pub use normal::*;
pub use uniform::*;
pub use value::Value;

use crate::engines::Block;
use cubecl::prelude::*;
use std::fmt::Debug;

/// A distribution as a pure function of a fixed number of words.
///
/// A *group* of [`WORDS`](Self::WORDS) words makes [`VALUES`](Self::VALUES) values.
#[cube]
pub trait Sampler: SamplerArg {
    /// The type that values are computed in.
    type Value: Value;

    /// Words in a group: 1, 2 or 4.
    const WORDS: usize;
    /// Values from a group: 1 or 2.
    const VALUES: usize;

    /// Value `lane` of the group that the leading words of `words` form. Work that the lanes
    /// share is done once, by the compiler's elimination of common subexpressions.
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<Self::Value>,
        #[comptime] lane: usize,
    ) -> Self::Value;
}

/// Passes a sampler's parameters to a kernel, where they are run-time values.
pub trait SamplerArg: LaunchArg + Copy + Debug + Send + Sync {
    /// This sampler as a kernel argument.
    fn arg(&self) -> Self::RuntimeArg;
}

/// An element's entries in the tensors that a sampler reads, or zero for a tensor not given.
#[derive(CubeType, Clone, Copy, Debug, Default)]
pub struct Inputs<V: Value> {
    pub first: V,
    pub second: V,
}
