//! The routine of an empty output whose events are costly to plan.

use crate::{
    launch::{Buffers, HostInput, Layout, Routine},
    math::Real,
    samplers::{Normal, Sampler},
};
use cubecl::prelude::Client;
use std::{fmt, mem::MaybeUninit};

/// Only an empty shard of a larger draw has events to count, so only it pays for their plan.
pub struct Deferred {
    words: Box<dyn Fn(u64) -> u128 + Send + Sync>,
    group_words: u64,
}

impl Deferred {
    /// `words` counts those of one or more events that are made of normals in `F`.
    pub fn new<F: Real>(words: impl Fn(u64) -> u128 + Send + Sync + 'static) -> Self {
        Self { words: Box::new(words), group_words: Normal::<F>::WORDS as u64 }
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Deferred")
    }
}

// SAFETY: it accepts only an empty output on the host, and is planned only for one on a device.
unsafe impl Routine for Deferred {
    fn words(&self, events: u64) -> u128 {
        if events == 0 { 0 } else { (self.words)(events) }
    }

    fn group_words(&self) -> u64 {
        self.group_words
    }

    fn run(&self, _layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        assert!(output.is_empty());
    }

    unsafe fn launch(&self, _client: &Client, _layout: &Layout, _buffers: Buffers) {}
}
