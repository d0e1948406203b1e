//! The hash that derives one key from another.
//!
//! Its state is a seed and a stream. Absorbing a word replaces it by the Philox block under that
//! seed and stream whose number holds the word and a domain tag. Tags put the block number above
//! 2^62, which no offset reaches, so a derived key is never part of any key's data.

use super::{Block, philox4x32};
use crate::math::Wide;
use cubecl::prelude::*;

/// What is absorbed.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Domain {
    Offset = 0xc000_0000,
    Child = 0xc000_0001,
    Integer = 0xc000_0002,
    Negative = 0xc000_0003,
    Text = 0xc000_0004,
    TextLength = 0xc000_0005,
    RefusedSeed = 0xc000_0006,
}

/// `state` is a seed and then a stream, low words first. `domain` is a [`Domain`].
#[cube]
#[inline(always)]
pub fn absorb(state: Block, domain: u32, value: Wide) -> Block {
    absorb_word(absorb_word(state, domain, value.low), domain, value.high)
}

#[cube]
#[inline(always)]
fn absorb_word(state: Block, domain: u32, word: u32) -> Block {
    philox4x32(Block::new(word, domain, state.c, state.d), Wide::new(state.a, state.b))
}
