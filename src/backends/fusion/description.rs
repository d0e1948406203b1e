//! A job as Burn's fusion sees it.
//!
//! Burn passes an op's scalars to a fused kernel, but not the op. So a draw that can fuse waits in a table for as long
//! as its op lives, and its one scalar is its ticket. Cached plans ignore the values of scalars.

use crate::draw::{Job, Operands};
use burn_ir::{CustomOpIr, ScalarIr, TensorIr};
use burn_rng_kernels::__private::InlineDraw;
use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
};

/// The id of every op that can fuse.
pub(super) const INLINE: &str = "burn_rng::inline";
/// A stand-in reads at most this many tensors.
const MOST_INPUTS: usize = 2;

pub(super) fn waiting() -> MutexGuard<'static, BTreeMap<u64, InlineDraw>> {
    static WAITING: Mutex<BTreeMap<u64, InlineDraw>> = Mutex::new(BTreeMap::new());
    WAITING.lock().expect("nothing panics while it holds the lock")
}

/// Keeps a draw among those that are [`waiting`].
#[derive(Debug)]
pub(super) struct Ticket(u64);

impl Ticket {
    fn new(draw: InlineDraw) -> Self {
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
    output: &TensorIr,
) -> (CustomOpIr, Option<Ticket>) {
    let Operands { inputs, cursor, recycled } = operands;
    let tensors: Vec<_> = inputs.iter().chain(cursor).chain(recycled).cloned().collect();
    let outputs = std::slice::from_ref(output);
    let suits = tensors.len() == inputs.len()
        && inputs.len() <= MOST_INPUTS
        && inputs.iter().all(|input| input.dtype == output.dtype);
    let client = job.target.backend.client().filter(|_| suits);
    let draw = client.and_then(|client| InlineDraw::of(&*job.routine, &job.layout, &client));
    let ticket = draw.map(Ticket::new);
    let op = match &ticket {
        Some(Ticket(number)) => {
            CustomOpIr::with_scalars(INLINE, &tensors, outputs, vec![ScalarIr::UInt(*number)])
        }
        None => CustomOpIr::new("burn_rng::draw", &tensors, outputs),
    };
    (op, ticket)
}
