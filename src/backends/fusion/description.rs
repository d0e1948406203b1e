//! A job as Burn's fusion sees it.
//!
//! Burn passes an op's scalars to a fused kernel, but not the op. So a draw that can fuse waits in a table for as long
//! as its op lives, and its one scalar is its ticket. Cached plans ignore the values of scalars.

use crate::draw::{Job, Operands};
use burn_ir::{CustomOpIr, ScalarIr, TensorIr};
use burn_rng_kernels::__private::Inline;
use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
};

/// The id of an op that can fuse.
pub(super) const INLINE: &str = "burn_rng::inline";
/// The same, where the last input is a cursor.
pub(super) const INLINE_AT_CURSOR: &str = "burn_rng::inline_at_cursor";

pub(super) fn waiting() -> MutexGuard<'static, BTreeMap<u64, Inline>> {
    static WAITING: Mutex<BTreeMap<u64, Inline>> = Mutex::new(BTreeMap::new());
    WAITING.lock().expect("nothing panics while it holds the lock")
}

/// Keeps a draw among those that are [`waiting`].
#[derive(Debug)]
pub(super) struct Ticket(u64);

impl Ticket {
    fn new(draw: Inline) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        waiting().insert(number, draw);
        Self(number)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        waiting().remove(&self.0);
    }
}

pub(super) fn describe(
    job: &Job,
    operands: &Operands<TensorIr>,
    outputs: &[TensorIr],
) -> (CustomOpIr, Option<Ticket>) {
    let Operands { inputs, cursor, recycled } = operands;
    let tensors: Vec<_> = inputs.iter().chain(cursor).chain(recycled).cloned().collect();
    let client = job.target.backend.client().filter(|_| recycled.is_none());
    let draw = client.and_then(|client| Inline::of(&*job.routine, &job.layout, &client));
    let ticket = draw.map(Ticket::new);
    let op = match &ticket {
        Some(Ticket(number)) => {
            let id = if cursor.is_some() { INLINE_AT_CURSOR } else { INLINE };
            CustomOpIr::with_scalars(id, &tensors, outputs, vec![ScalarIr::UInt(*number)])
        }
        None => CustomOpIr::new("burn_rng::draw", &tensors, outputs),
    };
    (op, ticket)
}
