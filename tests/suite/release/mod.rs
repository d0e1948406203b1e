//! Programs written against version 0.1.0. They may gain lines, but no line may have to change.

mod kernels_api;
mod tensor_api;
mod training_api;

/// Compiles only if the type has every one of the traits.
macro_rules! implements {
    ($($type:ty),+ => $traits:tt) => {$(
        $crate::release::implements!(@one $type, $traits);
    )+};
    (@one $type:ty, ($($traits:tt)+)) => {
        const _: fn() = || {
            fn check<T: $($traits)+>() {}
            check::<$type>();
        };
    };
}
use implements;
