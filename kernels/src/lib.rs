//! Random numbers for CubeCL kernels and plain Rust, with no Burn in them.
//!
//! The [`engines`] turn a [`Position`] into 32-bit words and the [`samplers`] turn words into
//! values. Each is written once, as a `#[cube]` function that is also ordinary Rust, so a kernel
//! and the host compute the same bits.

// `#[cube]` expands to undocumented helper items, and its bodies have neither iterators nor the
// standard integer methods.
#![allow(
    missing_docs,
    clippy::needless_range_loop,
    clippy::manual_rotate,
    clippy::manual_div_ceil,
    clippy::manual_is_multiple_of
)]

pub mod engines;
pub mod samplers;

// What `burn-rng` builds on. It pins this crate's version, so these may change in any release.
#[doc(hidden)]
pub mod draw;
#[doc(hidden)]
pub mod fft;
#[doc(hidden)]
pub mod rows;
#[doc(hidden)]
pub mod tables;

mod host;
mod intrinsics;
mod launch;
mod math;
mod tabulated;

pub use engines::{Engine, Position};
pub use math::{Real, Wide};
