//! Random numbers for CubeCL kernels and plain Rust, with no Burn in them.
//!
//! The [`engines`] turn a [`Position`] into 32-bit words and the [`samplers`] turn words into
//! values. Each is written once, as a `#[cube]` function that is also ordinary Rust, so a kernel
//! and the host compute the same bits.
//!
//! ```
//! use burn_rng_kernels::{Position, Wide, engines::Words, samplers::{Normal, unit_f32}};
//! use cubecl::prelude::*;
//!
//! // Launch it with `Words::new(position).arg()`. Each unit takes one block of four words.
//! #[cube(launch)]
//! fn jitter(start: &Words, output: &mut [f32]) {
//!     let mut words = start.seek(Wide::from_index(ABSOLUTE_POS));
//!     let block = words.next_block();
//!     output[ABSOLUTE_POS] = unit_f32(block.c) * Normal::<f32>::standard().value(block, 0usize);
//! }
//!
//! // The same calls on the host.
//! fn main() {
//!     let block = Words::new(Position::default()).next_block();
//!     assert_eq!(block.a, 0x6627e8d5);
//!     assert!(Normal::<f32>::standard().value(block, 0).abs() < Normal::<f32>::REACH as f32);
//! }
//! ```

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
