//! The types that elements are stored in.

use super::Axis;
use crate::math::Real;
use cubecl::prelude::*;

/// How elements are stored. Signed integers of 8 and 16 bits are the unsigned ones of their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    F16,
    BF16,
    F32,
    F64,
    U8,
    U16,
    U32,
    U64,
    I32,
    I64,
}

impl Storage {
    /// Of the precision that values are computed in.
    pub(crate) fn of<F: Real>() -> Self {
        if size_of::<F>() == 4 { Self::F32 } else { Self::F64 }
    }

    pub fn elem(self) -> ElemType {
        match self {
            Self::F16 => half::f16::elem_type_native(),
            Self::BF16 => half::bf16::elem_type_native(),
            Self::F32 => f32::elem_type_native(),
            Self::F64 => f64::elem_type_native(),
            Self::U8 => u8::elem_type_native(),
            Self::U16 => u16::elem_type_native(),
            Self::U32 => u32::elem_type_native(),
            Self::U64 => u64::elem_type_native(),
            Self::I32 => i32::elem_type_native(),
            Self::I64 => i64::elem_type_native(),
        }
    }

    /// Bytes an element.
    pub fn size(self) -> usize {
        self.elem().size()
    }
}

/// A tensor that a routine reads on the host.
#[derive(Clone, Debug)]
pub struct HostInput<'a> {
    /// Its distinct elements, contiguous.
    pub bytes: &'a [u8],
    pub storage: Storage,
    /// Where it is broadcast: its axes, innermost first, with a stride of 0 on those that repeat.
    pub broadcast: Vec<Axis>,
}
