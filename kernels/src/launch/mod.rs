//! What a backend can run: which words make which element, which unit writes it, and in what type.

mod cache;
mod cursor;
mod device_storage;
mod grid;
mod host_storage;
mod inline_sampler;
mod part;
mod routine;
mod row_keys;
mod start;
mod storage;
mod team;

pub use cache::{Cache, Tables};
pub use cursor::CursorUpdate;
pub use device_storage::{stored, stored_scalar};
pub use grid::CUBE_UNITS;
pub use inline_sampler::{InlineSampler, Place};
pub use part::{Axis, Part};
pub use routine::{Buffers, Routine};
pub use row_keys::{FoldIds, state_at};
pub use storage::{HostInput, Storage};
pub use team::{Fold, PLANE_UNITS, Team, across_team, fold_columns, folded};
pub(crate) use {grid::*, host_storage::*, inline_sampler::*, part::*, start::*};

use crate::engines::Position;
use cubecl::prelude::Client;
use std::sync::Arc;

/// How a job's events lie on the stream and in the output, whatever their distribution.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Where event 0 of the whole tensor starts. With row keys, it gives their engine and greatest offset.
    pub position: Position,
    pub part: Part,
    pub keyed: Option<Keyed>,
    pub storage: Storage,
    /// Inferred from the device unless given.
    pub blueprint: Option<Blueprint>,
}

/// The runs of a part that each row's key serves. Such a part's outermost axis has a stride of 0.
#[derive(Clone, Debug)]
pub struct Keyed {
    /// Runs that come before the part's first.
    pub first_run: usize,
    pub runs_a_key: usize,
    /// The keys as engines' states, for the host. A launch finds them in its cursor.
    pub states: Arc<[u32]>,
}

/// How a launch shares the output among its units. Values do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blueprint {
    /// Neighbouring units write neighbouring vectors, so that a GPU's stores coalesce.
    Interleaved,
    /// Each unit writes one long run, so that CPU cores share no cache line.
    Blocked,
}

impl Blueprint {
    pub(crate) fn of(layout: &Layout, client: &Client) -> Self {
        layout.blueprint.unwrap_or(match cpu_cores(client) {
            Some(_) => Self::Blocked,
            None => Self::Interleaved,
        })
    }
}
