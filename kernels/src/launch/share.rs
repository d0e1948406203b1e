//! Independent items, shared among units.

use super::{cpu_cores, grid};
use cubecl::prelude::*;

/// A unit's consecutive items.
#[derive(CubeType, CubeLaunch)]
pub(crate) struct Share {
    items: usize,
    per_unit: usize,
}

#[cube]
impl Share {
    pub(crate) fn start(&self) -> usize {
        min(ABSOLUTE_POS * self.per_unit, self.items)
    }

    pub(crate) fn end(&self) -> usize {
        min(self.start() + self.per_unit, self.items)
    }
}

impl Share {
    /// Gives each of a CPU's cores one run of the items, and each unit of a GPU one item.
    pub(crate) fn launch(client: &Client, items: usize) -> (CubeCount, CubeDim, ShareLaunch) {
        let units = Self::units(client, items);
        let (cubes, dim) = grid(client, units);
        (cubes, dim, ShareLaunch::new(items, items.div_ceil(units)))
    }

    /// The units that get any item.
    pub(crate) fn units(client: &Client, items: usize) -> usize {
        cpu_cores(client).map_or(items, |cores| cores.min(items))
    }
}
