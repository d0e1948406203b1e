//! A backward pass from a given gradient, as `torch.autograd.grad` runs one. `Tensor::backward`
//! would first fill a tensor of ones, which is no part of the op being timed.

use burn::{
    backend::{Backend, DispatchDevice, DispatchKindConversion, DispatchTensor},
    tensor::Tensor,
};
use burn_autodiff::{
    Autodiff,
    checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind, unary},
};

#[derive(Debug)]
struct HandOver;

impl<B: Backend> Backward<B, 1> for HandOver {
    type State = B::FloatTensorPrimitive;

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        unary::<B, _>(ops.parents, ops.node, gradients, |_| ops.state);
    }
}

/// A one-element loss whose gradient with respect to `output` is `gradient`.
pub fn loss_with_gradient(output: Tensor<1>, gradient: Tensor<1>) -> Tensor<1> {
    match gradient.device().as_dispatch() {
        #[cfg(feature = "cube")]
        DispatchDevice::Cube(_) => record::<burn::backend::Cube>(output, gradient),
        DispatchDevice::Flex(_) => record::<burn::backend::Flex>(output, gradient),
        other => unreachable!("the benchmark does not run on {other:?}"),
    }
}

fn record<B: Backend>(output: Tensor<1>, gradient: Tensor<1>) -> Tensor<1>
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    let loss = Tensor::<1>::zeros([1], &gradient.device());
    let [loss, gradient] = [loss, gradient].map(|x| x.try_into_primitive::<B>().unwrap());
    let parent = output.try_into_primitive::<Autodiff<B>>().unwrap().node();
    match Backward::<B, 1>::prepare::<NoCheckpointing>(HandOver, [parent])
        .compute_bound()
        .stateful()
    {
        OpsKind::Tracked(step) => {
            Tensor::from_primitive::<Autodiff<B>>(step.finish(gradient, loss))
        }
        OpsKind::UnTracked(_) => unreachable!("the output depends on a tracked input"),
    }
}
