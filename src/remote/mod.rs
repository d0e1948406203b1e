//! Draws on Burn's remote devices. Only the key and the parameters cross the wire.
//!
//! A client needs nothing but this crate's `remote` feature. Its server must come from [`server`], or have our
//! operations added by [`register`]. [The manual](crate::manual::scale#remote-devices) has an example.

// A build for a client alone has no backend to host, and `server` only returns its error.
#![cfg_attr(not(any(feature = "cube", feature = "flex")), allow(dead_code, unused_variables))]

mod server;

pub use server::{register, register_custom, server};
