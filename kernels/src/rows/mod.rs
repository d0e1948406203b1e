//! Draws whose events are rows with coupled values: permutations, Dirichlet vectors and classes.
//!
//! A row takes four words from the stream as its key, and derives all that it needs from them.

mod categorical;
mod class_tree;
mod device_tree;
mod dirichlet;
mod host_tree;
mod permutation;

pub use categorical::Categorical;
pub use dirichlet::Dirichlet;
pub use permutation::Permutation;

use crate::{
    draw::{Axis, Buffers, Draw, Part, Routine, Storage},
    engines::{BLOCK_WORDS, Block},
    samplers::Bits,
};
use cubecl::{prelude::*, server::Handle};
use std::mem::MaybeUninit;

const fn key_words(rows: u64) -> u128 {
    rows as u128 * BLOCK_WORDS as u128
}

/// The draw of the rows' keys, as raw words.
fn key_draw(draw: &Draw) -> Draw {
    let scale = BLOCK_WORDS as u64;
    let axes =
        draw.part.axes.iter().map(|axis| Axis { stride: axis.stride * scale, ..*axis }).collect();
    let part =
        Part { first: draw.part.first * scale, run_len: draw.part.run_len * BLOCK_WORDS, axes };
    Draw { part, storage: Storage::U32, ..draw.clone() }
}

fn host_keys(draw: &Draw) -> Vec<Block> {
    let mut words = vec![[0u32; BLOCK_WORDS]; draw.part.events()];
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
    // SAFETY: `MaybeUninit<u8>` has `u8`'s layout, and `Routine::run` writes only real bytes.
    Bits {}.run(&key_draw(draw), &[], unsafe { &mut *(&raw mut *bytes as *mut [MaybeUninit<u8>]) });
    words.into_iter().map(|[a, b, c, d]| Block::new(a, b, c, d)).collect()
}

fn device_keys(client: &Client, draw: &Draw, buffers: &Buffers) -> Handle {
    let keys = client.empty(draw.part.events() * size_of::<Block>());
    let buffers = Buffers {
        inputs: Vec::new(),
        input_storages: Vec::new(),
        cursor: buffers.cursor.clone(),
        output: keys.clone(),
    };
    Bits {}.launch(client, &key_draw(draw), buffers);
    keys
}

#[cube]
fn key_of(keys: &[u32], row: usize) -> Block {
    Block::load(keys, row * BLOCK_WORDS, BLOCK_WORDS)
}
