//! Sources of keys that live in a device's memory, and so need a backend.

pub mod graph;
mod row_keys;

pub use row_keys::RowKeys;
