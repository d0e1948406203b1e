//! The routine of an output with no element, which needs no tables.

use super::normal_words;
use crate::{
    launch::{Buffers, HostInput, Layout, Routine},
    math::Real,
};
use cubecl::prelude::Client;
use std::{marker::PhantomData, mem::MaybeUninit};

/// An empty shard still counts the words of the other shards' events, which are made of normals in `F`.
#[derive(derive_more::Debug)]
#[debug("Empty")]
pub struct Empty<F>(Box<dyn Fn() -> usize + Send + Sync>, PhantomData<F>);

impl<F> Empty<F> {
    /// `normals` counts those of one event. It may be costly, since only such a shard calls it.
    pub fn new(normals: impl Fn() -> usize + Send + Sync + 'static) -> Self {
        Self(Box::new(normals), PhantomData)
    }
}

// SAFETY: it accepts only an empty output on the host, and is planned only for one on a device.
unsafe impl<F: Real> Routine for Empty<F> {
    fn words(&self, events: u64) -> u128 {
        if events == 0 { 0 } else { normal_words::<F>(events, self.0()) }
    }

    fn group_words(&self) -> u64 {
        normal_words::<F>(1, 2) as u64
    }

    fn run(&self, _layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        assert!(output.is_empty());
    }

    unsafe fn launch(&self, _client: &Client, _layout: &Layout, _buffers: Buffers) {}
}
