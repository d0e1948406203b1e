//! What is kept between draws, because it is costly to compute or to upload.

use crate::math::Value;
use cubecl::{prelude::*, server::Handle};
use cubecl_common::device::ServiceId;
use std::{
    any::Any,
    convert::Infallible,
    fmt,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard},
};

/// Tables that a distribution keeps, across devices and precisions.
const KEPT_TABLES: usize = 48;

/// Holds at most a fixed number of values, and drops the least used first.
pub struct Cache<K, V>(Mutex<quick_cache::unsync::Cache<K, V>>);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self(Mutex::new(quick_cache::unsync::Cache::new(capacity)))
    }

    fn lock(&self) -> MutexGuard<'_, quick_cache::unsync::Cache<K, V>> {
        self.0.lock().expect("no holder of the lock panics")
    }

    pub fn find(&self, key: &K) -> Option<V> {
        self.lock().get(key).cloned()
    }

    /// The kept value, or else the one that `make` gives. An error is not kept.
    pub fn try_get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        if let Some(value) = self.find(&key) {
            return Ok(value);
        }
        // Made without the lock, since an upload may wait for a device that is waiting for it.
        let value = make()?;
        self.lock().insert(key, value.clone());
        Ok(value)
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let Ok(value) = self.try_get(key, || Ok::<V, Infallible>(make()));
        value
    }
}

impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cache")
    }
}

/// Names a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Table {
    Alias(ServiceId),
    HostTransform(ElemType, usize),
    HostAmplitudes(ElemType),
    Amplitudes(ServiceId, ElemType, usize),
    Twiddles(ServiceId, ElemType, Vec<usize>, bool),
    OnHost(&'static str, ElemType),
    OnDevice(&'static str, ServiceId, ElemType),
}

/// A distribution's tables.
#[derive(Debug)]
pub struct Tables(Cache<Table, Arc<dyn Any + Send + Sync>>);

impl Default for Tables {
    fn default() -> Self {
        Self(Cache::new(KEPT_TABLES))
    }
}

impl Tables {
    pub(crate) fn get<T: Any + Clone + Send + Sync>(
        &self,
        name: Table,
        make: impl FnOnce() -> T,
    ) -> T {
        let table = self.0.get(name, || Arc::new(make()));
        table.downcast_ref::<T>().expect("a name has one type").clone()
    }

    pub(crate) fn uploaded<F: bytemuck::Pod>(
        &self,
        name: Table,
        client: &Client,
        values: impl FnOnce() -> Vec<F>,
    ) -> Handle {
        self.get(name, || client.create_from_slice(bytemuck::cast_slice(&values())))
    }

    /// An uploaded table that depends on nothing but its type.
    pub(crate) fn buffer<V: Value>(
        &self,
        name: &'static str,
        client: &Client,
        values: impl FnOnce() -> Vec<V>,
    ) -> BufferArg {
        let name = Table::OnDevice(name, client.service_id(), V::elem_type_native());
        let handle = self.uploaded(name, client, values);
        let len = handle.size_in_used() as usize / size_of::<V>();
        // SAFETY: the length is the handle's own.
        unsafe { BufferArg::from_raw_parts(handle, len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_keeps_as_many_values_as_its_capacity_and_no_more() {
        let (cache, value) = (Cache::new(4), Arc::new(()));
        for key in 0..4 {
            cache.get(key, || value.clone());
        }
        for key in 0..4 {
            cache.get(key, || unreachable!("{key} is kept"));
        }
        for key in 4..100 {
            cache.get(key, || value.clone());
            cache.get(key, || unreachable!("the newest is kept"));
        }
        assert_eq!(Arc::strong_count(&value), 1 + 4);
    }
}
