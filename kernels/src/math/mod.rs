//! Arithmetic that gives the same bits on every device.
//!
//! Library `ln`, `sin` and `cos` differ between devices, and on CUDA they are slow. These are
//! polynomials with explicit `fma`.

pub(crate) mod intrinsics;

mod elementary;
mod real;
mod value;
mod wide;

pub(crate) use elementary::*;
pub use real::{Precision, Real};
pub use value::Value;
pub use wide::{Wide, product_in_halves};

/// Runs `work`, which must be `#[inline(always)]`, compiled for this processor.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
