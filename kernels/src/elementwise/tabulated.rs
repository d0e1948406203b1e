//! The routine of a sampler that needs a table on the device.

use super::{host, launch};
use crate::{
    families::discrete::alias::{Alias, AliasLaunch},
    launch::{Buffers, HostInput, Layout, Routine, Tables},
};
use cubecl::prelude::Client;
use std::{mem::MaybeUninit, sync::Arc};

/// An [`Alias`] table, uploaded once for each device and shared by clones.
#[derive(Clone, Debug)]
pub struct Tabulated(Arc<(Alias, Tables)>);

impl From<Alias> for Tabulated {
    fn from(alias: Alias) -> Self {
        Self(Arc::new((alias, Tables::default())))
    }
}

// SAFETY: it runs as any sampler does, and masks each index into its table.
unsafe impl Routine for Tabulated {
    fn words(&self, events: u64) -> u128 {
        events.into()
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::fill(&self.0.0, layout, inputs, output);
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (alias, tables) = &*self.0;
        let entries = || tables.on_device("alias", &[], client, || alias.entries.to_vec());
        let arg = || AliasLaunch::new(entries(), alias.mask, alias.first);
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { launch::<Alias>(&arg, client, layout, buffers, 0) };
    }
}
