//! PyTorch's two generators. Their values follow PyTorch, and not this crate's contract.

pub mod cpu;
pub mod cuda;

use crate::{
    launch::Storage,
    math::{Real, intrinsics::convert},
};
use half::{bf16, f16};

/// `x` as a tensor of this storage holds it. Like PyTorch, it reaches half precision through `f32`.
#[inline(always)]
pub fn held<F: Real>(x: F, storage: Storage) -> F {
    match storage {
        Storage::F16 => convert(f16::from_f32(convert(x)).to_f32()),
        Storage::BF16 => convert(bf16::from_f32(convert(x)).to_f32()),
        _ => x,
    }
}
