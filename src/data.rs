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
use burn_rng_kernels::{engines::Words, rows::Permutation};
use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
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
/// the next epoch. Batches are made on the calling thread.
pub struct KeyedDataLoader<I, B> {
    dataset: Arc<dyn Dataset<I>>,
    batcher: Arc<dyn Batcher<I, B>>,
    batch_size: usize,
    key: Key,
    device: Device,
    shuffled: bool,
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
            shard: 0..len,
            epoch: AtomicUsize::new(1),
        })
    }

    /// Visits the items in a new order each epoch. The shards of one epoch divide that order.
    #[must_use]
    pub fn shuffled(self) -> Self {
        Self { shuffled: true, ..self }
    }

    /// Goes on after `epochs` finished epochs: the number that the learner's `checkpoint` is given.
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
}

impl<I: 'static, B: 'static> DataLoader<Keyed<B>> for KeyedDataLoader<I, B> {
    fn iter<'a>(&'a self) -> Box<dyn DataLoaderIterator<Keyed<B>> + 'a> {
        Box::new(Epoch {
            loader: self,
            key: self.key.fold_in(self.epoch.fetch_add(1, Relaxed)),
            done: 0,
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
}

impl<I, B> Iterator for Epoch<'_, I, B> {
    type Item = Result<Keyed<B>, DatasetError>;

    fn next(&mut self) -> Option<Self::Item> {
        let KeyedDataLoader { dataset, batcher, batch_size, device, shuffled, shard, .. } =
            self.loader;
        let mut indices: Vec<_> = shard.clone().skip(self.done).take(*batch_size).collect();
        // A batch's first place in the epoch names both its shard and its number there.
        let key = self.key.fold_in(*indices.first()?);
        self.done += indices.len();
        if *shuffled {
            let (order, words) = (
                Permutation::new(dataset.len() as u32),
                Words::new(self.key.fold_in("order").into()).next_block(),
            );
            indices.iter_mut().for_each(|index| *index = order.at(words, *index as u32) as usize);
        }
        Some(
            dataset
                .get_many(indices)
                .map(|items| Keyed { batch: batcher.batch(items, device), key }),
        )
    }
}

impl<I, B> DataLoaderIterator<Keyed<B>> for Epoch<'_, I, B> {
    fn progress(&self) -> Progress {
        Progress::new(self.done, self.loader.shard.len(), Some("items".to_owned()))
    }
}
