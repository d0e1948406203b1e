//! Arithmetic that gives the same bits on every device.
//!
//! Library `ln`, `sin` and `cos` differ between devices, and on CUDA they are slow. These are
//! polynomials with explicit `fma`.

pub(crate) mod intrinsics;

#[cfg(feature = "cuda")]
mod cuda_root;
mod elementary;
mod real;
mod simd;
mod value;
mod wide;

pub(crate) use elementary::*;
pub use real::{Precision, Real};
pub use simd::hold_to_avx2;
pub(crate) use simd::*;
pub use value::Value;
pub use wide::{Wide, product_in_halves};
