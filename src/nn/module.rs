//! The calls that act on a whole model.

use super::{Init, Seeded, history, link::Role, relink};
use crate::{
    Key, Result,
    error::{or_panic, require},
};
use burn::module::Module;
use std::ops::Range;

/// Seeding, copying and initialising for any Burn module. The [`nn`](crate::nn) page has an example.
pub trait RandomModule: Module {
    /// Makes the model's weights and noise follow from one key, and its checkpoints resume exactly. Give it a
    /// [`Key`], or an [`Init`] with rules.
    ///
    /// Call it on the model as it was built: it draws the weights as [`try_reinitialize`](Self::try_reinitialize)
    /// does, and leaves alone those that already have values.
    ///
    /// # Errors
    ///
    /// - One of Burn's own layers would draw from Burn's generator, and [`Init::leaving_unkeyed`] does not cover it.
    /// - burn-store has loaded the whole model, and so may have passed over a position. Seed first, or see
    ///   [`Init::keeping_weights`].
    /// - Whatever `try_reinitialize` refuses, except that there may be no weight to draw.
    fn try_seeded(self, init: impl Into<Init>) -> Result<Seeded<Self>> {
        Seeded::new(self, &init.into())
    }

    /// [`try_seeded`](Self::try_seeded), panicking on bad input.
    #[must_use]
    #[track_caller]
    fn seeded(self, init: impl Into<Init>) -> Seeded<Self> {
        or_panic(self.try_seeded(init))
    }

    /// Gives the model's layers and streams a new position of `key`, and leaves its weights and its type as they
    /// are. The position starts at 0, or where a checkpoint of `key` that the model has loaded left it.
    ///
    /// A model that is not [`Seeded`] saves its position in a [`KeyStream`](super::KeyStream) field, and has
    /// no say in how Burn loads or copies it:
    ///
    /// - A record must have that entry.
    /// - A load moves the model's clones too, as it does a batch norm's running statistics. Load into
    ///   [`fork_random`](Self::fork_random) to keep them apart. Under `valid()`, the move waits for `train()`.
    /// - Replicas race for keys.
    ///
    /// # Panics
    ///
    /// If the model has random layers and nothing that would save their position, or if burn-store loaded it
    /// while it had no key.
    #[must_use]
    #[track_caller]
    fn seed_random(self, key: Key) -> Self {
        or_panic(history::check_no_position_lost(&self));
        let links = relink::links(&self);
        assert!(
            links.is_empty()
                || links.iter().any(|(_, link)| matches!(link.role, Role::Stream { saved: true })),
            "nothing in this model would save its random position, so a resumed run would repeat its masks: \
             call `model.seeded(key)` in place of `seed_random`"
        );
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
    /// let model = DropoutConfig::new(0.5).with_always_on(true).init().seeded(Key::new(0));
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

    /// Draws the parameters from `init`'s key, by its rules or else as their configs say. Each has its own path's
    /// key, so adding a layer changes no other. Ids, laziness and frozen state survive.
    ///
    /// # Errors
    ///
    /// A rule that matches nothing or cannot be drawn, a parameter whose distribution cannot be known or that
    /// Burn's generator has drawn, and a model in which nothing would change. [`Init`] has the details.
    fn try_reinitialize(self, init: &Init) -> Result<Self> {
        init.reinitialize(self)
    }

    /// [`try_reinitialize`](Self::try_reinitialize), panicking on bad input.
    #[must_use]
    #[track_caller]
    fn reinitialize(self, init: &Init) -> Self {
        or_panic(self.try_reinitialize(init))
    }
}

impl<M: Module> RandomModule for M {}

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
