//! What was done to a model before it was seeded, as far as its random layers saw.
//!
//! A weight does not tell where its value came from, and burn-store does not tell a model what it passed over.

use super::{
    init::{Parameter, is_initialising, survey},
    link::Link,
    relink,
};
use crate::{Error, Result};
use burn::module::Module;
use std::{
    any::type_name,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

// Only its type says that a pass saves or loads. The suite fails if Burn moves these.
const STORES: &str = "burn_store::";
const RECORDS: &str = "burn_core::store::";

#[derive(Clone, Debug, Default)]
pub(super) struct History {
    weights: Option<WeightsFrom>,
    /// Shared by clones, as their lazy weights are.
    was_read: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum WeightsFrom {
    /// A record with a position would have been refused.
    RecordOrKey,
    Store,
}

impl History {
    /// Notes a call that makes Burn draw the lazy weights nearby.
    pub(super) fn read(&self) {
        self.was_read.store(true, Relaxed);
    }

    /// Notes a pass of the visitor `V`, which reads the weights if it saves them.
    pub(super) fn visited_by<V>(&self) {
        if [STORES, RECORDS].into_iter().any(|module| type_name::<V>().starts_with(module)) {
            self.read();
        }
    }

    /// Notes a pass of the mapper `M`.
    pub(super) fn mapped_by<M>(&mut self) {
        if type_name::<M>().starts_with(STORES) {
            self.weights = Some(WeightsFrom::Store);
        } else if type_name::<M>().starts_with(RECORDS) || is_initialising() {
            self.weights = Some(WeightsFrom::RecordOrKey);
        }
    }
}

/// Refuses a model that a store filled whole, as its own checkpoint would have.
pub(super) fn check_no_position_lost(model: &impl Module) -> Result<()> {
    let links = relink::links(model);
    let by_store = links.iter().all(|(_, link)| {
        link.history.weights == Some(WeightsFrom::Store) && link.saved_position().is_none()
    });
    if links.is_empty()
        || !by_store
        || survey(model.clone()).1.iter().any(|weight| weight.is_unkeyed)
    {
        return Ok(());
    }
    let cure = "`model.seeded(key)` and then `load_from`, since burn-store passes over the random position of a \
                model that has no seed (for a file with none, `Init::keeping_weights` allows the other order)";
    Err(Error::invalid("order", "load, then seed", cure))
}

/// Refuses to keep a weight that Burn's generator may have drawn. `is_kept` leaves out those that a rule names.
pub(super) fn check_none_drawn(
    model: &impl Module,
    is_kept: impl Fn(&Parameter) -> bool,
) -> Result<()> {
    let was_read = relink::links(model).iter().any(|(_, Link { position, history, .. })| {
        position.is_none() && history.weights.is_none() && history.was_read.load(Relaxed)
    });
    let parameters = if was_read { survey(model.clone()).1 } else { Vec::new() };
    let Some(kept) = parameters.iter().find(|weight| !weight.is_unkeyed && is_kept(weight)) else {
        return Ok(());
    };
    let cure = "seeded before its model is printed, saved, run or given to `valid`, which make Burn's generator \
                draw it (if you gave it its value, `Init::keeping_weights` says so)";
    Err(Error::invalid("parameter", &kept.path, cure))
}
