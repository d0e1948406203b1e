//! What is kept between draws, because it is costly to compute or to upload.

use super::whole_buffer;
use crate::math::Value;
use bytemuck::cast_slice;
use cubecl::prelude::*;
use cubecl_common::device::ServiceId;
use std::{
    any::{Any, TypeId},
    convert::Infallible,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard},
};

/// Tables that a distribution keeps, across devices and precisions.
const KEPT_TABLES: usize = 48;
const KEPT_SIZES: usize = 4;

/// Holds at most a fixed number of values, and drops the least used first.
#[derive(derive_more::Debug)]
#[debug("Cache")]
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

    /// The kept value, or else the one that `make` gives.
    ///
    /// # Errors
    ///
    /// That of `make`, which is not kept.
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

/// For what a distribution keeps of each size that it has drawn.
impl<K: Eq + Hash, V: Clone> Default for Cache<K, V> {
    fn default() -> Self {
        Self::new(KEPT_SIZES)
    }
}

/// A table's name, the sizes that it depends on, its type, and its device unless that is the host.
type TableKey = (&'static str, Vec<usize>, TypeId, Option<ServiceId>);

/// A distribution's tables.
#[derive(Debug)]
pub struct Tables(Cache<TableKey, Arc<dyn Any + Send + Sync>>);

impl Default for Tables {
    fn default() -> Self {
        Self(Cache::new(KEPT_TABLES))
    }
}

impl Tables {
    pub(crate) fn on_host<T: Any + Clone + Send + Sync>(
        &self,
        name: &'static str,
        sizes: &[usize],
        make: impl FnOnce() -> T,
    ) -> T {
        let table = self.0.get((name, sizes.into(), TypeId::of::<T>(), None), || Arc::new(make()));
        table.downcast_ref::<T>().expect("the type is in the key").clone()
    }

    pub(crate) fn on_device<V: Value>(
        &self,
        name: &'static str,
        sizes: &[usize],
        client: &Client,
        values: impl FnOnce() -> Vec<V>,
    ) -> BufferArg {
        let key = (name, sizes.into(), TypeId::of::<V>(), Some(client.service_id()));
        let table = self.0.get(key, || Arc::new(client.create_from_slice(cast_slice(&values()))));
        whole_buffer(table.downcast_ref().expect("a device's table is a handle"), size_of::<V>())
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
