//! One pass over a loader.

use super::{Keyed, KeyedDataLoader, workers::Pending};
use burn::data::{
    dataloader::{DataLoaderIterator, Progress},
    dataset::DatasetError,
};
use std::{collections::VecDeque, ops::Range};

/// Batches that are queued for each worker.
const AHEAD: usize = 2;

type Batch<B> = Result<Keyed<B>, DatasetError>;

pub(super) struct Epoch<'a, I, B> {
    loader: &'a KeyedDataLoader<I, B>,
    number: usize,
    /// Whether it has yet to tell the loader that it is spent.
    spends: bool,
    /// The numbers of the batches to come.
    batches: Range<usize>,
    /// The first few of those, if there are workers.
    queued: VecDeque<Pending<Batch<B>>>,
}

impl<'a, I: 'static, B: Send + 'static> Epoch<'a, I, B> {
    pub(super) fn new(loader: &'a KeyedDataLoader<I, B>, number: usize, spends: bool) -> Self {
        let batches = 0..loader.places().len().div_ceil(loader.batch_size);
        Self { loader, number, spends, batches, queued: VecDeque::new() }
    }

    /// What makes this batch, on any thread.
    fn job(&self, batch: usize) -> impl FnOnce() -> Batch<B> + Send + 'static {
        let KeyedDataLoader { source, batch_size, key, .. } = self.loader;
        let (source, epoch) = (source.to_device(&source.device), key.fold_in(self.number));
        let Range { start, end } = self.loader.places();
        let first = start + batch * batch_size;
        let places = first..end.min(first.saturating_add(*batch_size));
        move || source.batch(epoch, places)
    }
}

impl<I: 'static, B: Send + 'static> Iterator for Epoch<'_, I, B> {
    type Item = Batch<B>;

    fn next(&mut self) -> Option<Batch<B>> {
        let KeyedDataLoader { source, shard, passes, workers, .. } = self.loader;
        for batch in self.batches.clone().take(AHEAD * workers.count).skip(self.queued.len()) {
            self.queued.push_back(workers.run(self.job(batch)));
        }
        let batch = self.batches.next();
        if self.spends && (self.batches.start > 1 || self.batches.is_empty()) {
            passes.spend(&source.device, shard.clone(), self.number);
            self.spends = false;
        }
        let batch = batch?;
        Some(self.queued.pop_front().map_or_else(|| self.job(batch)(), Pending::wait))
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

impl<I: 'static, B: Send + 'static> DataLoaderIterator<Keyed<B>> for Epoch<'_, I, B> {
    fn progress(&self) -> Progress {
        let total = self.loader.places().len();
        let done = self.batches.start.saturating_mul(self.loader.batch_size).min(total);
        Progress::new(done, total, Some("items".to_owned()))
    }
}
