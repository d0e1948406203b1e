//! The random position that a model's layers and streams share.

use crate::Key;
use std::sync::{Arc, Mutex, MutexGuard};

/// A model's whole random state, as it is saved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Snapshot {
    pub root: Key,
    /// Keys handed out in training.
    pub count: u64,
    /// Keys handed out under `valid()` since the last one in training.
    pub validation_count: u64,
}

/// Counts that move through `&self`. Clones share them, since Burn clones a model at every optimiser step.
#[derive(Clone, Debug)]
pub(super) struct Position(Arc<Mutex<State>>);

#[derive(Clone, Debug)]
struct State {
    snapshot: Snapshot,
    /// What the counts are folded into: the root, or a replica's key.
    base: Key,
    /// The last entry that was loaded, of whichever key.
    loaded: Option<Snapshot>,
    /// The position that this one is a replica of.
    parent: Option<Position>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder of the lock panics")
}

impl Position {
    pub(super) fn starting_at(root: Key) -> Self {
        let snapshot = Snapshot { root, count: 0, validation_count: 0 };
        Self::of(State { snapshot, base: root, loaded: None, parent: None })
    }

    fn of(state: State) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        lock(&self.0).snapshot
    }

    pub(super) fn loaded(&self) -> Option<Snapshot> {
        lock(&self.0).loaded
    }

    /// A position that is equal now, and moves apart.
    pub(super) fn forked(&self) -> Self {
        Self::of(State { parent: None, ..lock(&self.0).clone() })
    }

    /// A position that counts on from `start` with keys of its own, and takes this one along.
    pub(super) fn replica(&self, start: Snapshot, rank: usize) -> Self {
        let base = lock(&self.0).base.fold_in("replica").fold_in(rank);
        Self::of(State { snapshot: start, base, loaded: None, parent: Some(self.clone()) })
    }

    /// Goes to `snapshot` if it is of this position's key. Any other would undo the user's seed.
    pub(super) fn load(&self, snapshot: Snapshot) {
        let mut state = lock(&self.0);
        state.loaded = Some(snapshot);
        if snapshot.root == state.snapshot.root {
            state.snapshot = snapshot;
        }
    }

    /// A key that no other call gives.
    pub(super) fn next_key(&self, validating: bool) -> Key {
        let mut state = lock(&self.0);
        let Snapshot { count, validation_count, .. } = state.snapshot;
        let key = state.base.fold_in(count);
        if validating {
            state.reach((count, validation_count + 1));
            return key.fold_in("valid").fold_in(validation_count + 1);
        }
        state.reach((count + 1, 0));
        key
    }
}

impl State {
    /// A parent ends at the greatest of its replicas' counts, in whatever order they arrive.
    fn reach(&mut self, counts: (u64, u64)) {
        let Snapshot { count, validation_count, .. } = &mut self.snapshot;
        (*count, *validation_count) = counts.max((*count, *validation_count));
        if let Some(parent) = &self.parent {
            lock(&parent.0).reach(counts);
        }
    }
}
