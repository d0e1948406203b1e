//! How wide our kernel's reads and writes are.
//!
//! Burn's generated code is right only if each tensor is taken in vectors of the kernel's width or in single
//! elements, and if positions count vectors of that width. Burn's own planner sees to neither.

use burn::tensor::Shape;
use burn_cubecl_fusion::engine::{
    codegen::ir::{FuseBlockConfig, GlobalArgsLaunch, RefLayout, VirtualLayout},
    launch::{runner::VectorizationHandle, vectorization::Vect},
};
use burn_ir::{TensorId, TensorIr};

/// The vectors of each tensor in a block whose last axis is `row` long. `sizes` has the device's widths, widest
/// first, and `viewed` the inputs that are also read through a view.
pub(super) fn choose<'a>(
    row: usize,
    sizes: &[usize],
    inputs: impl Iterator<Item = VectorizationHandle<'a>>,
    viewed: Vec<TensorId>,
    outputs: impl Iterator<Item = &'a TensorIr>,
) -> impl Iterator<Item = (TensorId, Vect)> {
    let width = sizes.iter().copied().find(|&size| row.is_multiple_of(size)).unwrap_or(1);
    let whole_or_single = move |whole: bool| Vect::Aligned(if whole { width } else { 1 });
    let inputs = inputs.map(move |input| {
        let VectorizationHandle::NormalInput(handle, tensor) = input else {
            unreachable!("the fuser takes no quantised tensor")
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
        (tensor.id, vectors)
    });
    inputs.chain(
        outputs.map(move |tensor| (tensor.id, whole_or_single(tensor.shape.last() == Some(&row)))),
    )
}

/// Makes positions count whole vectors of `shape`, in row-major order. Burn would count those of one tensor,
/// which may be read in single elements.
pub(super) fn in_row_major_order(
    shape: &Shape,
    config: &FuseBlockConfig,
    inputs: &mut GlobalArgsLaunch,
) -> FuseBlockConfig {
    let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product());
    inputs.runtime_layouts = shape.iter().copied().chain(strides).collect();
    let ref_layout = RefLayout::Virtual(VirtualLayout::Runtime { pos: 0 });
    FuseBlockConfig { ref_layout, ..config.clone() }
}
