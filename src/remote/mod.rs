//! Draws on Burn's remote devices. Only the key and the parameters cross the wire.
//!
//! A client needs nothing but this crate's `remote` feature. Its server must come from [`server`], or have our
//! operations added by [`register`]:
//!
//! ```
//! use burn::{remote::RemoteHost, server::WebSocketTransport, tensor::{Device, Tensor}};
//! use burn_rng::prelude::*;
//!
//! let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
//! let host = RemoteHost::websocket(&format!("ws://{}", listener.local_addr()?));
//! let server = burn_rng::remote::server([Device::flex()])?;
//! std::thread::spawn(move || server.serve(WebSocketTransport::from_listener(listener)));
//!
//! let draw = |device: &Device| Tensor::<1>::random_normal([8], 0.0, 1.0, Key::new(1), device);
//! let remote = Device::remote_options(&host).init()?;
//! assert_eq!(draw(&remote).into_data(), draw(&Device::flex()).into_data());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// A build for a client alone has no backend to host, and `server` only returns its error.
#![cfg_attr(not(any(feature = "cube", feature = "flex")), allow(dead_code, unused_variables))]

mod server;

pub use server::{register, register_custom, server};
