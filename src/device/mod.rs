//! What a device is, and what it can hold.

mod scoped;

pub(crate) use scoped::Scoped;

use crate::{Error, Result};
use burn::{
    backend::DispatchDevice,
    tensor::{DType, Device, Tensor},
};
use cubecl::RuntimeId;
use std::sync::OnceLock;

/// Smaller requests are not worth asking the allocator about twice.
const PROBED_BYTES: u64 = 1 << 26;

thread_local! {
    /// Set by [`capture`](crate::graph::capture), which also covers the calls that warm a graph up.
    pub(crate) static CAPTURING: Scoped<bool> = const { Scoped::new() };
    /// Set while a parameter's initialiser is being recorded, on a device that runs nothing.
    pub(crate) static TRACING: Scoped<()> = const { Scoped::new() };
}

/// How draws reach a device.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Backend {
    #[cfg(feature = "cube")]
    Cube(burn_cubecl::CubeDevice),
    #[cfg(feature = "flex")]
    Flex,
    #[cfg(feature = "remote")]
    Remote(burn::backend::RemoteDevice),
    /// Drawn on the host and uploaded.
    Upload,
}

impl Backend {
    pub(crate) fn of(device: &Device) -> Result<Self> {
        match device.clone().without_autodiff().as_dispatch() {
            #[cfg(feature = "cube")]
            DispatchDevice::Cube(device) => Ok(Self::Cube(device.clone())),
            #[cfg(feature = "flex")]
            DispatchDevice::Flex(_) => Ok(Self::Flex),
            #[cfg(feature = "remote")]
            DispatchDevice::Remote(device) => Ok(Self::Remote(device.clone())),
            DispatchDevice::Capture(_) if TRACING.with(Scoped::get).is_some() => Ok(Self::Upload),
            #[allow(unreachable_patterns)] // Which variants exist depends on Burn's features.
            other => Self::without_feature(other),
        }
    }

    /// Without our feature a variant cannot be matched, so it is told by the name that it prints. Only known
    /// names are served: if Burn changes one, the device is refused, and never taken for another.
    ///
    /// A GPU or a server would work through the host too, but hundreds of times slower and unawares.
    fn without_feature(device: &DispatchDevice) -> Result<Self> {
        let device = format!("{device:?}");
        let feature = match device.split('(').collect::<Vec<_>>()[..] {
            ["Flex" | "NdArray" | "LibTorch", ..] => return Ok(Self::Upload),
            ["Remote", ..] => "remote",
            ["Cube", "Cuda", ..] => "cuda",
            ["Cube", "Hip", ..] => "rocm",
            ["Cube", "Metal", ..] => "metal",
            ["Cube", "Wgpu", ..] => "wgpu",
            ["Cube", "Cpu", ..] => "cpu",
            _ => return Err(Error::UnsupportedDevice { device }),
        };
        Err(Error::MissingFeature { feature, device })
    }

    /// The runtime of a CubeCL device.
    fn runtime(&self) -> Option<RuntimeId> {
        match self {
            #[cfg(feature = "cube")]
            Self::Cube(device) => Some(device.runtime()),
            _ => None,
        }
    }

    /// The client of a CubeCL device.
    pub(crate) fn client(&self) -> Option<cubecl::client::Client> {
        match self {
            #[cfg(feature = "cube")]
            Self::Cube(device) => Some(device.client()),
            _ => None,
        }
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.runtime().is_some_and(|runtime| runtime != RuntimeId::Cpu)
    }

    /// Whether Burn's cast from f32 rounds as ours does. A shader's driver may truncate to f16.
    pub(crate) fn casts_exactly(&self, dtype: DType) -> bool {
        dtype != DType::F16 || matches!(self.runtime(), Some(RuntimeId::Cuda | RuntimeId::Hip))
    }

    pub(crate) fn is_remote(&self) -> bool {
        match self {
            #[cfg(feature = "remote")]
            Self::Remote(_) => true,
            _ => false,
        }
    }

    /// Whether a thread may wait for a read. Trying one is no way to ask: a read that is dropped half way
    /// leaves WebGPU's buffer mapped, and the device unusable.
    pub(crate) fn can_be_waited_for(&self) -> bool {
        !cfg!(target_family = "wasm") || (self.client().is_none() && !self.is_remote())
    }

    pub(crate) fn supports_dtype(&self, device: &Device, dtype: DType) -> bool {
        #[cfg(feature = "remote")]
        if let Self::Remote(remote) = self {
            use {
                burn::backend::{Device as _, DeviceId},
                burn_rng_kernels::__private::Cache,
                std::sync::LazyLock,
            };

            // Asking a server is a round trip, and a draw must not wait for its device.
            static ANSWERS: LazyLock<Cache<(DeviceId, DType), bool>> =
                LazyLock::new(|| Cache::new(4096));
            return ANSWERS.get((remote.to_id(), dtype), || device.supports_dtype(dtype));
        }
        device.supports_dtype(dtype)
    }

    /// Whether this thread is recording a graph, or warming one up.
    pub(crate) fn is_capturing(&self) -> bool {
        let recording = || self.client().is_some_and(|client| client.is_capturing());
        CAPTURING.with(Scoped::get).unwrap_or_else(recording)
    }

    /// Refuses a dtype in which Burn's own arithmetic silently gives zeros. CubeCL's CPU runtime needs
    /// either bf16 instructions or a recent C library for bf16, so only a trial tells.
    pub(crate) fn check_arithmetic(&self, device: &Device, dtype: DType) -> Result<()> {
        static WORKS: OnceLock<bool> = OnceLock::new();
        let trial = || {
            let device = device.clone().without_autodiff();
            let x = Tensor::<1>::from_data([1.5f32], (&device, dtype));
            let square = (x.clone() * x).try_into_data();
            square.is_ok_and(|square| square.iter::<f32>().eq([2.25]))
        };
        if dtype == DType::BF16
            && self.runtime() == Some(RuntimeId::Cpu)
            && !WORKS.get_or_init(trial)
        {
            let by = "Burn's arithmetic on CubeCL's CPU runtime on this machine; use Flex or another dtype";
            return Err(Error::unsupported(dtype, by));
        }
        Ok(())
    }

    /// Refuses a dtype in which Burn has no `exp` and `log`. SPIR-V lacks them in f64, so a driver gives wrong
    /// values or loses the device.
    pub(crate) fn check_exp_and_log(&self, dtype: DType) -> Result<()> {
        if dtype == DType::F64 && self.runtime() == Some(RuntimeId::Wgpu) {
            return Err(Error::unsupported(
                dtype,
                "Burn's `exp` and `log` on wgpu, which this needs; use f32",
            ));
        }
        Ok(())
    }
}

/// Where to keep a few words that will be read back: on the host if the build has it, as a browser's always does.
pub(crate) fn host_or(device: Option<&Device>) -> Device {
    std::cfg_select! {
        any(feature = "flex", target_family = "wasm") => {
            let _ = device;
            Device::flex()
        }
        _ => { device.cloned().unwrap_or_default() }
    }
}

/// Whether a gradient can flow to `x`.
pub(crate) fn is_tracked<const D: usize>(x: &Tensor<D>) -> bool {
    // Burn's method exists if any crate turns its `autodiff` feature on, and then takes precedence over this one.
    #[allow(dead_code)]
    trait WithoutAutodiff {
        fn is_tracked(&self) -> bool {
            false
        }
    }
    impl<const D: usize> WithoutAutodiff for Tensor<D> {}

    x.is_tracked()
}

/// Whether the host's allocator grants this much at once. A failed allocation would end the process.
pub(crate) fn host_can_hold(bytes: u64) -> bool {
    // The reservation is never touched, so it costs address space only.
    let granted = |bytes| {
        let mut probe = Vec::<u8>::new();
        std::hint::black_box(&mut probe).try_reserve_exact(bytes).is_ok()
            && std::hint::black_box(&probe).is_empty()
    };
    bytes < PROBED_BYTES || usize::try_from(bytes).is_ok_and(granted)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a build without any of our backend features makes of each of Burn's devices.
    #[test]
    fn a_device_whose_variant_cannot_be_named_is_told_by_its_name() {
        let outcome = |device: Device| match Backend::without_feature(device.as_dispatch()) {
            Ok(backend) => format!("{backend:?}"),
            Err(Error::MissingFeature { feature, .. }) => feature.to_owned(),
            Err(Error::UnsupportedDevice { .. }) => "refused".to_owned(),
            Err(other) => panic!("{other}"),
        };
        assert_eq!(outcome(Device::flex()), "Upload");
        assert_eq!(outcome(Device::capture()), "refused");
        #[cfg(feature = "cube")]
        assert_eq!(outcome(Device::new(cubecl::Device::Hip(Default::default()))), "rocm");
        #[cfg(feature = "cube")]
        assert_eq!(outcome(Device::new(cubecl::Device::Metal(Default::default()))), "metal");
        #[cfg(feature = "remote")]
        {
            use burn::{
                remote::RemoteHost,
                server::{RemoteServer, WebSocketTransport},
            };

            let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let host = RemoteHost::websocket(&format!("ws://{}", listener.local_addr().unwrap()));
            let server = RemoteServer::new([Device::flex()]);
            std::thread::spawn(move || server.serve(WebSocketTransport::from_listener(listener)));
            assert_eq!(outcome(Device::remote_options(&host).init().unwrap()), "remote");
        }
        #[cfg(feature = "cpu")]
        assert_eq!(outcome(Device::cpu()), "cpu");
        #[cfg(feature = "cuda")]
        assert_eq!(outcome(Device::cuda(1)), "cuda");
        #[cfg(feature = "wgpu")]
        assert_eq!(outcome(Device::wgpu(Default::default())), "wgpu");
    }
}
