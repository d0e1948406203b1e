//! A CubeCL runtime whose client the suite supplies.
//!
//! Burn reaches only the runtimes that CubeCL names, so a new one has to take the place of one of those. All of
//! Burn is built on top of this crate, which is why the rest is in the suite.

use cubecl_core::{
    device::DeviceId,
    ir::TargetProperties,
    zspace::{Shape, Strides},
};
pub use cubecl_cpp as cpp;
pub use cubecl_llvm as llvm;
pub use cubecl_server::{self as server, device::AmdDevice};
use cubecl_server::{client::Client, runtime::Runtime};
use cubecl_wgpu::WgpuRuntime;
use std::sync::OnceLock;

/// What `Device::rocm` leads to.
pub static CLIENT: OnceLock<Client> = OnceLock::new();

/// The runtime of [`CLIENT`].
#[derive(Clone, Debug)]
pub struct HipRuntime;

impl Runtime for HipRuntime {
    // Only the default `client` would start this one.
    type Server = <WgpuRuntime as Runtime>::Server;
    type Device = AmdDevice;

    fn client(_: &AmdDevice) -> Client {
        CLIENT.get().expect("the suite opens the card first").clone()
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        <WgpuRuntime>::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        <WgpuRuntime>::target_properties()
    }

    fn enumerate_devices(_: u16) -> Vec<DeviceId> {
        vec![DeviceId::new(0, 0)]
    }
}
