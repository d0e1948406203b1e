//! Sobol points, in the order of the Gray code. All of a draw's points share one key, which scrambles them.
//!
//! A coordinate has 64 binary digits. They are held in two words, each reversed, so that a product carries
//! from a digit to the finer ones.

mod coordinate;
mod device;
mod directions;
mod host;
mod quantile;

pub use coordinate::Coordinates;
pub use directions::MAX_DIMENSIONS;

use crate::{
    engines::BLOCK_WORDS,
    launch::{Axis, Buffers, HostInput, Layout, Part, Routine},
    math::Real,
};
use cubecl::prelude::Client;
use directions::Directions;
use std::{marker::PhantomData, mem::MaybeUninit, ops::Range, sync::Arc};

/// A routine whose events are points, stored as `F`.
#[derive(Debug)]
pub struct Sobol<F> {
    directions: Arc<Directions>,
    start: u64,
    /// Digits that every coarse word has flipped.
    shift: u32,
    coordinates: Coordinates,
    precision: PhantomData<F>,
}

impl<F: Real> Sobol<F> {
    /// Event 0 is point number `start`, which is at most 2^63.
    pub fn new(dimensions: Range<usize>, start: u64, coordinates: Coordinates) -> Self {
        let directions = Directions::of(dimensions);
        Self { directions, start, shift: 0, coordinates, precision: PhantomData }
    }

    /// Moves the first `2^bits` unscrambled points from the corners of as many cells to their centres. From 32 bits
    /// on, normals are taken there anyway.
    pub fn centred(self, bits: u32) -> Self {
        Self { shift: 1u32.checked_shl(bits).unwrap_or(0), ..self }
    }

    /// The part's points, by their numbers in the sequence.
    fn points(&self, layout: &Layout) -> Part {
        Part { first: layout.part.first + self.start, ..layout.part.clone() }
    }
}

/// A layout with an event for each run of this one, which is the first of that run's stream.
fn key_layout(layout: &Layout) -> Layout {
    let axes = layout.part.axes.iter().map(|&axis| Axis { stride: 0, ..axis }).collect();
    Layout { part: Part { axes, ..Part::whole(1) }, ..layout.clone() }
}

// SAFETY: the host's tasks and a launch's tiles each cover every run's points.
unsafe impl<F: Real> Routine for Sobol<F> {
    fn words(&self, _points: u64) -> u128 {
        BLOCK_WORDS as u128
    }

    fn scratch_bytes(&self, _points: u64) -> u64 {
        self.directions.bytes()
    }

    fn run(&self, layout: &Layout, _inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::run(self, layout, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        device::launch(self, client, layout, &buffers);
    }
}
