//! The calls that act on a whole model.

use super::{Init, KeyStream, key_stream::holding_loads, relink};
use crate::{
    Key, Result,
    error::{or_panic, require},
};
use burn::{
    module::Module,
    store::{ModuleRecord, RecordError},
};
use std::ops::Range;

/// Seeding, copying, initialising and loading for any Burn module. The [`nn`](crate::nn) page has an example.
pub trait RandomModule: Module {
    /// Keys every [`Dropout`](super::Dropout) and [`GaussianNoise`](super::GaussianNoise) by its path,
    /// and ties them and every [`KeyStream`] to one position that starts at `key`.
    ///
    /// To resume, seed first and load the record second: seeding starts the position again.
    #[must_use]
    fn seed_random(self, key: Key) -> Self {
        relink::seed(self, key)
    }

    /// A copy with a position of its own, which starts where this model's is now.
    ///
    /// A plain clone shares the position, so its draws would change the model's. The two give the same
    /// numbers; for others, call [`seed_random`](Self::seed_random) on a clone.
    #[must_use]
    fn fork_random(&self) -> Self {
        relink::fork(self.clone())
    }

    /// Cuts a step on `batch` rows into micro-batches of at most `size`, and gives each one's rows with a
    /// copy of the model to run on them. It panics if `size` is 0.
    ///
    /// Together the copies draw what the model would for the whole batch, and move it on by one step.
    /// Each of their draws must have the rows as its leading axis. Step the optimiser on the model itself.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::{nn::DropoutConfig, prelude::*};
    ///
    /// let model = DropoutConfig::new(0.5).with_always_on(true).init().seed_random(Key::new(0));
    /// let x = Tensor::<2>::ones([8, 4], &Device::flex());
    /// let whole = model.fork_random().forward(x.clone());
    /// let parts = model.micro_batches(8, 3).map(|(rows, part)| part.forward(x.clone().slice(rows)));
    /// assert_eq!(Tensor::cat(parts.collect(), 0).into_data(), whole.into_data());
    /// ```
    #[track_caller]
    fn micro_batches(&self, batch: usize, size: usize) -> MicroBatches<Self> {
        or_panic(require("size", size, size > 0, "at least 1"));
        MicroBatches { model: Some(self.clone()), before: self.fork_random(), rows: 0..batch, size }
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

    /// Burn's `try_load_record`, but a position that this release cannot read is an error and no panic.
    fn try_load_checked(self, record: ModuleRecord) -> Result<Self, RecordError> {
        KeyStream::checked(|| self.try_load_record(record)).map_err(unreadable)?
    }

    /// Loads a record that may have been made without the model's [`KeyStream`], which then keeps its
    /// position. Anything else that is missing or left over is still an error. [`KeyStream`] has an example.
    fn try_load_record_forgiving_keys(self, record: ModuleRecord) -> Result<Self, RecordError> {
        let whole = KeyStream::checked(|| self.clone().try_load_record(record.clone()));
        whole.map_err(unreadable)?.or_else(|_| KeyStream::hidden(|| self.try_load_record(record)))
    }

    /// Loads a record's weights and keeps the model's position, whether or not the record has one: for
    /// fine-tuning with a new seed, or for swapping in averaged weights.
    fn try_load_weights(self, record: ModuleRecord) -> Result<Self, RecordError> {
        let (whole, _unused) = holding_loads(|| self.clone().try_load_record(record.clone()));
        whole.or_else(|_| KeyStream::hidden(|| self.try_load_record(record)))
    }
}

impl<M: Module> RandomModule for M {}

fn unreadable(error: crate::Error) -> RecordError {
    RecordError::Validation(error.to_string())
}

/// The iterator of [`RandomModule::micro_batches`].
#[derive(Debug)]
pub struct MicroBatches<M> {
    /// Shares the model's position, so the first micro-batch moves it on.
    model: Option<M>,
    /// Stays where the model was, for the others.
    before: M,
    rows: Range<usize>,
    size: usize,
}

impl<M: Module> Iterator for MicroBatches<M> {
    type Item = (Range<usize>, M);

    fn next(&mut self) -> Option<Self::Item> {
        let Range { start, end: batch } = self.rows;
        let len = Some(self.size.min(batch - start)).filter(|&len| len > 0)?;
        self.rows.start += len;
        let model = self.model.take().unwrap_or_else(|| self.before.fork_random());
        Some((start..start + len, relink::shard(model, batch, start, len)))
    }
}
