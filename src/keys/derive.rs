//! `fold_in` and `split`: a key's seed, stream and offset, hashed with a label.

use super::Key;
use burn_rng_kernels::{
    __private::{Domain, absorb},
    Wide,
    engines::Block,
};

/// A seed and a stream.
struct Hasher(Block);

impl Hasher {
    fn new(key: Key) -> Self {
        let [seed, stream] = [key.seed(), key.stream()].map(Wide::from);
        Self(Block::new(seed.low, seed.high, stream.low, stream.high))
            .absorb(Domain::Offset, key.offset())
    }

    fn absorb(self, domain: Domain, value: u64) -> Self {
        Self(absorb(self.0, domain as u32, value.into()))
    }

    fn finish(self, parent: Key) -> Key {
        let [seed, stream] =
            [Wide::new(self.0.a, self.0.b), Wide::new(self.0.c, self.0.d)].map(u64::from);
        match parent.engine().accepts(seed) {
            true => parent.with_seed(seed).with_stream(stream).with_offset(0),
            false => self.absorb(Domain::RefusedSeed, 0).finish(parent),
        }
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
