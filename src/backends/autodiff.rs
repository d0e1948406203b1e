//! Autodiff: new tensors join a device's graph, and ops on tensors keep only a key for backward.

use crate::device::{Backend, Scoped, TRACING};
use burn::{
    backend::DispatchTensor,
    tensor::{Device, Tensor, kind::Autodiff},
};
use std::sync::Arc;

/// Gives a new tensor the autodiff setting of `device`, with its checkpointing strategy.
pub(crate) fn adopt<const D: usize, K: Autodiff>(
    tensor: Tensor<D, K>,
    device: &Device,
) -> Tensor<D, K> {
    if !device.is_autodiff() {
        return tensor;
    }
    // In a parameter's initialiser that is being recorded, a tensor can start under autodiff but not join it.
    if TRACING.with(Scoped::get).is_some() {
        let dtype = tensor.dtype();
        return Tensor::from_data(tensor.into_data(), (device, dtype));
    }
    #[cfg(feature = "autodiff")]
    let context = burn::backend::DispatchAutodiffContext::Enabled(
        device.gradient_checkpointing_strategy().expect("an autodiff device has a strategy"),
    );
    // Only Burn's `autodiff` is on, so the strategy cannot be named: copy it from a tensor.
    #[cfg(not(feature = "autodiff"))]
    let context = Tensor::<1>::empty([0], device).into_dispatch().autodiff;

    let mut tensor = tensor.autodiff().into_dispatch();
    tensor.autodiff = context;
    Tensor::from_dispatch(tensor)
}

/// An op on a tensor outside autodiff.
pub(crate) type Op = Arc<dyn Fn(DispatchTensor) -> DispatchTensor + Send + Sync>;

/// How an element-wise op depends on its input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Derivative {
    /// It adds something.
    One,
    /// It multiplies by something, so its backward pass is the op itself.
    Itself,
}

/// Applies `op`, and records it if `x` is on an autodiff device.
pub(crate) fn differentiate<const D: usize>(
    x: Tensor<D>,
    backend: &Backend,
    op: Op,
    derivative: Derivative,
) -> Tensor<D> {
    let device = x.device();
    if !device.is_autodiff() {
        return Tensor::from_dispatch(op(x.into_dispatch()));
    }
    match backend {
        #[cfg(all(feature = "autodiff", feature = "cube"))]
        Backend::Cube(_) => node::record::<burn::backend::Cube, D>(x, op, derivative),
        #[cfg(all(feature = "autodiff", feature = "flex"))]
        Backend::Flex => node::record::<burn::backend::Flex, D>(x, op, derivative),
        #[cfg(all(feature = "autodiff", feature = "remote"))]
        Backend::Remote(_) => node::record::<burn::backend::Remote, D>(x, op, derivative),
        _ => compose(x, &op, derivative, &device),
    }
}

/// Joins an output that was computed outside autodiff to its two inputs. Each op turns the output's
/// gradient into one input's.
pub(crate) type Join = fn([Tensor<4>; 2], Tensor<4>, [Op; 2]) -> Tensor<4>;

/// There is none under gradient checkpointing, which could not free what the ops hold.
pub(crate) fn joiner(device: &Device) -> Option<Join> {
    match Backend::of(device).ok()? {
        #[cfg(all(feature = "autodiff", feature = "cube"))]
        Backend::Cube(_) if node::keeps_all(device) => Some(node::join::<burn::backend::Cube>),
        #[cfg(all(feature = "autodiff", feature = "flex"))]
        Backend::Flex if node::keeps_all(device) => Some(node::join::<burn::backend::Flex>),
        #[cfg(all(feature = "autodiff", feature = "remote"))]
        Backend::Remote(_) if node::keeps_all(device) => Some(node::join::<burn::backend::Remote>),
        _ => None,
    }
}

/// For backends whose types this crate cannot name, and without its `autodiff` feature: the op's term or factor as a tensor.
fn compose<const D: usize>(
    x: Tensor<D>,
    op: &Op,
    derivative: Derivative,
    device: &Device,
) -> Tensor<D> {
    let apply = |to: Tensor<D>| {
        adopt(Tensor::<D>::from_dispatch(op(to.without_autodiff().into_dispatch())), device)
    };
    match derivative {
        Derivative::One => apply(x.zeros_like()) + x,
        Derivative::Itself => {
            let factors = apply(x.ones_like());
            x.mask_fill(factors.clone().equal_elem(0.0), 0.0) * factors
        }
    }
}

#[cfg(all(feature = "autodiff", any(feature = "cube", feature = "flex", feature = "remote")))]
mod node {
    use super::{Derivative, Device, DispatchTensor, Op, Tensor};
    use burn::backend::{
        Backend, BackendTensor, DispatchKindConversion, GradientCheckpointingStrategy,
    };
    use burn_autodiff::{
        Autodiff, NodeId,
        checkpoint::{
            base::Checkpointer,
            retro_forward::RetroForward,
            state::BackwardStates,
            strategy::{BalancedCheckpointing, CheckpointStrategy, NoCheckpointing},
        },
        grads::Gradients,
        ops::{Backward, Ops},
    };
    use std::iter::repeat_n;

    /// The backward pass to each input, or `None` for the identity.
    #[derive(derive_more::Debug)]
    #[debug("RandomOp")]
    struct Node<const N: usize>([Option<Op>; N]);

    /// Runs the op again when a backward pass needs its output, under gradient checkpointing.
    #[derive(derive_more::Debug)]
    #[debug("RecomputeRandomOp")]
    struct Recompute<B> {
        op: Op,
        input: NodeId,
        backend: std::marker::PhantomData<B>,
    }

    impl<B: Backend> RetroForward for Recompute<B>
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        fn forward(&self, states: &mut BackwardStates, output: NodeId) {
            let input = states.get_state::<B::FloatTensorPrimitive>(&self.input);
            states.save(output, apply::<B>(&self.op, input));
        }
    }

    fn apply<B: Backend>(op: &Op, tensor: B::FloatTensorPrimitive) -> B::FloatTensorPrimitive
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        let output = op(DispatchTensor::from_backend(BackendTensor::<B>::Float(tensor)));
        DispatchTensor::try_into_backend(output).expect("an op stays on its backend").float()
    }

    impl<B: Backend, const N: usize> Backward<B, N> for Node<N>
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        type State = ();

        fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
            // The last input gets the gradient itself, so that its op can work in place.
            let copies =
                repeat_n(gradients.consume::<B>(&ops.node), ops.parents.iter().flatten().count());
            let tracked =
                ops.parents.into_iter().zip(self.0).filter_map(|(input, op)| Some((input?, op)));
            for ((input, op), gradient) in tracked.zip(copies) {
                gradients.register::<B>(
                    input.id,
                    op.iter().fold(gradient, |gradient, op| apply::<B>(op, gradient)),
                );
            }
        }
    }

    pub(super) fn keeps_all(device: &Device) -> bool {
        device.gradient_checkpointing_strategy() == Some(GradientCheckpointingStrategy::Disabled)
    }

    pub(super) fn join<B: Backend>(
        inputs: [Tensor<4>; 2],
        output: Tensor<4>,
        backward: [Op; 2],
    ) -> Tensor<4>
    where
        DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
    {
        let inputs =
            inputs.map(|x| x.try_into_primitive::<Autodiff<B>>().expect("matched on its device"));
        let output = output.try_into_primitive::<B>().expect("an op stays on its backend");
        let nodes = inputs.each_ref().map(|x| x.node());
        let step = Backward::<B, 2>::prepare::<NoCheckpointing>(Node(backward.map(Some)), nodes);
        Tensor::from_primitive::<Autodiff<B>>(step.compute_bound().stateless(output))
    }

    pub(super) fn record<B: Backend, const D: usize>(
        x: Tensor<D>,
        op: Op,
        derivative: Derivative,
    ) -> Tensor<D>
    where
        DispatchTensor: DispatchKindConversion<B>
            + DispatchKindConversion<Autodiff<B, NoCheckpointing>>
            + DispatchKindConversion<Autodiff<B, BalancedCheckpointing>>,
    {
        match x.gradient_checkpointing_strategy() {
            Some(GradientCheckpointingStrategy::Balanced) => {
                record_with::<B, BalancedCheckpointing, D>(x, op, derivative)
            }
            _ => record_with::<B, NoCheckpointing, D>(x, op, derivative),
        }
    }

    fn record_with<B: Backend, C: CheckpointStrategy, const D: usize>(
        x: Tensor<D>,
        op: Op,
        derivative: Derivative,
    ) -> Tensor<D>
    where
        DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B, C>>,
    {
        let x = x.try_into_primitive::<Autodiff<B, C>>().expect("matched on its device");
        let node = Node([(derivative == Derivative::Itself).then(|| op.clone())]);
        let recompute =
            Recompute::<B> { op: op.clone(), input: x.id(), backend: Default::default() };
        let step = Backward::<B, 1>::prepare::<C>(node, [x.node()])
            .memory_bound()
            .retro_forward(recompute)
            .parents([&x]);
        Tensor::from_primitive::<Autodiff<B, C>>(
            step.stateless(apply::<B>(&op, x.into_primitive())),
        )
    }
}
