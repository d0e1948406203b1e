//! A key that moves on.

use super::{Key, Need, host_rng::Buffer};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// A position in a stream that each draw moves on, so that draws never overlap.
///
/// A draw starts at the generator's offset and leaves it at the next multiple of four words past
/// its end. The words are reserved when the op is called, not when it runs. A draw of normals
/// first moves to the start of a pair, so that it shares no word with what came before.
///
/// It is also a [`rand_core::Rng`], so host code can use the same stream.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let mut rng = Generator::new(42);
/// let saved = rng.state();
/// let first = Tensor::<1>::random_normal([10], 0.0, 1.0, &mut rng, &device);
/// assert_eq!(rng.offset(), 12);
///
/// rng.set_state(saved);
/// let again = Tensor::<1>::random_normal([10], 0.0, 1.0, &mut rng, &device);
/// assert_eq!(first.into_data(), again.into_data());
/// ```
#[derive(
    Clone, Serialize, Deserialize, derive_more::Debug, derive_more::PartialEq, derive_more::Eq,
)]
#[debug("Generator({next:?})")]
#[serde(transparent)]
pub struct Generator {
    next: Key,
    #[serde(skip)]
    #[partial_eq(skip)]
    pub(super) buffer: Option<Buffer>,
}

impl Generator {
    /// A generator at [`Key::new`]`(seed)`. For another engine or stream, convert a [`Key`].
    pub const fn new(seed: u64) -> Self {
        Self { next: Key::new(seed), buffer: None }
    }

    /// A generator with a seed from the operating system. Log its [`state`](Self::state) to be able
    /// to repeat the run.
    ///
    /// # Errors
    ///
    /// [`Error::Entropy`] if the system gives no seed.
    pub fn from_os() -> Result<Self> {
        getrandom::u64().map(Self::new).map_err(|error| Error::Entropy(error.to_string()))
    }

    /// The key of the next draw, which is the generator's whole state.
    pub const fn state(&self) -> Key {
        self.next
    }

    /// Makes `state` the key of the next draw.
    pub const fn set_state(&mut self, state: Key) {
        self.next = state;
    }

    /// Starts again at offset 0 with `seed`, keeping the engine and the stream.
    pub const fn set_seed(&mut self, seed: u64) {
        self.next = self.next.with_seed(seed).with_offset(0);
    }

    /// The offset of the next draw, in 32-bit words.
    pub const fn offset(&self) -> u64 {
        self.next.offset()
    }

    /// Moves to `offset`, in 32-bit words.
    pub const fn set_offset(&mut self, offset: u64) {
        self.next = self.next.with_offset(offset);
    }

    /// Moves on by exactly `words` 32-bit words.
    ///
    /// # Errors
    ///
    /// [`Error::OffsetOverflow`] past the end of the stream.
    pub fn skip(&mut self, words: u64) -> Result<()> {
        let offset = self.offset().checked_add(words);
        self.set_offset(offset.ok_or_else(|| self.next.overflow(words.into()))?);
        Ok(())
    }

    /// The key of a draw, which the generator moves past.
    pub(crate) fn take(&mut self, need: Need) -> Result<Key> {
        let start = self.offset().checked_next_multiple_of(need.group);
        let key = self.next.with_offset(start.ok_or_else(|| self.next.overflow(need.words))?);
        self.next = key.check(need.words)?.after(need.words)?;
        Ok(key)
    }
}

impl From<Key> for Generator {
    fn from(next: Key) -> Self {
        Self { next, buffer: None }
    }
}
