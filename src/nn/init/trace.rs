//! Asks a lazy parameter what its initialiser does, by running it on a device that only records.

use super::Initializer;
use crate::device::TRACING;
use burn::{
    module::{Module, Param},
    tensor::{CapturedGraph, DType, Device, Distribution, Tensor},
};
use burn_ir::{BaseOperationIr, FloatOperationIr, NumericOperationIr, OperationIr};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{LazyLock, Mutex, PoisonError},
};

/// There is one for the process, since Burn has only 2^16 of them to give.
static RECORDER: LazyLock<Mutex<Device>> = LazyLock::new(|| Mutex::new(Device::capture()));

pub(super) enum Trace<const D: usize> {
    /// The initialiser's operations, and the parameter without it. That is still lazy, and its value has only the
    /// right shape, dtype and device.
    Recorded(Param<Tensor<D>>, CapturedGraph),
    /// The initialiser holds a finished tensor, which the parameter now has.
    Given(Param<Tensor<D>>),
    /// A clone shares the parameter, so Burn would not move it without running it, and now has.
    Shared(Param<Tensor<D>>),
    /// The initialiser cannot run without values.
    Failed,
}

pub(super) fn trace<const D: usize>(param: Param<Tensor<D>>) -> Trace<D> {
    let device = param.lazy_device();
    let param = param.fork(&device);
    if param.is_initialized() {
        return Trace::Shared(param);
    }
    let recorder = RECORDER.lock().unwrap_or_else(PoisonError::into_inner);

    // An initialiser runs once, and only `init_mapper` keeps a parameter's private settings. So one layer of it
    // swaps the recorded tensor for a blank, and a second, which is not run yet, stays lazy on top.
    let (recording, home) = (recorder.clone(), device.clone());
    let recorded = param.fork(&recorder).init_mapper(move |tensor: Tensor<D>| {
        if tensor.device().without_autodiff() != recording {
            return tensor;
        }
        // Under autodiff a recorded tensor does not tell its id, so one more operation points at it.
        blank(&tensor.abs(), &home)
    });
    let lazy = recorded.clone().init_mapper(|blank| blank).fork(&device);

    let record = || {
        recorder.capture_scope(|scope| {
            TRACING.with(|tracing| tracing.set((), || recorded.val()));
            scope.complete([], [])
        })
    };
    let Ok(Ok(mut captured)) = catch_unwind(AssertUnwindSafe(record)) else { return Trace::Failed };
    let Some(pointer) = captured.graph.operations.pop() else { return Trace::Given(recorded) };
    captured.graph.outputs = pointer.inputs().map(|output| output.id).collect();
    Trace::Recorded(lazy, captured)
}

/// A tensor like `recorded` on `device`, in the memory of one element.
fn blank<const D: usize>(recorded: &Tensor<D>, device: &Device) -> Tensor<D> {
    // The recorder's default dtype stands for the device's.
    let dtype = match recorded.dtype() {
        DType::F32 => device.settings().float_dtype.into(),
        other => other,
    };
    Tensor::<D>::empty(recorded.dims().map(|len| len.min(1)), (device, dtype))
        .expand(recorded.shape())
}

/// The distribution of the output's elements, if the graph is one draw or one fill, in any layout.
pub(super) fn as_initializer(recorded: &CapturedGraph) -> Option<Initializer> {
    let (first, rest) = recorded.graph.operations.split_first()?;
    let swaps = |op| matches!(op, &OperationIr::BaseFloat(BaseOperationIr::SwapDims(_)));
    let value = match rest.iter().all(swaps).then_some(first)? {
        OperationIr::BaseFloat(BaseOperationIr::Zeros(_)) => 0.0,
        OperationIr::BaseFloat(BaseOperationIr::Ones(_)) => 1.0,
        OperationIr::NumericFloat(_, NumericOperationIr::Full(full)) => full.value.elem(),
        OperationIr::Float(_, FloatOperationIr::Random(random)) => {
            return match random.distribution {
                Distribution::Default => Some(Initializer::Uniform { low: 0.0, high: 1.0 }),
                Distribution::Uniform(low, high) => Some(Initializer::Uniform { low, high }),
                Distribution::Normal(mean, std) => Some(Initializer::Normal { mean, std }),
                Distribution::Bernoulli(_) => None,
            };
        }
        _ => return None,
    };
    Some(Initializer::Constant { value })
}
