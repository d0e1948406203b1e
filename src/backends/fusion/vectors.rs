//! How wide our kernel's reads and writes are.
//!
//! Burn's generated code is right only if each tensor is taken in vectors of the kernel's width or in single
//! elements, and if positions count vectors of that width. Burn's own planner sees to neither.

use burn::tensor::Shape;
use burn_cubecl_fusion::engine::{
    codegen::ir::{GlobalArgsLaunch, RefLayout, VirtualLayout},
    launch::{runner::VectorizationHandle, vectorization::Vect},
};
use burn_ir::{TensorId, TensorIr};

/// The vectors of each tensor in a block whose last axis is `row` long, a multiple of `width`. `viewed` has the
/// inputs that are also read through a view.
pub(super) fn choose<'a>(
    row: usize,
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
        let mut axes = tensor.shape.iter().zip(handle.strides.iter()).rev();
        let vectors = match axes.next() {
            None | Some((1, _)) => Vect::Broadcasted,
            Some((_, &stride)) => whole_or_single(
                stride == 1
                    && axes.all(|(&len, stride)| len == 1 || stride.is_multiple_of(width))
                    && !viewed.contains(&tensor.id),
            ),
        };
        Some((tensor.id, vectors))
    });
    inputs.chain(
        outputs.map(move |tensor| (tensor.id, whole_or_single(tensor.shape.last() == Some(&row)))),
    )
}

/// Makes positions count whole vectors of `shape`, in row-major order. Burn would count those of one tensor,
/// which may be read in single elements.
pub(super) fn row_major(shape: &Shape, inputs: &mut GlobalArgsLaunch) -> RefLayout {
    let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product());
    inputs.runtime_layouts = shape.iter().copied().chain(strides).collect();
    RefLayout::Virtual(VirtualLayout::Runtime { pos: 0 })
}
