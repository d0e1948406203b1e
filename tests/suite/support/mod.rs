//! Devices, oracles and statistics that the tests share.

#[cfg(stand_in_cards)]
#[path = "../../cards/mod.rs"]
mod cards;
pub mod catalog;
#[path = "../../../examples/common/device.rs"]
mod device;
#[path = "../../../examples/own_distribution/kumaraswamy.rs"]
pub mod kumaraswamy;
mod numbers;
pub mod oracle;
#[path = "../../../examples/common/pinned.rs"]
pub mod pinned;
mod sequential;
pub mod stats;

use burn::tensor::{DType, Device, Tensor, TensorData, kind::Basic};
use burn_rng::__private::Blueprint;
use clap::ValueEnum;
pub use device::Backend;
pub use numbers::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// A device under test.
#[derive(Clone, Debug)]
pub struct Tested {
    pub backend: Backend,
    pub device: Device,
}

impl Tested {
    /// Whether the contract promises the host's floats bit for bit.
    pub fn is_exact(&self) -> bool {
        matches!(self.backend, Backend::Flex | Backend::Cpu | Backend::Cuda)
    }

    pub fn is_wgpu(&self) -> bool {
        #[cfg(stand_in_cards)]
        if self.backend == Backend::Rocm {
            return cards::runs_on() == "wgpu";
        }
        matches!(self.backend, Backend::Wgpu | Backend::Vulkan | Backend::Metal | Backend::Webgpu)
    }

    /// The device's own blueprint first.
    pub fn blueprints(&self) -> &'static [Option<Blueprint>] {
        match self.backend {
            Backend::Flex => &[None],
            Backend::Cpu => &[None, Some(Blueprint::Interleaved)],
            _ => &[None, Some(Blueprint::Blocked)],
        }
    }

    /// Those of `dtypes` that the device has. `errors.rs` checks that it refuses the others.
    pub fn having(&self, dtypes: &[DType]) -> Vec<DType> {
        dtypes.iter().copied().filter(|&dtype| self.device.supports_dtype(dtype)).collect()
    }
}

/// With `BURN_RNG_DEFAULT_LIMITS` set, wgpu has only the limits that WebGPU guarantees.
pub fn open(backend: Backend) -> Device {
    #[cfg(stand_in_cards)]
    if backend == Backend::Rocm {
        return cards::open();
    }
    #[cfg(feature = "wgpu")]
    if backend == Backend::Wgpu && std::env::var_os("BURN_RNG_DEFAULT_LIMITS").is_some() {
        static DEVICE: std::sync::OnceLock<Device> = std::sync::OnceLock::new();
        return DEVICE.get_or_init(with_default_limits).clone();
    }
    backend.device().unwrap()
}

#[cfg(feature = "wgpu")]
fn with_default_limits() -> Device {
    use cubecl::wgpu::{AutoGraphicsApi, WgpuDevice, WgpuSetup, init_device, init_setup};

    let setup = init_setup::<AutoGraphicsApi>(&WgpuDevice::default(), Default::default());
    // CubeCL takes its limits from the device, but its features from the adapter.
    let required_features = setup.device.features() - wgpu::Features::all_experimental_mask();
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) =
        cubecl::future::block_on(setup.adapter.request_device(&descriptor)).unwrap();
    Device::new(init_device(WgpuSetup { device, queue, ..setup }, Default::default()))
}

/// A device that is named but absent fails the test that asks for it.
pub fn devices() -> Vec<Tested> {
    burn_rng::enable_fusion().unwrap();
    backends().into_iter().map(|backend| Tested { backend, device: open(backend) }).collect()
}

/// The devices that `suits`. With none, the test fails, since it would check nothing.
#[track_caller]
pub fn devices_where(needed: &str, suits: impl Fn(&Tested) -> bool) -> Vec<Tested> {
    let found: Vec<_> = devices().into_iter().filter(suits).collect();
    assert!(!found.is_empty(), "this test needs {needed} among BURN_RNG_DEVICES");
    found
}

/// For tests of kernels, and those that compare a device with Flex.
#[track_caller]
pub fn cube_devices() -> Vec<Tested> {
    devices_where("a CubeCL device", |tested| tested.backend != Backend::Flex)
}

/// Flex, which has every dtype, stands in where no device has this one.
pub fn devices_with(dtype: DType) -> Vec<Tested> {
    let mut found = devices();
    found.retain(|tested| tested.device.supports_dtype(dtype));
    if found.is_empty() { vec![flex()] } else { found }
}

pub fn flex() -> Tested {
    Tested { backend: Backend::Flex, device: Device::flex() }
}

/// Makes two tests of a function of devices that autotunes matmuls or compiles many kernels.
macro_rules! slow_beyond_flex {
    ($test:ident) => {
        mod $test {
            #[test]
            fn on_flex() {
                super::$test(vec![$crate::support::flex()]);
            }

            #[test]
            #[ignore = "takes minutes on a software device; .ci/slow runs it"]
            fn on_cubecl() {
                super::$test($crate::support::cube_devices());
            }
        }
    };
}
pub(crate) use slow_beyond_flex;

pub fn backends() -> Vec<Backend> {
    match std::env::var("BURN_RNG_DEVICES") {
        Ok(names) => {
            names.split(',').map(|name| Backend::from_str(name.trim(), true).unwrap()).collect()
        }
        Err(_) => Backend::value_variants()
            .iter()
            .copied()
            .filter(|backend| backend.device().is_ok())
            .collect(),
    }
}

/// Runs the calling test again in a process of its own, after the shell commands `setup`. It returns
/// false in that process, and true in the first once the other has passed.
pub fn passed_in_own_process(setup: &str) -> bool {
    const CHILD: &str = "BURN_RNG_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        return false;
    }
    let child = std::process::Command::new("sh")
        .args(["-c", &format!("{setup}\nexec \"$0\" --include-ignored --exact \"$1\"")])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .env(CHILD, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout) + String::from_utf8_lossy(&child.stderr);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
    true
}

pub fn floats<const D: usize, K: Basic>(tensor: Tensor<D, K>) -> Vec<f64> {
    widen(&tensor.into_data())
}

pub fn integers(data: &TensorData) -> Vec<i128> {
    match data.dtype() {
        DType::U64 => data.iter::<u64>().map(i128::from).collect(),
        _ => data.iter::<i64>().map(i128::from).collect(),
    }
}

pub fn running_sums(values: &[f64]) -> Vec<f64> {
    let add = |total: &mut f64, x: &f64| {
        *total += x;
        Some(*total)
    };
    values.iter().scan(0.0, add).collect()
}

/// Asserts that `result` is an error whose text has every one of `parts`.
#[track_caller]
pub fn assert_refused<T>(result: burn_rng::Result<T>, parts: &[&str]) {
    let text = result.err().unwrap_or_else(|| panic!("accepted; expected {parts:?}")).to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

pub fn seeded_runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    })
}
