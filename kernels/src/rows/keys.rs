//! The four words of the stream that each row takes as its key.

use crate::{
    elementwise::{Alignment, Tiles},
    engines::{BLOCK_WORDS, Block},
    families::discrete::bits::Bits,
    launch::{Buffers, EventWords, Layout, Routine, Storage, whole_buffer},
};
use cubecl::{prelude::*, server::Handle};
use rayon::prelude::*;
use std::{mem::MaybeUninit, ops::Range};

/// Rows whose keys the host holds at once.
const HOST_BATCH: usize = 1 << 14;

pub(super) const fn key_words(rows: u64) -> u128 {
    rows as u128 * BLOCK_WORDS as u128
}

/// The size of [`stored_keys`].
pub(super) const fn key_bytes(rows: u64) -> u64 {
    rows.saturating_mul(size_of::<Block>() as u64)
}

pub(super) fn host_keys(layout: &Layout, rows: Range<usize>) -> Vec<Block> {
    let mut tiles = Tiles::new(&Bits {}, Alignment::of::<Bits>(layout.position));
    let (part, mut row) = (&layout.part, rows.start);
    let mut words = Vec::with_capacity(rows.len() * BLOCK_WORDS);
    while row < rows.end {
        let run = (part.run_len - row % part.run_len).min(rows.end - row);
        let first = tiles.enter(layout, row) * BLOCK_WORDS as u64;
        tiles.run(first, run * BLOCK_WORDS, &[], 0, |drawn| words.extend_from_slice(drawn));
        row += run;
    }
    (0..rows.len()).map(|row| key_of(&words, row)).collect()
}

/// Calls `fill` on several threads, with its buffers and each row's number, key and bytes.
pub(super) fn for_each_row<T>(
    layout: &Layout,
    output: &mut [MaybeUninit<u8>],
    row_len: usize,
    buffers: impl Fn() -> T + Sync,
    fill: impl Fn(&mut T, usize, Block, &mut [MaybeUninit<u8>]) + Sync,
) {
    let row_bytes = row_len * layout.storage.size();
    assert_eq!(output.len(), layout.part.events() * row_bytes);
    let batches = output.chunks_mut(row_bytes.saturating_mul(HOST_BATCH).max(1));
    for (first, output) in (0..).step_by(HOST_BATCH).zip(batches) {
        let keys = host_keys(layout, first..first + output.len() / row_bytes);
        let rows = output.par_chunks_mut(row_bytes).zip(keys).enumerate();
        rows.for_each_init(&buffers, |buffers, (row, (output, key))| {
            fill(buffers, first + row, key, output);
        });
    }
}

/// Calls `fill` on several threads, with the keys and the bytes of some multiple of `lanes` rows.
pub(super) fn for_each_batch(
    layout: &Layout,
    output: &mut [MaybeUninit<u8>],
    row_len: usize,
    lanes: usize,
    fill: impl Fn(&[Block], &mut [MaybeUninit<u8>]) + Sync,
) {
    let row_bytes = row_len * layout.storage.size();
    assert_eq!(output.len(), layout.part.events() * row_bytes);
    let rows = HOST_BATCH.div_ceil(row_len.max(1)).next_multiple_of(lanes);
    output.par_chunks_mut((rows * row_bytes).max(1)).enumerate().for_each(|(batch, output)| {
        let first = batch * rows;
        fill(&host_keys(layout, first..first + output.len() / row_bytes), output);
    });
}

/// Every row's key, drawn into a buffer for [`key_of`].
pub(super) fn stored_keys(client: &Client, layout: &Layout, buffers: &Buffers) -> Handle {
    let part = layout.part.scaled(BLOCK_WORDS);
    let keys = client.empty(key_bytes(layout.part.events() as u64) as usize);
    let buffers = buffers.filling(&keys);
    // SAFETY: the new buffer holds four words for each row.
    unsafe {
        Bits {}.launch(client, &Layout { part, storage: Storage::U32, ..layout.clone() }, buffers)
    };
    keys
}

#[cube]
pub(super) fn key_of(keys: &[u32], row: usize) -> Block {
    Block::load(keys, row * BLOCK_WORDS, BLOCK_WORDS)
}

/// The rows' keys on a device.
#[allow(dead_code)] // Built through its launch argument.
#[derive(CubeType, CubeLaunch)]
pub(super) enum Keys {
    Drawn(EventWords),
    Stored(Box<[u32]>),
}

impl Keys {
    /// Gives the argument of any number of launches.
    pub(super) fn args<'a>(
        client: &Client,
        layout: &'a Layout,
        buffers: &'a Buffers,
    ) -> impl Fn() -> KeysArgs + use<'a> {
        let stored = (!EventWords::suits(layout)).then(|| stored_keys(client, layout, buffers));
        move || match &stored {
            None => KeysArgs::Drawn(EventWords::arg(layout, 1, buffers.cursor.as_ref())),
            Some(keys) => KeysArgs::Stored(whole_buffer(keys, size_of::<u32>())),
        }
    }
}

#[cube]
impl Keys {
    pub(super) fn of(&self, row: usize) -> Block {
        match self {
            Keys::Drawn(rows) => {
                let mut reader = rows.seek(row, 0usize, 1usize);
                reader.next_block()
            }
            Keys::Stored(words) => key_of(words, row),
        }
    }
}
