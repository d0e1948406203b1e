//! A position that lives on the device.

use super::{Buffers, HostInput, Layout, Routine, whole_buffer};
use crate::math::Wide;
use cubecl::prelude::*;
use std::mem::MaybeUninit;

/// Changes the draw's cursor in place, and outputs its two words as they were.
#[derive(Clone, Copy, Debug)]
pub struct CursorUpdate {
    pub blocks: u64,
    /// Whether `blocks` is added to the cursor, or replaces it.
    pub relative: bool,
}

// SAFETY: the kernel writes both words of the output, and checks its bounds.
unsafe impl Routine for CursorUpdate {
    fn words(&self, _events: u64) -> u128 {
        0
    }

    fn run(&self, _layout: &Layout, _inputs: &[HostInput<'_>], _output: &mut [MaybeUninit<u8>]) {
        unreachable!("only CubeCL devices have cursors");
    }

    unsafe fn launch(&self, client: &Client, _layout: &Layout, buffers: Buffers) {
        let cursor = buffers.cursor.expect("an update has a cursor");
        let [cursor, before] =
            [&cursor, &buffers.output].map(|words| whole_buffer(words, size_of::<u32>()));
        let (count, dim) = (CubeCount::Static(1, 1, 1), CubeDim::new_1d(1));
        update::launch(
            client,
            count,
            dim,
            cursor,
            before,
            Wide::from(self.blocks).arg(),
            self.relative.into(),
        );
    }
}

#[cube(launch)]
fn update(cursor: &mut [u32], before: &mut [u32], blocks: Wide, relative: u32) {
    before[0] = cursor[0];
    before[1] = cursor[1];
    let after = blocks.plus(Wide::new(before[0] * relative, before[1] * relative));
    cursor[0] = after.low;
    cursor[1] = after.high;
}
