//! The server's side: each of our operations is planned again and drawn on the hosted device.

use super::{
    laws::{Build, Given, LAWS},
    wire,
};
use crate::{
    Error, Result, backends,
    distributions::{Plan, Recipe},
    request::{Request, Target},
};
use burn::{
    backend::{BackendTensor, DispatchDevice, DispatchKindConversion, DispatchTensor},
    server::RemoteServer,
    tensor::{DType, Device},
};
use burn_ir::{BackendIr, CustomOpIr, HandleContainer, TensorIr};
use std::sync::{Arc, Mutex};

/// Plans that a server keeps, since eigenvalues and tables are costly. The least recent goes first.
const KEPT_PLANS: usize = 16;

/// [`RemoteServer::new`] with this crate's operations registered, for Flex or CubeCL devices. The
/// [module's page](super) has an example.
pub fn server(devices: impl IntoIterator<Item = Device>) -> Result<RemoteServer> {
    let devices: Vec<_> = devices.into_iter().map(Device::without_autodiff).collect();
    devices.iter().try_for_each(backends::check_device)?;
    let server = RemoteServer::new(devices.clone());
    match devices.first().map(Device::as_dispatch) {
        #[cfg(feature = "cube")]
        Some(DispatchDevice::Cube(_)) => Ok(register::<burn::backend::Cube>(server)),
        #[cfg(feature = "flex")]
        Some(DispatchDevice::Flex(_)) => Ok(register::<burn::backend::Flex>(server)),
        _ => Err(Error::invalid("devices", devices, "of a backend whose burn-rng feature is on")),
    }
}

fn register<B: BackendIr<Device: Into<DispatchDevice>>>(server: RemoteServer) -> RemoteServer
where
    DispatchTensor: DispatchKindConversion<B>,
{
    let plans = Arc::new(Plans::default());
    LAWS.iter().fold(server, |server, &law| {
        let plans = plans.clone();
        server.with_custom_op::<B, _>(&wire::id(law.0), move |handles, op, device| {
            let tensors = op.inputs.iter().map(|input| take::<B>(handles, input)).collect();
            // A handler has no way to answer. Burn logs a panic and closes the client's connection.
            let drawn = draw(law, op, tensors, Device::new(device.clone()), &plans)
                .unwrap_or_else(|error| panic!("{}: {error}", op.id));
            let id = &op.outputs[0].id;
            match DispatchTensor::try_into_backend(drawn) {
                Ok(BackendTensor::<B>::Float(raw)) => handles.register_float_tensor::<B>(id, raw),
                Ok(BackendTensor::Int(raw)) => handles.register_int_tensor::<B>(id, raw),
                Ok(BackendTensor::Bool(raw)) => handles.register_bool_tensor::<B>(id, raw),
                _ => unreachable!("a draw is a plain tensor on its device"),
            }
        })
    })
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
    (name, build): (&'static str, Build),
    op: &CustomOpIr,
    tensors: Vec<DispatchTensor>,
    device: Device,
    plans: &Plans,
) -> Result<DispatchTensor> {
    let malformed = || Error::invalid("scalars", &op.scalars, "a key, a part and parameters");
    let (key, part, scalars) = wire::decode(&op.scalars).ok_or_else(malformed)?;
    let target = Target::new(op.outputs[0].shape.clone(), op.outputs[0].dtype, device)?;
    let build = || build(&Given { tensors: &tensors, target: &target }, &scalars);
    let plan = match tensors.is_empty() {
        true => plans
            .get((Recipe::new(name, scalars.clone()), target.dtype, target.row_len()), build)?,
        false => build()?,
    };
    Ok(Request::received(&plan, target, key, part)?.run(plan.inputs, None))
}

/// All that a plan without tensors depends on: the recipe, the dtype and the length of a row.
type PlanName = (Recipe, DType, usize);

#[derive(Default)]
struct Plans(Mutex<Vec<(PlanName, Plan)>>);

impl Plans {
    fn get(&self, name: PlanName, build: impl FnOnce() -> Result<Plan>) -> Result<Plan> {
        let lock = || self.0.lock().expect("no holder of the lock panics");
        let kept = lock().extract_if(.., |(kept, _)| *kept == name).next();
        let plan = kept.map_or_else(build, |(_, plan)| Ok(plan))?;
        let mut plans = lock();
        if plans.len() == KEPT_PLANS {
            plans.remove(0);
        }
        plans.push((name, plan.clone()));
        Ok(plan)
    }
}
