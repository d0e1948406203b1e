//! The types that samplers compute in.

use cubecl::prelude::*;

/// A float or an integer of 32 or 64 bits.
pub trait Value:
    Numeric + bytemuck::Pod + Cast + Into<NativeExpand<Self>> + sealed::Convert
{
}

mod sealed {
    /// `as` between any two [`Value`](super::Value) types, by double dispatch.
    pub trait Convert: Sized {
        fn host_convert<T: Convert>(self) -> T;
        fn of_f32(x: f32) -> Self;
        fn of_f64(x: f64) -> Self;
        fn of_u32(x: u32) -> Self;
        fn of_i32(x: i32) -> Self;
        fn of_u64(x: u64) -> Self;
        fn of_i64(x: i64) -> Self;
    }
}

macro_rules! values {
    ($($value:ty: $of:ident),*) => {
        values!(@each [$($value: $of),*] $($value: $of),*);
    };
    (@each $all:tt $($value:ty: $of:ident),*) => {$(
        impl Value for $value {}

        impl sealed::Convert for $value {
            #[inline(always)]
            fn host_convert<T: sealed::Convert>(self) -> T {
                T::$of(self)
            }

            values!(@casts $all);
        }
    )*};
    (@casts [$($source:ty: $of:ident),*]) => {$(
        #[inline(always)]
        fn $of(x: $source) -> Self {
            x as Self
        }
    )*};
}

values!(f32: of_f32, f64: of_f64, u32: of_u32, i32: of_i32, u64: of_u64, i64: of_i64);
