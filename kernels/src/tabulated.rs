//! The routine of a sampler that needs a table on the device.

use crate::{
    draw::{Buffers, Draw, HostInput, Routine},
    host,
    launch::{self, whole_buffer},
    samplers::{Alias, AliasLaunch},
    tables::{Table, Tables},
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

impl Routine for Tabulated {
    fn words(&self, events: u64) -> u128 {
        events.into()
    }

    fn run(&self, draw: &Draw, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::fill(&self.0.0, draw, inputs, output);
    }

    fn launch(&self, client: &Client, draw: &Draw, buffers: Buffers) {
        let (alias, tables) = &*self.0;
        let entries =
            tables.uploaded(Table::Alias(client.service_id()), client, || alias.entries.to_vec());
        let arg =
            || AliasLaunch::new(whole_buffer(&entries, size_of::<u32>()), alias.mask, alias.first);
        launch::fill::<Alias>(&arg, client, draw, buffers, 0);
    }
}
