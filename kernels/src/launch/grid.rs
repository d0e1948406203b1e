//! The units of a launch, and the buffers that they address.

use cubecl::{calculate_cube_count_elemwise, prelude::*, server::Handle};

/// Units in a GPU cube.
pub const CUBE_UNITS: usize = 256;
/// The widest load or store that GPUs make in one instruction.
pub(crate) const VECTOR_BYTES: usize = 16;

pub(crate) fn cpu_cores(client: &Client) -> Option<usize> {
    client.properties().hardware.num_cpu_cores.map(|cores| cores as usize)
}

/// The cubes that hold `units` independent units.
pub(crate) fn grid(client: &Client, units: usize) -> (CubeCount, CubeDim) {
    grid_with(client, units, CUBE_UNITS)
}

/// [`grid`], with cubes of `gpu_units` on a GPU.
pub(crate) fn grid_with(client: &Client, units: usize, gpu_units: usize) -> (CubeCount, CubeDim) {
    let per_cube = cpu_cores(client).map_or(gpu_units, |cores| cores.min(units));
    let dim = CubeDim::new_1d(per_cube as u32);
    (calculate_cube_count_elemwise(client, units, dim), dim)
}

/// The narrowest addresses for buffers of `len` elements, leaving room for units past the end.
pub(crate) fn address_type(len: usize) -> AddressType {
    AddressType::from_len(len.saturating_add(len / 2))
}

pub(crate) fn whole_buffer(handle: &Handle, elem_size: usize) -> BufferArg {
    // SAFETY: the length is the handle's own.
    unsafe { BufferArg::from_raw_parts(handle.clone(), handle.size_in_used() as usize / elem_size) }
}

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
