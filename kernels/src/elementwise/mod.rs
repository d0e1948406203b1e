//! The routine of every [`Sampler`](crate::samplers::Sampler): each element is an event.

mod alignment;
mod batch;
mod choose;
mod device;
mod expression;
mod formula;
mod host;
mod inline;
pub(crate) mod inputs;
mod relay;
mod sampling;
mod segments;
mod shifted;
mod tabulated;
mod teams;
mod tiles;

pub(crate) use {
    alignment::Alignment,
    batch::Batch,
    device::{launch, launch_normals},
    host::Tiles,
    sampling::sample_one,
};
pub use {
    expression::Evaluation,
    formula::{Applied, MAX_PARAMETERS, Output},
    inline::{Inline, InlineDraw, InlineDrawLaunch},
    tabulated::Tabulated,
};

use crate::{
    engines::Position,
    launch::{Buffers, HostInput, InlineSampler, Layout, Routine},
    samplers::SamplerArg,
};
use cubecl::prelude::Client;
use std::mem::MaybeUninit;

// SAFETY: the host's tasks and a launch's segments each cover the layout's events exactly once.
unsafe impl<S: SamplerArg> Routine for S {
    fn words(&self, events: u64) -> u128 {
        (u128::from(events) * S::WORDS as u128).div_ceil(S::VALUES as u128)
    }

    fn group_words(&self) -> u64 {
        if S::VALUES > 1 { S::WORDS as u64 } else { 1 }
    }

    fn inline(&self, position: Position) -> Option<InlineSampler> {
        if const { S::FUSES } { Some(inline::erased(self.clone(), position)) } else { None }
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::fill(self, layout, inputs, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { launch::<S>(&|| self.arg(), client, layout, buffers, 0) };
    }
}
