//! The server's side: each of our operations is planned again and drawn on the hosted device.

use crate::{
    Error, Result,
    backends::{self, remote},
    custom::Custom,
    device::Backend,
    distributions::{Decoder, PlanReceived, decoder, decoders},
    draw::{Job, Plan, Target, wire::Received},
};
use burn::{
    backend::{BackendTensor, DispatchDevice, DispatchKindConversion, DispatchTensor},
    server::{CustomOpRegistry, RemoteServer},
    tensor::{DType, Device},
};
use burn_ir::{BackendIr, CustomOpIr, HandleContainer, TensorIr};
use burn_rng_kernels::{__private::Cache, formula::Formula};
use std::sync::Arc;

/// Plans that a server keeps, since eigenvalues and tables are costly.
const KEPT_PLANS: usize = 16;
/// Those of a field in space.
const MOST_EVENT_AXES: usize = 3;

/// By all that a plan without tensors depends on: the name, the scalars' bits, the dtype, the shape of an
/// event or else the last axis, and whether there is any element.
type Plans = Cache<(&'static str, Vec<u64>, DType, Vec<usize>, bool), Plan>;

/// [`RemoteServer::new`] with this crate's operations registered, for Flex or CubeCL devices.
/// [The manual](crate::manual::scale#remote-devices) has an example.
///
/// # Errors
///
/// If there is no device, or the first is neither Flex nor a CubeCL device, or a device lacks its feature of this
/// crate.
pub fn server(devices: impl IntoIterator<Item = Device>) -> Result<RemoteServer> {
    let devices: Vec<_> = devices.into_iter().map(Device::without_autodiff).collect();
    let backends: Vec<_> = devices.iter().map(Backend::of).collect::<Result<_>>()?;
    let server = RemoteServer::new(devices.clone());
    match backends.first() {
        #[cfg(feature = "cube")]
        Some(Backend::Cube(_)) => Ok(server.with_custom_ops(registry::<burn::backend::Cube>())),
        #[cfg(feature = "flex")]
        Some(Backend::Flex) => Ok(server.with_custom_ops(registry::<burn::backend::Flex>())),
        _ => Err(Error::invalid("devices", devices, "of a backend whose burn-rng feature is on")),
    }
}

fn registry<B: BackendIr<Device: Into<DispatchDevice>>>() -> CustomOpRegistry<B>
where
    DispatchTensor: DispatchKindConversion<B>,
{
    let mut registry = CustomOpRegistry::default();
    register(&mut registry);
    registry
}

/// Adds this crate's operations to a registry, beside those of other packs.
///
/// `B` is the backend of the hosted devices: `burn::backend::Flex`, or `burn::backend::Cube` for any GPU.
///
/// ```
/// use burn::{backend::Flex, server::{CustomOpRegistry, RemoteServer}, tensor::Device};
///
/// let mut registry = CustomOpRegistry::<Flex>::default();
/// burn_rng::remote::register(&mut registry);
/// // Other packs add theirs here, as `burn_signal::register_fft_ops(&mut registry)` does.
/// let server = RemoteServer::new([Device::flex()]).with_custom_ops(registry);
/// ```
pub fn register<B: BackendIr<Device: Into<DispatchDevice>>>(registry: &mut CustomOpRegistry<B>)
where
    DispatchTensor: DispatchKindConversion<B>,
{
    let decoders = [
        &decoders()[..],
        #[cfg(feature = "processes")]
        crate::processes::DECODERS,
        #[cfg(feature = "torch")]
        crate::torch::DECODERS,
    ];
    register_all(registry, &decoders.concat());
}

/// Adds the draws of a [`Formula`] from another crate to a registry. A server needs this for each formula
/// that its clients draw, beside [`register`].
pub fn register_custom<T: Formula, B: BackendIr<Device: Into<DispatchDevice>>>(
    registry: &mut CustomOpRegistry<B>,
) where
    DispatchTensor: DispatchKindConversion<B>,
{
    register_all(registry, &[decoder::<Custom<T>>()]);
}

fn register_all<B: BackendIr<Device: Into<DispatchDevice>>>(
    registry: &mut CustomOpRegistry<B>,
    decoders: &[Decoder],
) where
    DispatchTensor: DispatchKindConversion<B>,
{
    let plans = Arc::new(Plans::new(KEPT_PLANS));
    let forms =
        decoders.iter().flat_map(|&(names, plan)| names.iter().map(move |&name| (name, plan)));
    for ((name, plan), keyed) in forms.flat_map(|form| [(form, false), (form, true)]) {
        let plans = plans.clone();
        registry.register(&remote::id(name, keyed), move |handles, op, device: &B::Device| {
            let tensors: Vec<_> = op.inputs.iter().map(|input| take::<B>(handles, input)).collect();
            // A handler has no way to answer. Burn logs a panic and closes the client's connection.
            let drawn = draw((name, plan), op, keyed, tensors, Device::new(device.clone()), &plans)
                .unwrap_or_else(|error| panic!("{}: {error}", op.id));
            let id = &op.outputs[0].id;
            match DispatchTensor::try_into_backend(drawn) {
                Ok(BackendTensor::<B>::Float(raw)) => handles.register_float_tensor::<B>(id, raw),
                Ok(BackendTensor::Int(raw)) => handles.register_int_tensor::<B>(id, raw),
                Ok(BackendTensor::Bool(raw)) => handles.register_bool_tensor::<B>(id, raw),
                _ => unreachable!("a draw is a plain tensor on its device"),
            }
        });
    }
}

fn take<B: BackendIr>(handles: &mut HandleContainer<B::Handle>, input: &TensorIr) -> DispatchTensor
where
    DispatchTensor: DispatchKindConversion<B>,
{
    DispatchTensor::from_backend(match input.dtype.is_float() {
        true => BackendTensor::<B>::Float(handles.get_float_tensor::<B>(input)),
        false => BackendTensor::Int(handles.get_int_tensor::<B>(input)),
    })
}

fn draw(
    (name, plan): (&'static str, PlanReceived),
    op: &CustomOpIr,
    keyed: bool,
    mut tensors: Vec<DispatchTensor>,
    device: Device,
    plans: &Plans,
) -> Result<DispatchTensor> {
    let (key, part, rows, scalars) = remote::decode(&op.scalars, keyed)?;
    let stateless = || Error::invalid("tensors", 0, "at least the states of the row keys");
    let rows = rows.map(|rows| Ok((rows, tensors.pop().ok_or_else(stateless)?))).transpose()?;
    let target = Target::new(op.outputs[0].shape.clone(), op.outputs[0].dtype, device)?;
    let build = || plan(&Received { name, scalars: &scalars, tensors: &tensors, target: &target });
    let plan = if tensors.is_empty() {
        let named = |event_axes: usize| {
            let event = &target.shape[target.shape.len().saturating_sub(event_axes.max(1))..];
            let bits = scalars.iter().map(|scalar| scalar.to_bits()).collect();
            (name, bits, target.dtype, event.to_vec(), target.bytes() == 0)
        };
        match (1..=MOST_EVENT_AXES).find_map(|axes| plans.find(&named(axes))) {
            Some(kept) => kept,
            None => build().map(|plan| plans.get(named(plan.event_axes), || plan))?,
        }
    } else {
        build()?
    };
    Ok(backends::run(Job::received(&plan, target, key, part, rows)?, plan.inputs, None))
}
