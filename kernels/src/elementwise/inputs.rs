//! The tensors that a sampler reads.

use crate::{math::Value, samplers::Inputs};
use cubecl::{
    prelude::*,
    std::tensor::{
        is_contiguous,
        layout::linear::{LinearView, linear_view},
    },
};

/// Up to four tensors, indexed by logical position whatever their strides.
pub(crate) type InputViews<I, N> = Sequence<LinearView<'static, Vector<I, N>>>;

/// `wanted` if every tensor can be read in vectors of that size, else 1.
pub(crate) fn vector_size(tensors: &[TensorBinding], wanted: usize) -> usize {
    let fits = |tensor: &TensorBinding| {
        let last = tensor.shape.len() - 1;
        is_contiguous(&tensor.shape, &tensor.strides)
            || (tensor.strides[last] == 1
                && tensor.shape[last] % wanted == 0
                && tensor.strides[..last].iter().all(|stride| stride % wanted == 0))
    };
    if tensors.iter().all(fits) { wanted } else { 1 }
}

pub(crate) fn arg<I: Numeric, N: Size>(
    tensors: &[TensorBinding],
) -> SequenceArg<LinearView<'static, Vector<I, N>>> {
    tensors.iter().cloned().map(linear_view).collect()
}

/// Tensor `number`'s vector number `index`, or zeros if there is no such tensor.
#[cube]
pub(super) fn read<I: Numeric, N: Size, V: Value>(
    views: &InputViews<I, N>,
    #[comptime] number: usize,
    index: usize,
) -> Vector<V, N> {
    let count = views.len();
    if comptime!(number < count) {
        Vector::<V, N>::cast_from(views[number].read_unchecked(index))
    } else {
        Vector::<V, N>::from_int(0)
    }
}

/// The tensors' entries for element `index`, which share a vector with their neighbours'.
#[cube]
pub(super) fn entries<I: Numeric, N: Size, V: Value>(
    views: &InputViews<I, N>,
    vector: usize,
    #[comptime] lane: usize,
) -> Inputs<V> {
    Inputs::<V> {
        first: read::<I, N, V>(views, 0usize, vector).extract(lane),
        second: read::<I, N, V>(views, 1usize, vector).extract(lane),
        third: read::<I, N, V>(views, 2usize, vector).extract(lane),
        fourth: read::<I, N, V>(views, 3usize, vector).extract(lane),
    }
}
