//! How many epochs each place of a loader has been through.

use burn::tensor::Device;
use std::{
    collections::HashMap,
    ops::Range,
    sync::{Mutex, MutexGuard},
};

/// The last epoch that each shard has spent.
type Spent = HashMap<Range<usize>, usize>;

/// Shared by a loader and its copies. It counts by place, so a shard that is ahead does not move a late one.
pub(super) struct SpentEpochs {
    before: usize,
    /// Without autodiff, and with it.
    spent: [Mutex<Spent>; 2],
}

impl SpentEpochs {
    pub(super) fn after(epochs: usize) -> Self {
        Self { before: epochs, spent: Default::default() }
    }

    fn on(&self, device: &Device) -> MutexGuard<'_, Spent> {
        self.spent[usize::from(device.is_autodiff())].lock().expect("no holder of the lock panics")
    }

    /// The epochs that all of `places` have been through.
    pub(super) fn spent(&self, device: &Device, places: Range<usize>) -> usize {
        let spent = self.on(device);
        let at = |place| {
            spent.iter().filter(|(shard, _)| shard.contains(&place)).map(|(_, &epoch)| epoch).max()
        };
        // The count can only fall where a shard ends.
        let ends = spent.keys().map(|shard| shard.end).filter(|end| places.contains(end));
        ends.chain([places.start]).map(at).min().flatten().unwrap_or(self.before)
    }

    pub(super) fn spend(&self, device: &Device, shard: Range<usize>, epoch: usize) {
        let mut spent = self.on(device);
        let last = spent.entry(shard).or_default();
        *last = epoch.max(*last);
    }
}
