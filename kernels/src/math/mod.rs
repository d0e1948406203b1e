//! Arithmetic that gives the same bits on every device.
//!
//! Library `ln`, `sin` and `cos` differ between devices, and on CUDA they are slow. These are
//! polynomials with explicit `fma`.

mod elementary;
mod real;
mod wide;

pub(crate) use elementary::*;
pub use real::Real;
pub use wide::Wide;
