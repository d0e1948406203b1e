//! The gradient of values that each depend on one element of every parameter.

use super::{expanded, nudge, widened};
use crate::{
    backends::{self, adopt, with_backward},
    distributions::with_real,
    draw::{Job, Plan, Target},
};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::FloatTensorOps},
    tensor::{Shape, Tensor},
};
use burn_rng_kernels::__private::rows::Dots;
use std::sync::Arc;

pub(crate) fn flat(tensor: DispatchTensor) -> Tensor<1> {
    let len = tensor.shape().num_elements();
    Tensor::from_dispatch(Dispatch::float_reshape(tensor, [len].into()))
}

/// `values`, with gradients to tracked `parameters` that broadcast to them.
///
/// `scaled` takes a factor that is like `wide`, and gives its product with the slope in each parameter. It is given the
/// shapes that those will be summed to, and may begin on that.
pub(crate) fn connect_elements(
    values: DispatchTensor,
    parameters: &[DispatchTensor],
    wide: &Target,
    scaled: impl Fn(DispatchTensor, &[Shape]) -> Vec<DispatchTensor> + Send + Sync + 'static,
) -> DispatchTensor {
    if wide.bytes() == 0 {
        return connect_empty(values, parameters);
    }
    let parameters: Vec<_> = parameters.iter().map(|parameter| widened(parameter, wide)).collect();
    let (scaled, like) = (Arc::new(scaled), wide.clone());
    let (backward, shapes) =
        (scaled.clone(), Vec::from_iter(parameters.iter().map(TensorMetadata::shape)));
    let backward = Box::new(move |_, gradient| {
        backward(expanded(&gradient, &like), &shapes)
            .into_iter()
            .zip(shapes)
            .map(summed_to)
            .collect()
    });
    with_backward(&parameters, |_| values.clone(), backward).unwrap_or_else(|| {
        let one = Tensor::<1>::ones([1], (&wide.device, wide.dtype)).into_dispatch();
        let slopes = scaled(expanded(&one, wide), &vec![wide.shape.clone(); parameters.len()]);
        let terms = parameters.into_iter().zip(slopes).map(|(parameter, slope)| {
            let (parameter, slope) = (flat(expanded(&parameter, wide)), flat(slope));
            let finite = slope.clone().mask_fill(slope.is_finite().bool_not(), 0.0);
            adopt(finite, &parameter.device()) * nudge(parameter)
        });
        let change = terms.reduce(|a, b| a + b).expect("there is a tracked parameter");
        let connected = adopt(flat(values.clone()), &change.device()) - change.cast(values.dtype());
        Dispatch::float_reshape(connected.into_dispatch(), wide.shape.clone())
    })
}

/// The product of two tensors like `wide`, on its way to a sum of this shape. On a GPU, Burn's sum of a product along the
/// last axis takes twice the time that reading the two does.
pub(super) fn product(
    factors: [DispatchTensor; 2],
    shape: &Shape,
    wide: &Target,
) -> DispatchTensor {
    let (&len, rows) = wide.shape.split_last().unwrap_or((&1, &[]));
    let summed = shape.last().is_none_or(|&own| own == 1) && wide.backend.is_gpu();
    let dots =
        with_real!(wide.dtype, F => Dots::<F>::new(rows.iter().product(), len).map(Plan::elements));
    match (dots.filter(|_| summed), factors) {
        (Some(plan), factors) => {
            let target = Target { shape: [rows, &[1]].concat().into(), ..wide.clone() };
            backends::run(Job::keyless(&plan, target), factors.into(), None)
        }
        (None, [first, second]) => Dispatch::float_mul(first, second),
    }
}

/// Undoes a broadcast. The last axis goes first, since it is the fastest to sum and often the longest.
fn summed_to((mut gradient, shape): (DispatchTensor, Shape)) -> DispatchTensor {
    let (full, own) = (gradient.shape(), shape.iter().copied().rev().chain(std::iter::repeat(1)));
    for (axis, _) in (0..full.len()).rev().zip(own).filter(|&(axis, own)| full[axis] != own) {
        gradient = Dispatch::float_sum_dim(gradient, axis);
    }
    if full.len() == shape.len() { gradient } else { Dispatch::float_reshape(gradient, shape) }
}

/// Every gradient is 0. A sum along an empty axis could still fill memory with the others.
pub(super) fn connect_empty(
    values: DispatchTensor,
    parameters: &[DispatchTensor],
) -> DispatchTensor {
    let (shape, dtype) = (values.shape(), values.dtype());
    let connected = parameters.iter().cloned().map(flat).fold(flat(values), |empty, parameter| {
        let device = parameter.device();
        adopt(empty, &device) + parameter.sum().cast(dtype)
    });
    Dispatch::float_reshape(connected.into_dispatch(), shape)
}
