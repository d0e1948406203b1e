//! Which replica a clone of a model is.
//!
//! Burn tells a replica no rank. But both of its strategies clone the model on one thread, in the order of the
//! devices, and fork each clone on a thread of its own. So a clone gets a ticket with its number, and a fork on
//! another thread redeems it. Nothing in a ticket depends on when that happens.

use crate::nn::position::{Position, Snapshot, lock};
use std::{
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
};

#[derive(Debug, Default)]
pub(super) struct Lineage {
    clones: Arc<Mutex<Clones>>,
    ticket: Mutex<Option<Ticket>>,
}

/// The clones of one value.
#[derive(Debug, Default)]
struct Clones {
    count: usize,
    /// Where the first was made. By the second, the first may already have moved the position.
    start: Option<Snapshot>,
}

#[derive(Debug)]
struct Ticket {
    rank: usize,
    start: Snapshot,
    made_on: ThreadId,
    siblings: Arc<Mutex<Clones>>,
}

impl Ticket {
    fn has_travelled(&self) -> bool {
        self.made_on != thread::current().id()
    }
}

/// A passing clone, such as the one that is saved, gives its number back.
impl Drop for Ticket {
    fn drop(&mut self) {
        let mut siblings = lock(&self.siblings);
        if !self.has_travelled() && siblings.count == self.rank + 1 {
            siblings.count = self.rank;
            siblings.start.take_if(|_| self.rank == 0);
        }
    }
}

impl Lineage {
    pub(super) fn of_clone(&self, position: &Position) -> Self {
        // A DDP worker clones its model once more before it forks. The ticket moves, so no two can redeem it.
        let ticket = self.take_travelled().unwrap_or_else(|| {
            let mut clones = lock(&self.clones);
            let (rank, start) = (clones.count, *clones.start.get_or_insert(position.snapshot()));
            clones.count += 1;
            Ticket { rank, start, made_on: thread::current().id(), siblings: self.clones.clone() }
        });
        Self { clones: Arc::default(), ticket: Mutex::new(Some(ticket)) }
    }

    /// The start and the rank of a clone that was made on another thread.
    pub(super) fn place_as_replica(&self) -> Option<(Snapshot, usize)> {
        self.take_travelled().map(|ticket| (ticket.start, ticket.rank))
    }

    fn take_travelled(&self) -> Option<Ticket> {
        lock(&self.ticket).take_if(|ticket| ticket.has_travelled())
    }

    /// The learner resumes by loading into a clone, which then stands in for the original. So its own clones
    /// get the numbers that the original's would have.
    pub(super) fn loaded(self, start: Snapshot) -> Self {
        if let Some(ticket) = &mut *lock(&self.ticket) {
            ticket.start = start;
            *lock(&self.clones) = Clones { count: ticket.rank, start: None };
        }
        self
    }
}
