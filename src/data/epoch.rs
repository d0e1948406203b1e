//! One pass over a loader.

use super::{Keyed, KeyedDataLoader, workers::Pending};
use burn::data::{
    dataloader::{DataLoaderIterator, Progress},
    dataset::DatasetError,
};
use std::{collections::VecDeque, ops::Range, sync::Arc};

/// Batches that are queued for each worker.
const AHEAD: usize = 2;

type Batch<B> = Result<Keyed<B>, DatasetError>;

pub(super) struct Epoch<I, B> {
    loader: Arc<KeyedDataLoader<I, B>>,
    number: usize,
    /// Whether it has yet to tell the loader that it is spent.
    spends: bool,
    /// The numbers of the batches to come.
    batches: Range<usize>,
    /// The first few of those, if there are workers.
    queued: VecDeque<Pending<Batch<B>>>,
}

impl<I, B> Epoch<I, B> {
    pub(super) fn new(loader: &KeyedDataLoader<I, B>, number: usize, spends: bool) -> Self {
        let batches = 0..loader.places().len().div_ceil(loader.batch_size);
        Self { loader: Arc::new(loader.copy()), number, spends, batches, queued: VecDeque::new() }
    }
}

impl<I: 'static, B: Send + 'static> Iterator for Epoch<I, B> {
    type Item = Batch<B>;

    fn next(&mut self) -> Option<Batch<B>> {
        let KeyedDataLoader { device, shard, spent_epochs, workers, .. } = &*self.loader;
        for batch in self.batches.clone().take(AHEAD * workers.count).skip(self.queued.len()) {
            let (loader, epoch) = (self.loader.clone(), self.number);
            self.queued.push_back(workers.run(move || loader.batch(epoch, batch)));
        }
        let batch = self.batches.next();
        if self.spends && (self.batches.start > 1 || self.batches.is_empty()) {
            spent_epochs.spend(device, shard.clone(), self.number);
            self.spends = false;
        }
        let batch = batch?;
        Some(
            self.queued
                .pop_front()
                .map_or_else(|| self.loader.batch(self.number, batch), Pending::wait),
        )
    }

    /// It makes none of the batches that it skips.
    fn nth(&mut self, skipped: usize) -> Option<Batch<B>> {
        self.batches.start += skipped.min(self.batches.len());
        self.queued.drain(..skipped.min(self.queued.len()));
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.batches.size_hint()
    }
}

impl<I: 'static, B: Send + 'static> DataLoaderIterator<Keyed<B>> for Epoch<I, B> {
    fn progress(&self) -> Progress {
        let total = self.loader.places().len();
        let done = self.batches.start.saturating_mul(self.loader.batch_size).min(total);
        Progress::new(done, total, Some("items".to_owned()))
    }
}
