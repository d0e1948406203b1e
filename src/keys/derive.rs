//! The hash behind `fold_in` and `split`.
//!
//! The state is a seed and a stream. Absorbing a word replaces it by the Philox block under that
//! seed and stream whose number holds the word and a domain tag. Tags put the block number above
//! 2^62, which no offset reaches, so a derived key is never part of any key's data.

use super::Key;
use burn_rng_kernels::{
    Wide,
    engines::{Block, philox4x32},
};

#[derive(Clone, Copy)]
#[repr(u32)]
enum Domain {
    Offset = 0xc000_0000,
    Child = 0xc000_0001,
    Integer = 0xc000_0002,
    Negative = 0xc000_0003,
    Text = 0xc000_0004,
    TextLength = 0xc000_0005,
    RefusedSeed = 0xc000_0006,
}

struct Hasher {
    seed: Wide,
    stream: Wide,
}

impl Hasher {
    fn new(key: Key) -> Self {
        let state = Self { seed: key.seed().into(), stream: key.stream().into() };
        state.absorb(Domain::Offset, key.offset())
    }

    fn absorb(self, domain: Domain, value: u64) -> Self {
        let Wide { low, high } = value.into();
        [low, high].into_iter().fold(self, |Self { seed, stream }, word| {
            let block = philox4x32(Block::new(word, domain as u32, stream.low, stream.high), seed);
            Self { seed: Wide::new(block.a, block.b), stream: Wide::new(block.c, block.d) }
        })
    }

    fn finish(mut self, parent: Key) -> Key {
        while !parent.engine().accepts(self.seed.into()) {
            self = self.absorb(Domain::RefusedSeed, 0);
        }
        parent.with_seed(self.seed.into()).with_stream(self.stream.into()).with_offset(0)
    }
}

pub(super) fn child(key: Key, index: u64) -> Key {
    Hasher::new(key).absorb(Domain::Child, index).finish(key)
}

/// What [`Key::fold_in`] takes: a string, or an integer of up to 64 bits. Equal integers give equal
/// keys whatever their types.
pub trait Label: sealed::Fold {}

mod sealed {
    pub trait Fold {
        fn fold_into(&self, key: super::Key) -> super::Key;
    }
}

macro_rules! integer_labels {
    ($($integer:ty),*) => {$(
        impl Label for $integer {}

        impl sealed::Fold for $integer {
            fn fold_into(&self, key: Key) -> Key {
                let value = *self as i128;
                let domain = if value < 0 { Domain::Negative } else { Domain::Integer };
                Hasher::new(key).absorb(domain, value as u64).finish(key)
            }
        }
    )*};
}

integer_labels!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Label for str {}

impl sealed::Fold for str {
    fn fold_into(&self, key: Key) -> Key {
        let hasher = Hasher::new(key).absorb(Domain::TextLength, self.len() as u64);
        let absorb = |hasher: Hasher, chunk: &[u8]| {
            let mut bytes = [0; 8];
            bytes[..chunk.len()].copy_from_slice(chunk);
            hasher.absorb(Domain::Text, u64::from_le_bytes(bytes))
        };
        self.as_bytes().chunks(8).fold(hasher, absorb).finish(key)
    }
}

impl Label for String {}

impl sealed::Fold for String {
    fn fold_into(&self, key: Key) -> Key {
        self.as_str().fold_into(key)
    }
}

impl<L: Label + ?Sized> Label for &L {}

impl<L: Label + ?Sized> sealed::Fold for &L {
    fn fold_into(&self, key: Key) -> Key {
        L::fold_into(self, key)
    }
}
