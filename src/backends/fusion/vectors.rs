//! How wide our kernel's reads and writes are.
//!
//! Burn's generated code is right only if each tensor is taken in vectors of the kernel's width or in single
//! elements, and if positions count vectors of that width. Burn's own planner sees to neither.

use super::walk::Order;
use burn_cubecl_fusion::engine::{
    codegen::ir::{GlobalArgsLaunch, RefLayout, VirtualLayout},
    launch::{runner::VectorizationHandle, vectorization::Vect},
};
use burn_ir::{TensorId, TensorIr};

/// The vectors of each tensor in a block whose vectors' axis is a multiple of `width` long. `viewed` has the
/// inputs that are also read through a view.
pub(super) fn choose<'a, 'o>(
    order: &'o Order,
    width: usize,
    inputs: impl Iterator<Item = VectorizationHandle<'a>>,
    viewed: Vec<TensorId>,
    outputs: impl Iterator<Item = &'a TensorIr>,
) -> impl Iterator<Item = (TensorId, Vect)> {
    let whole_or_single = move |whole: bool| Vect::Aligned(if whole { width } else { 1 });
    let inputs = inputs.filter_map(move |input| {
        let (handle, tensor) = match input {
            VectorizationHandle::NormalInput(handle, tensor) => (handle, tensor),
            VectorizationHandle::QuantValues(_, packed) => {
                return Some((packed.id, Vect::Aligned(1)));
            }
            VectorizationHandle::QuantParams => return None,
        };
        let mut axes = tensor.shape.iter().zip(handle.strides.iter()).enumerate();
        let vectors = match tensor.shape.get(order.axis) {
            None | Some(1) => Vect::Broadcasted,
            Some(_) => whole_or_single(
                !viewed.contains(&tensor.id)
                    && axes.all(|(axis, (&len, &stride))| match axis == order.axis {
                        true => stride == 1,
                        false => len == 1 || stride.is_multiple_of(width),
                    }),
            ),
        };
        Some((tensor.id, vectors))
    });
    inputs.chain(outputs.map(move |tensor| {
        (tensor.id, whole_or_single(tensor.shape.get(order.axis) == order.shape.get(order.axis)))
    }))
}

/// Makes positions count whole vectors in this order. Burn would count those of one tensor, which may be read in
/// single elements.
pub(super) fn counted_in(order: &Order, inputs: &mut GlobalArgsLaunch) -> RefLayout {
    inputs.runtime_layouts = order.shape.iter().chain(&order.strides).copied().collect();
    RefLayout::Virtual(VirtualLayout::Runtime { pos: 0 })
}
