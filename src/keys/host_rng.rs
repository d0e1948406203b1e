//! A generator's words on the host, through `rand_core`.

use super::{Generator, Key};
use crate::error::or_panic;
use burn_rng_kernels::engines::{BLOCK_WORDS, Words};
use rand_core::{Infallible, SeedableRng, TryRng, utils};

/// The block that the generator last read from, which saves seeking for each word.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    /// At the start of `block`.
    key: Key,
    block: [u32; BLOCK_WORDS],
    /// Just after `block`.
    reader: Words,
}

/// Each call takes the next words of the stream, low word first, and moves the offset by as many.
///
/// # Panics
///
/// At the end of the stream, or on one of the seeds that MRG32k3a refuses.
///
/// ```
/// use burn_rng::Generator;
/// use rand::{Rng, seq::SliceRandom};
///
/// let mut rng = Generator::new(0);
/// assert_eq!(rng.next_u32(), 0x6627e8d5);
/// [1, 2, 3, 4].shuffle(&mut rng);
/// ```
impl TryRng for Generator {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let within = self.offset() % BLOCK_WORDS as u64;
        let key = self.state().with_offset(self.offset() - within);
        let word = match &self.buffer {
            Some(buffer) if buffer.key == key => buffer.block[within as usize],
            old => {
                let follows = |buffer: &Buffer| buffer.key.after(1) == Ok(key);
                let mut reader = old.filter(follows).map_or_else(
                    || Words::new(or_panic(key.check(1)).into()),
                    |buffer| buffer.reader,
                );
                let block = reader.next_block().into();
                self.buffer.insert(Buffer { key, block, reader }).block[within as usize]
            }
        };
        or_panic(self.skip(1));
        Ok(word)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_u64_via_u32(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

/// The seed is that of [`Generator::new`], little-endian.
impl SeedableRng for Generator {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
