//! The random position that a model's layers and streams share.

use crate::Key;
use std::sync::{Arc, Mutex, MutexGuard};

/// A model's whole random state, as it is saved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tally {
    pub root: Key,
    /// Keys handed out in training.
    pub count: u64,
    /// Keys handed out under `valid()` since the last one in training.
    pub side_count: u64,
}

/// A tally that moves through `&self`. Clones share it, since Burn clones a model at every optimiser step.
#[derive(Clone, Debug)]
pub(super) struct Position(Arc<Mutex<State>>);

#[derive(Clone, Debug)]
struct State {
    tally: Tally,
    /// What the counts are folded into: the root, or a replica's key.
    base: Key,
    /// The last entry that was loaded, of whichever key.
    loaded: Option<Tally>,
    /// The position that this one is a replica of.
    parent: Option<Position>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder of the lock panics")
}

impl Position {
    pub(super) fn starting_at(root: Key) -> Self {
        let tally = Tally { root, count: 0, side_count: 0 };
        Self::of(State { tally, base: root, loaded: None, parent: None })
    }

    fn of(state: State) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn tally(&self) -> Tally {
        lock(&self.0).tally
    }

    pub(super) fn loaded(&self) -> Option<Tally> {
        lock(&self.0).loaded
    }

    /// A position that is equal now, and moves apart.
    pub(super) fn forked(&self) -> Self {
        Self::of(State { parent: None, ..lock(&self.0).clone() })
    }

    /// A position that counts on from `start` with keys of its own, and takes this one along.
    pub(super) fn replica(&self, start: Tally, rank: usize) -> Self {
        let base = lock(&self.0).base.fold_in("replica").fold_in(rank);
        Self::of(State { tally: start, base, loaded: None, parent: Some(self.clone()) })
    }

    /// Goes to `tally` if it is of this position's key. Any other would undo the user's seed.
    pub(super) fn load(&self, tally: Tally) {
        let mut state = lock(&self.0);
        state.loaded = Some(tally);
        if tally.root == state.tally.root {
            state.tally = tally;
        }
    }

    /// A key that no other call gives.
    pub(super) fn next_key(&self, validating: bool) -> Key {
        let mut state = lock(&self.0);
        let Tally { count, side_count, .. } = state.tally;
        let key = state.base.fold_in(count);
        if validating {
            state.reach((count, side_count + 1));
            return key.fold_in("valid").fold_in(side_count + 1);
        }
        state.reach((count + 1, 0));
        key
    }
}

impl State {
    /// A parent ends at the greatest of its replicas' counts, in whatever order they arrive.
    fn reach(&mut self, counts: (u64, u64)) {
        let Tally { count, side_count, .. } = &mut self.tally;
        (*count, *side_count) = counts.max((*count, *side_count));
        if let Some(parent) = &self.parent {
            lock(&parent.0).reach(counts);
        }
    }
}
