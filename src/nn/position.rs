//! The random position that a model's streams and layers share, and how a copy gets one of its own.
//!
//! Clones share a position, since Burn clones a model at every optimiser step. A load must not move the
//! other clones, yet the loaded copy's layers must follow its stream, whether they come before it or
//! after. Burn marks neither the start nor the end of a pass over a model. So every pass gives the links
//! that it visits a new [`Slot`], and a load puts a new position in that slot.

use crate::{Key, keys::Window};
use std::{
    cell::RefCell,
    sync::{Arc, Mutex, MutexGuard, Weak},
};

/// A model's whole random state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tally {
    pub root: Key,
    /// Keys handed out in training.
    pub count: u64,
    /// Keys handed out under `valid()` since the last one in training.
    pub side_count: u64,
}

/// A tally, and the streams and layers that were seeded with it.
#[derive(Debug)]
pub(super) struct Shared {
    tally: Tally,
    members: Vec<Weak<Member>>,
}

pub(super) type SharedRef = Arc<Mutex<Shared>>;

/// Holds the position of one copy of a model.
type Slot = Mutex<SharedRef>;

/// One stream or layer. All its clones hold the same value.
#[derive(Debug)]
struct Member {
    /// Its place in a pass over the model.
    number: usize,
    path: String,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder of the lock panics")
}

impl Shared {
    pub(super) fn starting_at(root: Key) -> SharedRef {
        Arc::new(Mutex::new(Self {
            tally: Tally { root, count: 0, side_count: 0 },
            members: Vec::new(),
        }))
    }

    /// A position that is equal now, and moves apart.
    pub(super) fn forked(shared: &SharedRef) -> SharedRef {
        let shared = lock(shared);
        Arc::new(Mutex::new(Self { tally: shared.tally, members: shared.members.clone() }))
    }
}

/// One stream's or layer's tie to its model's position.
#[derive(Clone, Debug)]
pub(super) struct Link {
    slot: Arc<Slot>,
    member: Arc<Member>,
    pub validating: bool,
    /// The rows that this copy of the model is given, if it is a micro-batch's.
    pub window: Option<Window>,
}

impl Link {
    /// A new member of `shared`.
    pub(super) fn joining(shared: &SharedRef, path: String) -> Self {
        let members = &mut lock(shared).members;
        let member = Arc::new(Member { number: members.len(), path });
        members.push(Arc::downgrade(&member));
        Self { slot: Arc::new(Mutex::new(shared.clone())), member, validating: false, window: None }
    }

    pub(super) fn shared(&self) -> SharedRef {
        lock(&self.slot).clone()
    }

    pub(super) fn moved_to(self, shared: SharedRef) -> Self {
        Self { slot: Arc::new(Mutex::new(shared)), ..self }
    }

    pub(super) fn path(&self) -> &str {
        &self.member.path
    }

    pub(super) fn tally(&self) -> Tally {
        lock(&self.shared()).tally
    }

    /// A key that no other call gives.
    pub(super) fn next_key(&self) -> Key {
        let shared = self.shared();
        let tally = &mut lock(&shared).tally;
        let key = tally.root.fold_in(tally.count);
        if self.validating {
            tally.side_count += 1;
            key.fold_in("valid").fold_in(tally.side_count)
        } else {
            (tally.count, tally.side_count) = (tally.count + 1, 0);
            key
        }
    }

    pub(super) fn valid(&self) -> Self {
        Self { validating: true, ..self.clone() }
    }

    pub(super) fn train(self) -> Self {
        Self { validating: false, ..self }
    }

    /// This link in the slot of the pass that `mapper` is making.
    pub(super) fn in_pass_of<M>(self, mapper: &M) -> Self {
        let mapper = (std::ptr::from_ref(mapper).addr(), std::any::type_name::<M>());
        let (shared, number) = (self.shared(), self.member.number);
        let slot = PASSES.with_borrow_mut(|passes| {
            passes.retain(|pass| pass.mapper == mapper && pass.slot.strong_count() > 0);
            let last =
                passes.extract_if(.., |pass| pass.from.as_ptr() == Arc::as_ptr(&shared)).next();
            // One pass meets the members in order, so a step back starts another.
            let slot =
                last.filter(|pass| pass.number < number).and_then(|pass| pass.slot.upgrade());
            let from = Arc::downgrade(&shared);
            let slot = slot.unwrap_or_else(|| Arc::new(Mutex::new(shared)));
            passes.push(Pass { mapper, from, number, slot: Arc::downgrade(&slot) });
            slot
        });
        Self { slot, ..self }
    }

    /// The move of this copy of the model, and of no other, to a loaded tally.
    pub(super) fn load(&self, tally: Tally) -> Load {
        // With no clone anywhere, the position itself moves. Layers outside the pass then follow too.
        let alone = lock(&self.shared()).members.iter().all(|member| member.strong_count() <= 1);
        Load { slot: self.slot.clone(), tally, alone }
    }
}

/// A load that has not been applied yet.
pub(super) struct Load {
    slot: Arc<Slot>,
    tally: Tally,
    alone: bool,
}

impl Load {
    pub(super) fn apply(self) {
        let mut shared = lock(&self.slot);
        if !self.alone {
            *shared = Shared::forked(&shared);
        }
        lock(&shared).tally = self.tally;
    }
}

/// How far a mapper has come among the members of one position.
struct Pass {
    /// Its address and type.
    mapper: (usize, &'static str),
    from: Weak<Mutex<Shared>>,
    number: usize,
    slot: Weak<Slot>,
}

thread_local! {
    static PASSES: RefCell<Vec<Pass>> = const { RefCell::new(Vec::new()) };
}
