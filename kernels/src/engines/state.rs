//! A reader as plain words, so that a tensor can hold one for each row.

use super::{Mrg32k3a, Pcg32, Philox, Words, Xorwow, words::WordsExpand};
use crate::math::Wide;
use cubecl::prelude::*;

/// The words that hold any engine's state.
pub const STATE_WORDS: usize = 6;

#[cube]
#[inline(always)]
pub(super) fn wide_at(states: &[u32], at: usize) -> Wide {
    Wide::new(states[at], states[at + 1])
}

impl Words {
    pub(crate) fn state(&self) -> [u32; STATE_WORDS] {
        match self {
            Self::Philox(engine) => engine.state(),
            Self::Pcg32(engine) => engine.state(),
            Self::Xorwow(engine) => engine.state(),
            Self::Mrg32k3a(engine) => engine.state(),
        }
    }

    /// On the host, a reader of this engine in state number `number`.
    pub(crate) fn resumed(&self, states: &[u32], number: usize) -> Self {
        let at = number * STATE_WORDS;
        match self {
            Self::Philox(engine) => Self::Philox(Philox::load(engine, states, at)),
            Self::Pcg32(_) => Self::Pcg32(Pcg32::load(states, at)),
            Self::Xorwow(_) => Self::Xorwow(Xorwow::load(states, at)),
            Self::Mrg32k3a(_) => Self::Mrg32k3a(Mrg32k3a::load(states, at)),
        }
    }
}

#[cube]
impl Words {
    /// In a kernel, a reader of this engine in state number `number`.
    pub(crate) fn resume(&self, states: &[u32], number: usize) -> Words {
        let at = number * STATE_WORDS;
        match self {
            Words::Philox(engine) => Words::new_Philox(Philox::load(engine, states, at)),
            Words::Pcg32(_engine) => Words::new_Pcg32(Pcg32::load(states, at)),
            Words::Xorwow(_engine) => Words::new_Xorwow(Xorwow::load(states, at)),
            Words::Mrg32k3a(_engine) => Words::new_Mrg32k3a(Mrg32k3a::load(states, at)),
        }
    }
}
