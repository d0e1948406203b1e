//! What a plan keeps between draws.

use cubecl::{prelude::*, server::Handle};
use cubecl_common::device::ServiceId;
use std::{any::Any, sync::Mutex};

/// Tables that a plan keeps, across devices and precisions. The oldest goes first.
const KEPT_TABLES: usize = 48;

/// Names a table.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Table {
    Alias(ServiceId),
    HostTransform(ElemType, usize),
    HostAmplitudes(ElemType),
    Amplitudes(ServiceId, ElemType, usize),
    Twiddles(ServiceId, ElemType, Vec<usize>),
}

/// A bounded store of what is costly to compute or to upload.
#[derive(Debug, Default)]
pub struct Tables(Mutex<Vec<(Table, Box<dyn Any + Send>)>>);

impl Tables {
    pub(crate) fn get<T: Clone + Send + 'static>(
        &self,
        name: Table,
        make: impl FnOnce() -> T,
    ) -> T {
        let lock = || self.0.lock().expect("no holder of the lock panics");
        let find = |tables: &[(Table, Box<dyn Any + Send>)]| {
            let (_, table) = tables.iter().find(|(kept, _)| *kept == name)?;
            table.downcast_ref::<T>().cloned()
        };
        if let Some(table) = find(&lock()) {
            return table;
        }
        // Made without the lock, since an upload may wait for a device that is waiting for it.
        let table = make();
        let mut tables = lock();
        if tables.len() == KEPT_TABLES {
            tables.remove(0);
        }
        tables.push((name, Box::new(table.clone())));
        table
    }

    pub(crate) fn uploaded<F: bytemuck::Pod>(
        &self,
        name: Table,
        client: &Client,
        values: impl FnOnce() -> Vec<F>,
    ) -> Handle {
        self.get(name, || client.create_from_slice(bytemuck::cast_slice(&values())))
    }
}
