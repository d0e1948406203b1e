//! The conversion of computed values to their stored type.

use cubecl::{ir::FloatKind, prelude::*};

/// Rounds to nearest, ties to even.
#[cube]
pub(crate) fn stored<V: Numeric, O: Numeric, N: Size>(values: Vector<V, N>) -> Vector<O, N> {
    let by_hand = needs_bf16_by_hand::<O>();
    if comptime!(by_hand) {
        let floats = Vector::<f32, N>::cast_from(values);
        let bits = Vector::<u32, N>::reinterpret(floats);
        let sixteen = Vector::new(16u32);
        let rounded =
            (bits + Vector::new(0x7fffu32) + ((bits >> sixteen) & Vector::new(1u32))) >> sixteen;
        let halves = select_many(floats.equal(&floats), rounded, Vector::new(0x7fc0u32));
        Vector::<O, N>::reinterpret(Vector::<u16, N>::cast_from(halves))
    } else {
        Vector::<O, N>::cast_from(values)
    }
}

#[cube]
pub(crate) fn stored_scalar<V: Numeric, O: Numeric>(value: V) -> O {
    stored::<V, O, Const<1>>(Vector::new(value)).extract(0usize)
}

/// On a CPU without bf16 instructions, LLVM calls a library function that the runtime may not find.
#[cube]
#[allow(clippy::extra_unused_type_parameters)] // Used in the expansion.
fn needs_bf16_by_hand<O: Numeric>() -> comptime_type!(bool) {
    intrinsic!(|scope| {
        let on_cpu =
            cubecl::frontend::comptime::hardware_properties::expand(scope).num_cpu_cores.is_some();
        on_cpu && O::elem_type(scope) == ElemType::Float(FloatKind::BF16)
    })
}
