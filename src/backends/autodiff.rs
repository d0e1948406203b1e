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

/// From an op's inputs and its output's gradient, all outside autodiff, to each input's gradient.
pub(crate) type Gradients =
    Box<dyn FnOnce(Vec<DispatchTensor>, DispatchTensor) -> Vec<DispatchTensor> + Send>;

/// Runs `forward` outside autodiff, and records it with a backward pass of its own. Only the inputs are kept, or
/// under gradient checkpointing made again.
///
/// It is `None` for backends whose types this crate cannot name, and without its `autodiff` feature.
pub(crate) fn with_backward(
    inputs: &[DispatchTensor],
    forward: impl FnOnce(Vec<DispatchTensor>) -> DispatchTensor,
    #[allow(unused_variables)] backward: Gradients,
) -> Option<DispatchTensor> {
    // These calls do not look at the rank in a tensor's type.
    let inputs: Vec<_> = inputs.iter().cloned().map(Tensor::<1>::from_dispatch).collect();
    let plain = inputs.iter().map(|input| input.clone().without_autodiff().into_dispatch());
    let Some(device) = inputs.iter().map(Tensor::device).find(Device::is_autodiff) else {
        return Some(forward(plain.collect()));
    };
    let record: fn(&[Tensor<1>], &Device, Tensor<1>, Gradients) -> Tensor<1> =
        match Backend::of(&device).ok()? {
            #[cfg(all(feature = "autodiff", feature = "cube"))]
            Backend::Cube(_) => node::join::<burn::backend::Cube>,
            #[cfg(all(feature = "autodiff", feature = "flex"))]
            Backend::Flex => node::join::<burn::backend::Flex>,
            #[cfg(all(feature = "autodiff", feature = "remote"))]
            Backend::Remote(_) => node::join::<burn::backend::Remote>,
            _ => None?,
        };
    let output = Tensor::from_dispatch(forward(plain.collect()));
    Some(record(&inputs, &device, output, backward).into_dispatch())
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
    use super::{Derivative, Device, DispatchTensor, Op, Tensor, adopt};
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
        ops::{Backward, Ops, OpsKind, unary},
    };

    /// Burn's nodes have a fixed number of parents. An op with fewer inputs names its last again.
    const PARENTS: usize = 8;

    /// The backward pass of an element-wise op, or `None` for the identity.
    #[derive(derive_more::Debug)]
    #[debug("RandomOp")]
    struct Node(Option<Op>);

    /// The backward pass of an op that needs its inputs.
    #[derive(derive_more::Debug)]
    #[debug("RandomOpOfInputs")]
    struct Joined(super::Gradients);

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
            states.save(output, unwrap::<B>((self.op)(wrap::<B>(input))));
        }
    }

    fn wrap<B: Backend>(tensor: B::FloatTensorPrimitive) -> DispatchTensor
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        DispatchTensor::from_backend(BackendTensor::<B>::Float(tensor))
    }

    fn unwrap<B: Backend>(tensor: DispatchTensor) -> B::FloatTensorPrimitive
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        DispatchTensor::try_into_backend(tensor).expect("an op stays on its backend").float()
    }

    impl<B: Backend> Backward<B, 1> for Node
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        type State = ();

        fn backward(self, ops: Ops<(), 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
            unary::<B, _>(ops.parents, ops.node, gradients, |gradient| {
                self.0.iter().fold(gradient, |gradient, op| unwrap::<B>(op(wrap::<B>(gradient))))
            });
        }
    }

    impl<B: Backend> Backward<B, PARENTS> for Joined
    where
        DispatchTensor: DispatchKindConversion<B>,
    {
        type State = Vec<NodeId>;

        fn backward(
            self,
            ops: Ops<Vec<NodeId>, PARENTS>,
            gradients: &mut Gradients,
            saved: &mut Checkpointer,
        ) {
            let inputs =
                ops.state.iter().map(|&input| wrap::<B>(saved.retrieve_node_output(input)));
            let slopes = (self.0)(inputs.collect(), wrap::<B>(gradients.consume::<B>(&ops.node)));
            for (input, slope) in ops.parents.into_iter().zip(slopes) {
                if let Some(input) = input {
                    gradients.register::<B>(input.id, unwrap::<B>(slope));
                }
            }
        }
    }

    pub(super) fn join<B: Backend>(
        inputs: &[Tensor<1>],
        device: &Device,
        output: Tensor<1>,
        backward: super::Gradients,
    ) -> Tensor<1>
    where
        DispatchTensor: DispatchKindConversion<B>
            + DispatchKindConversion<Autodiff<B, NoCheckpointing>>
            + DispatchKindConversion<Autodiff<B, BalancedCheckpointing>>,
    {
        let joined = |x: &Tensor<1>| {
            if x.device().is_autodiff() { x.clone() } else { adopt(x.clone(), device) }
        };
        let (inputs, output) =
            (inputs.iter().map(joined).collect(), unwrap::<B>(output.into_dispatch()));
        match device.gradient_checkpointing_strategy() {
            Some(GradientCheckpointingStrategy::Balanced) => {
                join_with::<B, BalancedCheckpointing>(inputs, output, Joined(backward))
            }
            _ => join_with::<B, NoCheckpointing>(inputs, output, Joined(backward)),
        }
    }

    fn join_with<B: Backend, C: CheckpointStrategy>(
        inputs: Vec<Tensor<1>>,
        output: B::FloatTensorPrimitive,
        node: Joined,
    ) -> Tensor<1>
    where
        DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B, C>>,
    {
        assert!(inputs.len() <= PARENTS);
        let primitive = |x: Tensor<1>| {
            x.try_into_primitive::<Autodiff<B, C>>()
                .expect("an op's tensors share a checkpointing strategy")
        };
        let inputs: Vec<_> = inputs.into_iter().map(primitive).collect();
        let parents = std::array::from_fn(|at| inputs[at.min(inputs.len() - 1)].node());
        let step = Backward::<B, PARENTS>::prepare::<C>(node, parents).compute_bound().stateful();
        Tensor::from_primitive::<Autodiff<B, C>>(match step {
            OpsKind::Tracked(mut step) => {
                let saved = inputs.iter().map(|input| step.checkpoint(input)).collect();
                step.finish(saved, output)
            }
            OpsKind::UnTracked(step) => step.finish(output),
        })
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
        let node = Node((derivative == Derivative::Itself).then(|| op.clone()));
        let recompute =
            Recompute::<B> { op: op.clone(), input: x.id(), backend: Default::default() };
        let step = Backward::<B, 1>::prepare::<C>(node, [x.node()])
            .memory_bound()
            .retro_forward(recompute)
            .parents([&x]);
        Tensor::from_primitive::<Autodiff<B, C>>(
            step.stateless(unwrap::<B>(op(wrap::<B>(x.into_primitive())))),
        )
    }
}
