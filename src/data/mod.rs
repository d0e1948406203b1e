//! A data loader whose order and keys follow from a key and the epoch, so that a resumed run sees the batches of
//! a straight one.
//!
//! ```
//! use burn::{
//!     data::{dataloader::{DataLoader, batcher::Batcher}, dataset::InMemDataset},
//!     tensor::{Device, Tensor},
//! };
//! use burn_rng::{data::{KeyedDataLoader, KeyedItem}, prelude::*};
//!
//! struct Jittered;
//!
//! // A batcher of plain `f32` items serves too.
//! impl Batcher<KeyedItem<f32>, Tensor<1>> for Jittered {
//!     fn batch(&self, items: Vec<KeyedItem<f32>>, device: &Device) -> Tensor<1> {
//!         let jitter = |KeyedItem { item, key }| Tensor::random_normal([1], f64::from(item), 0.1, key, device);
//!         Tensor::cat(items.into_iter().map(jitter).collect(), 0)
//!     }
//! }
//!
//! let (dataset, epochs_done) = (InMemDataset::new(vec![1.0_f32, 2.0, 3.0, 4.0]), 0);
//! let loader = KeyedDataLoader::new(dataset, Jittered, 2, Key::new(42), epochs_done, &Device::flex())?.shuffled();
//! for keyed in loader.iter() {
//!     let keyed = keyed.unwrap();
//!     assert_eq!(keyed.batch.random_dropout(0.1, keyed.key).dims(), [2]);
//! }
//! # Ok::<(), burn_rng::Error>(())
//! ```
//!
//! Epoch `e`, counted from 1, has the key `key.fold_in(e)`. Folding `"order"` into that gives the key of its order, which
//! for more than 256 items is that key's `Permutation`.
//! A batch's key folds in its first place in that order, and an item's key folds in `"item"` and then its place.

mod epoch;
mod order;
mod spent_epochs;
mod workers;

use crate::{Key, Result, error::require};
use burn::{
    data::{
        dataloader::{DataLoader, DataLoaderIterator, batcher::Batcher},
        dataset::{Dataset, DatasetError},
    },
    tensor::Device,
};
use epoch::Epoch;
use order::Order;
use spent_epochs::SpentEpochs;
use std::{ops::Range, sync::Arc};
use workers::Workers;

/// A batch, and a key that no other batch of the run has.
#[derive(Clone, Debug)]
pub struct Keyed<B> {
    /// What the batcher made.
    pub batch: B,
    /// Split it, or fold a name into it, for each use.
    pub key: Key,
}

/// An item with a key for its augmentation. The key does not depend on the batch size, the workers or the devices.
#[derive(Clone, Debug)]
pub struct KeyedItem<I> {
    /// What the dataset gave.
    pub item: I,
    /// New in each epoch, and each time that a weighted epoch repeats the item.
    pub key: Key,
}

/// What a batcher may take from a dataset of `I`: the item itself, or a [`KeyedItem`].
pub trait BatcherItem<I> {
    /// `key` derives the item's key.
    fn new(item: I, key: impl FnOnce() -> Key) -> Self;
}

impl<I> BatcherItem<I> for I {
    fn new(item: I, _key: impl FnOnce() -> Key) -> I {
        item
    }
}

impl<I> BatcherItem<I> for KeyedItem<I> {
    fn new(item: I, key: impl FnOnce() -> Key) -> Self {
        Self { item, key: key() }
    }
}

/// Makes a batch from its items, the key of their epoch and their first place in it.
type MakeBatch<I, B> = dyn Fn(Vec<I>, Key, usize, &Device) -> B + Send + Sync;

/// Wraps a dataset and a batcher as a Burn `DataLoader` of [`Keyed`] batches.
///
/// `iter` gives the first epoch that is not spent. An epoch is spent once it has given its second batch or its
/// last, so a look at one batch changes nothing, and a loop that stops early still moves on. [`epoch`](Self::epoch)
/// spends none.
///
/// The copies of `slice` and `to_device` count with the loader, each for its own places. Passes on a device
/// without autodiff are counted apart, so that validating on the same data does not move training.
pub struct KeyedDataLoader<I, B> {
    dataset: Arc<dyn Dataset<I>>,
    make_batch: Arc<MakeBatch<I, B>>,
    order: Order,
    device: Device,
    batch_size: usize,
    key: Key,
    drop_last: bool,
    /// Places in an epoch's order.
    shard: Range<usize>,
    spent_epochs: Arc<SpentEpochs>,
    workers: Arc<Workers>,
}

impl<I, B> KeyedDataLoader<I, B> {
    /// A loader in the dataset's own order, which goes on after `epochs_done` epochs. That is 0 for a new run, and
    /// otherwise the number that the learner's `checkpoint` is given: Burn neither saves a loader nor tells it the
    /// epoch.
    ///
    /// # Errors
    ///
    /// A `batch_size` of 0, or a dataset of more than 2^31 items.
    pub fn new<T: BatcherItem<I>>(
        dataset: impl Dataset<I> + 'static,
        batcher: impl Batcher<T, B> + 'static,
        batch_size: usize,
        key: Key,
        epochs_done: usize,
        device: &Device,
    ) -> Result<Self> {
        require("batch_size", batch_size, batch_size > 0, "at least 1")?;
        let len =
            require("dataset", dataset.len(), dataset.len() <= 1 << 31, "of at most 2^31 items")?;
        let make_batch =
            Arc::new(move |items: Vec<I>, epoch: Key, first: usize, device: &Device| {
                let item = |(item, place)| T::new(item, || epoch.fold_in("item").fold_in(place));
                batcher.batch(items.into_iter().zip(first..).map(item).collect(), device)
            });
        Ok(Self {
            dataset: Arc::new(dataset),
            make_batch,
            order: Order::Given,
            device: device.clone(),
            batch_size,
            key,
            drop_last: false,
            shard: 0..len,
            spent_epochs: Arc::new(SpentEpochs::after(epochs_done)),
            workers: Arc::default(),
        })
    }

    /// Visits the items in a new order each epoch. The shards of one epoch divide that order.
    #[must_use]
    pub fn shuffled(mut self) -> Self {
        // Weighted draws are in a random order already.
        if matches!(self.order, Order::Given) {
            self.order = Order::Shuffled;
        }
        self
    }

    /// Draws each epoch's items with replacement, in proportion to `weights`. An epoch keeps its length.
    ///
    /// # Errors
    ///
    /// Unless there is a weight for each item, all are finite and at least 0, and one is above 0.
    pub fn weighted(mut self, weights: &[f64]) -> Result<Self> {
        self.order = Order::weighted(weights, self.dataset.len())?;
        Ok(self)
    }

    /// Leaves out a last batch that would be short, in each shard.
    #[must_use]
    pub fn drop_last(self) -> Self {
        Self { drop_last: true, ..self }
    }

    /// Makes batches ahead of time on this many threads, in place of the calling one. Their order and keys stay
    /// the same. The threads serve every epoch and every copy of the loader, and end with the last.
    #[must_use]
    pub fn with_workers(self, workers: usize) -> Self {
        Self { workers: Arc::new(Workers::start(workers)), ..self }
    }

    /// The places that an epoch visits.
    fn places(&self) -> Range<usize> {
        let dropped = if self.drop_last { self.shard.len() % self.batch_size } else { 0 };
        self.shard.start..self.shard.end - dropped
    }

    /// Batch `number` of `epoch`.
    fn batch(&self, epoch: usize, number: usize) -> Result<Keyed<B>, DatasetError> {
        let (epoch, Range { start, end }) = (self.key.fold_in(epoch), self.places());
        let first = start + number * self.batch_size;
        let places = first..end.min(first.saturating_add(self.batch_size));
        let indices = self.order.indices(epoch.fold_in("order"), self.dataset.len(), places);
        let batch = (self.make_batch)(self.dataset.get_many(indices)?, epoch, first, &self.device);
        // A batch's first place in the epoch names both its shard and its number there.
        Ok(Keyed { batch, key: epoch.fold_in(first) })
    }

    /// It counts epochs with this loader.
    fn copy(&self) -> Self {
        Self {
            dataset: self.dataset.clone(),
            make_batch: self.make_batch.clone(),
            order: self.order.clone(),
            device: self.device.clone(),
            shard: self.shard.clone(),
            spent_epochs: self.spent_epochs.clone(),
            workers: self.workers.clone(),
            ..*self
        }
    }
}

impl<I: 'static, B: Send + 'static> KeyedDataLoader<I, B> {
    /// The batches of epoch `number`, counted from 1. It does not change what `iter` gives next.
    pub fn epoch(&self, number: usize) -> impl DataLoaderIterator<Keyed<B>> {
        Epoch::new(self, number, false)
    }
}

impl<I: 'static, B: Send + 'static> DataLoader<Keyed<B>> for KeyedDataLoader<I, B> {
    fn iter<'a>(&'a self) -> Box<dyn DataLoaderIterator<Keyed<B>> + 'a> {
        Box::new(Epoch::new(self, self.spent_epochs.spent(&self.device, self.places()) + 1, true))
    }

    fn num_items(&self) -> usize {
        self.places().len()
    }

    fn to_device(&self, device: &Device) -> Arc<dyn DataLoader<Keyed<B>>> {
        Arc::new(Self { device: device.clone(), ..self.copy() })
    }

    fn slice(&self, start: usize, end: usize) -> Arc<dyn DataLoader<Keyed<B>>> {
        let [start, end] = [start, end].map(|at| self.shard.start + at.min(self.shard.len()));
        Arc::new(Self { shard: start..end.max(start), ..self.copy() })
    }
}
