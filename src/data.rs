//! A data loader whose order and keys are functions of the seed, the epoch, the shard and the batch.
//!
//! Learners that clone the model or run replicas cannot keep a position in the model: a copied one
//! repeats its masks and a shared one races. A key that travels with the batch has neither fault.
//!
//! ```
//! use burn::{
//!     data::{dataloader::{DataLoader, batcher::Batcher}, dataset::InMemDataset},
//!     tensor::{Device, Tensor},
//! };
//! use burn_rng::{data::KeyedDataLoader, prelude::*};
//!
//! struct Stack;
//!
//! impl Batcher<f32, Tensor<1>> for Stack {
//!     fn batch(&self, items: Vec<f32>, device: &Device) -> Tensor<1> {
//!         Tensor::from_floats(items.as_slice(), device)
//!     }
//! }
//!
//! let dataset = InMemDataset::new(vec![1.0, 2.0, 3.0, 4.0]);
//! let loader = KeyedDataLoader::new(dataset, Stack, 2, Key::new(42), &Device::flex())?.shuffled();
//! for item in loader.iter() {
//!     let item = item.unwrap();
//!     assert_eq!(item.batch.random_dropout(0.1, item.key).dims(), [2]);
//! }
//! # Ok::<(), burn_rng::Error>(())
//! ```

use crate::{Key, Result, error::require};
use burn::{
    data::{
        dataloader::{DataLoader, DataLoaderIterator, Progress, batcher::Batcher},
        dataset::{Dataset, DatasetError},
    },
    tensor::Device,
};
use burn_rng_kernels::{__private::rows::Permutation, engines::Words};
use std::{
    collections::VecDeque,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{Receiver, sync_channel},
    },
    thread,
};

/// A batch, and a key that no other batch of the run has.
#[derive(Clone, Debug)]
pub struct Keyed<B> {
    /// What the batcher made.
    pub batch: B,
    /// Split it, or fold a name into it, for each use.
    pub key: Key,
}

/// Wraps a dataset and a batcher as a Burn `DataLoader` of [`Keyed`] batches. Each call of `iter` is
/// the next epoch.
pub struct KeyedDataLoader<I, B> {
    dataset: Arc<dyn Dataset<I>>,
    batcher: Arc<dyn Batcher<I, B>>,
    batch_size: usize,
    key: Key,
    device: Device,
    shuffled: bool,
    workers: usize,
    shard: Range<usize>,
    /// The next one, counted from 1 as Burn's learner counts.
    epoch: AtomicUsize,
}

impl<I, B> KeyedDataLoader<I, B> {
    /// A loader in the dataset's own order, for at most 2^31 items.
    pub fn new(
        dataset: impl Dataset<I> + 'static,
        batcher: impl Batcher<I, B> + 'static,
        batch_size: usize,
        key: Key,
        device: &Device,
    ) -> Result<Self> {
        require("batch_size", batch_size, batch_size > 0, "at least 1")?;
        let len =
            require("dataset", dataset.len(), dataset.len() <= 1 << 31, "of at most 2^31 items")?;
        Ok(Self {
            dataset: Arc::new(dataset),
            batcher: Arc::new(batcher),
            batch_size,
            key,
            device: device.clone(),
            shuffled: false,
            workers: 0,
            shard: 0..len,
            epoch: AtomicUsize::new(1),
        })
    }

    /// Visits the items in a new order each epoch. The shards of one epoch divide that order.
    #[must_use]
    pub fn shuffled(self) -> Self {
        Self { shuffled: true, ..self }
    }

    /// Makes batches ahead of time on this many threads, in place of the calling one. Their order and
    /// keys stay the same.
    #[must_use]
    pub fn with_workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Goes on after `epochs` finished epochs: the number that the learner's `checkpoint` is given.
    /// Call it on the validation loader too.
    #[must_use]
    pub fn resumed_after(self, epochs: usize) -> Self {
        Self { epoch: AtomicUsize::new(epochs + 1), ..self }
    }

    fn copy(&self, device: &Device, shard: Range<usize>) -> Arc<Self> {
        Arc::new(Self {
            dataset: self.dataset.clone(),
            batcher: self.batcher.clone(),
            device: device.clone(),
            shard,
            epoch: AtomicUsize::new(self.epoch.load(Relaxed)),
            ..*self
        })
    }

    /// The batch that starts at place `first` of the epoch whose key is `epoch`.
    fn batch(&self, epoch: Key, first: usize) -> Result<Keyed<B>, DatasetError> {
        let order = Permutation::new(self.dataset.len() as u32);
        let words = Words::new(epoch.fold_in("order").into()).next_block();
        let item =
            |place| if self.shuffled { order.at(words, place as u32) as usize } else { place };
        let indices = (first..self.shard.end).take(self.batch_size).map(item).collect();
        let batch = self.batcher.batch(self.dataset.get_many(indices)?, &self.device);
        // A batch's first place in the epoch names both its shard and its number there.
        Ok(Keyed { batch, key: epoch.fold_in(first) })
    }
}

impl<I: 'static, B: Send + 'static> DataLoader<Keyed<B>> for KeyedDataLoader<I, B> {
    fn iter<'a>(&'a self) -> Box<dyn DataLoaderIterator<Keyed<B>> + 'a> {
        let key = self.key.fold_in(self.epoch.fetch_add(1, Relaxed));
        let start = |worker| {
            let (sender, receiver) = sync_channel(1);
            let loader = self.copy(&self.device, self.shard.clone());
            let firsts =
                self.shard.clone().step_by(self.batch_size).skip(worker).step_by(self.workers);
            // It ends early once the epoch, and so the receiver, is dropped.
            thread::spawn(move || {
                firsts.map(|first| loader.batch(key, first)).all(|batch| sender.send(batch).is_ok())
            });
            receiver
        };
        Box::new(Epoch {
            loader: self,
            key,
            done: 0,
            workers: (0..self.workers).map(start).collect(),
        })
    }

    fn num_items(&self) -> usize {
        self.shard.len()
    }

    fn to_device(&self, device: &Device) -> Arc<dyn DataLoader<Keyed<B>>> {
        self.copy(device, self.shard.clone())
    }

    fn slice(&self, start: usize, end: usize) -> Arc<dyn DataLoader<Keyed<B>>> {
        let [start, end] = [start, end].map(|at| self.shard.start + at.min(self.shard.len()));
        self.copy(&self.device, start..end)
    }
}

struct Epoch<'a, I, B> {
    loader: &'a KeyedDataLoader<I, B>,
    key: Key,
    done: usize,
    /// They take the batches in turn.
    workers: VecDeque<Receiver<Result<Keyed<B>, DatasetError>>>,
}

impl<I, B> Iterator for Epoch<'_, I, B> {
    type Item = Result<Keyed<B>, DatasetError>;

    fn next(&mut self) -> Option<Self::Item> {
        let KeyedDataLoader { batch_size, shard, .. } = self.loader;
        let first = shard.clone().nth(self.done)?;
        self.done = self.done.saturating_add(*batch_size).min(shard.len());
        let Some(worker) = self.workers.pop_front() else {
            return Some(self.loader.batch(self.key, first));
        };
        let batch = worker.recv().expect("the dataset or the batcher panicked on a worker thread");
        self.workers.push_back(worker);
        Some(batch)
    }
}

impl<I, B> DataLoaderIterator<Keyed<B>> for Epoch<'_, I, B> {
    fn progress(&self) -> Progress {
        Progress::new(self.done, self.loader.shard.len(), Some("items".to_owned()))
    }
}
