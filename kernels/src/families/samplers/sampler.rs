//! What the element-wise kernels run.

use super::Outcome;
use crate::{
    engines::{BLOCK_WORDS, Block},
    math::{Value, intrinsics::convert},
};
use cubecl::prelude::*;
use std::fmt::Debug;

/// A pure function of a fixed number of words. Every [`Formula`](crate::formula::Formula) is one. Write one by hand
/// only for a method that needs a table, integer arithmetic or more than four numbers.
///
/// A *group* of [`WORDS`](Self::WORDS) words makes [`VALUES`](Self::VALUES) values.
#[cube]
pub trait Sampler: LaunchArg + Clone + Debug + Send + Sync {
    /// The type that values are computed in.
    type Value: Value;

    /// Words in a group: 1, 2 or 4.
    const WORDS: usize;
    /// Values from a group: 1 or 2.
    const VALUES: usize;
    /// The most tensors that it reads, up to [`MAX_INPUTS`].
    const INPUTS: usize = 0;
    /// Whether [`sample`](Self::sample) may reject its words. Such a sampler makes one value a group
    /// and accepts at least 40% of the time. `draw` does the retrying.
    const REJECTS: bool = false;
    /// How many vectors a GPU unit samples together if it rejects. Each has its own copy of the retry
    /// loop, so more than one slows all but the smallest samplers.
    const RETRY_LOOPS: usize = 1;
    /// Whether it does so little for each byte that a GPU's memory sets its speed.
    const LIGHT: bool = false;
    /// Whether it may run in the registers of Burn's fused kernels. It must not reject.
    const FUSES: bool = false;
    /// Whether a sampler that rejects runs a loop for these inputs. The host samples those apart, so that
    /// the others fill vectors. It must be the very test that guards the loop, for the compiler to drop it.
    const LOOPS: fn(Inputs<Self::Value>) -> bool = |_| false;

    /// Value `lane` of the group that the leading words of `words` form. Work that the lanes
    /// share is done once, by the compiler's elimination of common subexpressions.
    fn sample(
        this: &Self,
        words: Block,
        inputs: Inputs<Self::Value>,
        #[comptime] lane: usize,
    ) -> Outcome<Self::Value>;
}

/// Passes a sampler's parameters to a kernel, where they are run-time values.
pub trait SamplerArg: Sampler {
    /// This sampler as a kernel argument.
    fn arg(&self) -> Self::RuntimeArg;
}

/// The fields of [`Inputs`].
pub const MAX_INPUTS: usize = 4;

/// An element's entries in the tensors that a sampler reads, or zero for a tensor not given.
#[derive(CubeType, CubeTypeMut, Clone, Copy, Debug, Default)]
#[expand(derive(Clone, Copy))]
pub struct Inputs<V: Value> {
    pub first: V,
    pub second: V,
    pub third: V,
    pub fourth: V,
}

#[cube]
impl<V: Value> Inputs<V> {
    /// For a sampler that reads no tensor.
    #[inline(always)]
    pub fn none() -> Inputs<V> {
        let zero = convert::<u32, V>(0u32);
        Inputs::<V> { first: zero, second: zero, third: zero, fourth: zero }
    }

    /// A kernel cannot copy a struct out of a reference.
    pub(crate) fn copy(&self) -> Inputs<V> {
        Inputs::<V> {
            first: self.first,
            second: self.second,
            third: self.third,
            fourth: self.fourth,
        }
    }
}

/// The elements that one block makes.
pub const fn block_values<S: Sampler>() -> usize {
    BLOCK_WORDS * S::VALUES / S::WORDS
}
