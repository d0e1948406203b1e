//! The address of a draw.

use super::{Label, derive, stored::StoredKey};
use crate::{Engine, Error, Result, error::require};
use burn_rng_kernels::{Position, engines::BLOCK_WORDS};
use serde::{Deserialize, Serialize};

/// An engine, a seed, a stream and an offset: the same key gives the same tensor on every device.
///
/// A key does not move on. Derive one for each use with [`fold_in`](Self::fold_in) or
/// [`split`](Self::split), or use a [`Generator`](crate::Generator).
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let draw = |key: Key| Tensor::<1>::random_normal([4], 0.0, 1.0, key, &Device::flex()).into_data();
/// let key = Key::new(42);
/// assert_eq!(draw(key), draw(key));
/// assert_ne!(draw(key.fold_in(1)), draw(key.fold_in(2)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "StoredKey", try_from = "StoredKey")]
pub struct Key(Position);

impl Key {
    /// The start of Philox's stream 0 for `seed`.
    pub const fn new(seed: u64) -> Self {
        Self(Position { engine: Engine::Philox, seed, stream: 0, offset: 0 })
    }

    /// This key on another engine.
    #[must_use]
    pub const fn with_engine(self, engine: Engine) -> Self {
        Self(Position { engine, ..self.0 })
    }

    /// This key with another seed.
    #[must_use]
    pub const fn with_seed(self, seed: u64) -> Self {
        Self(Position { seed, ..self.0 })
    }

    /// This key on another of the engine's streams. For independent keys on any engine, use
    /// [`fold_in`](Self::fold_in).
    #[must_use]
    pub const fn with_stream(self, stream: u64) -> Self {
        Self(Position { stream, ..self.0 })
    }

    /// This key at another offset, counted in 32-bit words.
    #[must_use]
    pub const fn with_offset(self, offset: u64) -> Self {
        Self(Position { offset, ..self.0 })
    }

    /// The engine.
    pub const fn engine(self) -> Engine {
        self.0.engine
    }

    /// The seed.
    pub const fn seed(self) -> u64 {
        self.0.seed
    }

    /// The stream.
    pub const fn stream(self) -> u64 {
        self.0.stream
    }

    /// The offset, in 32-bit words.
    pub const fn offset(self) -> u64 {
        self.0.offset
    }

    /// An independent key for `label`, an integer or a string. The order of folding matters.
    ///
    /// ```
    /// # use burn_rng::Key;
    /// let key = Key::new(7);
    /// assert_eq!(key.fold_in(3_u8), key.fold_in(3_usize));
    /// assert_ne!(key.fold_in("noise").fold_in(3), key.fold_in(3).fold_in("noise"));
    /// ```
    #[must_use]
    pub fn fold_in(self, label: impl Label) -> Self {
        label.fold_into(self)
    }

    /// `N` independent keys. Child `i` is the same for every `N`, and is unrelated to `fold_in(i)`.
    ///
    /// ```
    /// # use burn_rng::Key;
    /// let [weights, data] = Key::new(7).split();
    /// assert_ne!(weights, data);
    /// ```
    pub fn split<const N: usize>(self) -> [Self; N] {
        std::array::from_fn(|index| derive::child(self, index as u64))
    }

    /// The keys of [`split`](Self::split), as many as are taken.
    ///
    /// ```
    /// # use burn_rng::Key;
    /// let key = Key::new(7);
    /// assert_eq!(key.children().take(3).collect::<Vec<_>>(), key.split::<3>());
    /// ```
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        (0..=u64::MAX).map(move |index| derive::child(self, index))
    }

    pub(crate) fn at(position: Position) -> Self {
        Self(position)
    }

    /// Checks that the engine takes the seed, and that `words` words fit after this key.
    pub(crate) fn check(self, words: u128) -> Result<Self> {
        let usable = "one that leaves both halves of MRG32k3a running";
        require("seed", self.seed(), self.engine().accepts(self.seed()), usable)?;
        if u128::from(self.offset()) + words > 1 << 64 {
            return Err(self.overflow(words));
        }
        Ok(self)
    }

    /// The key that follows a draw of `words` words: at the next block boundary, so that later
    /// draws take the aligned kernels.
    pub(crate) fn after(self, words: u128) -> Result<Self> {
        if words == 0 {
            return Ok(self);
        }
        let end = (u128::from(self.offset()) + words).next_multiple_of(BLOCK_WORDS as u128);
        let end = u64::try_from(end).map_err(|_| self.overflow(words))?;
        Ok(self.with_offset(end))
    }

    pub(crate) fn overflow(self, words: u128) -> Error {
        Error::OffsetOverflow { offset: self.offset(), words }
    }
}

/// For the engines of `burn-rng-kernels`.
impl From<Key> for Position {
    fn from(key: Key) -> Self {
        key.0
    }
}
