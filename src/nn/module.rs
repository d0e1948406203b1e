//! The calls that act on a whole model.

use super::{Init, KeyStream, link};
use crate::{Key, Result, error::or_panic};
use burn::{
    module::Module,
    store::{ModuleRecord, RecordError},
};

/// Seeding, initialising and loading for any Burn module. The [`nn`](crate::nn) page has an example.
pub trait RandomModule: Module {
    /// Keys every [`Dropout`](super::Dropout) and [`GaussianNoise`](super::GaussianNoise) by its path,
    /// and ties them and every [`KeyStream`] to one position that starts at `key`.
    ///
    /// To resume, seed first and load the record second: seeding starts the position again.
    #[must_use]
    fn seed_random(self, key: Key) -> Self {
        link::seed(self, key)
    }

    /// Draws the parameters again, each from its own path's key, so that adding a layer changes no
    /// other. Ids, laziness and frozen state survive.
    fn try_reinitialize(self, init: &Init) -> Result<Self> {
        init.apply(self)
    }

    /// [`try_reinitialize`](Self::try_reinitialize), panicking on bad input.
    #[must_use]
    #[track_caller]
    fn reinitialize(self, init: &Init) -> Self {
        or_panic(self.try_reinitialize(init))
    }

    /// Loads a record that may have been made without the model's [`KeyStream`], which then keeps its
    /// position. Anything else that is missing or left over is still an error. [`KeyStream`] has an example.
    fn try_load_record_forgiving_keys(self, record: ModuleRecord) -> Result<Self, RecordError> {
        let whole = self.clone().try_load_record(record.clone());
        whole.or_else(|_| KeyStream::hidden(|| self.try_load_record(record)))
    }
}

impl<M: Module> RandomModule for M {}
