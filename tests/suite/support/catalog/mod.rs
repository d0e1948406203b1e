//! Draws that many tests share, and their comparison with the host's.

mod cases;
mod tensor_ops;

use super::{FLOATS, Tested, assert_close, epsilon, widen};
use burn::tensor::{DType, Device, TensorData, kind::Autodiff};
use burn_rng::Distribution;
pub use cases::*;
use cubecl::future::block_on;

impl Call {
    pub fn draw<K: Autodiff + 'static>(
        self,
        distribution: &impl Distribution<K>,
        device: &Device,
        dtype: DType,
    ) -> TensorData {
        block_on(self.start(distribution, device, dtype))
    }
}

impl Case {
    pub fn draw(&self, call: Call, device: &Device) -> TensorData {
        block_on(self.start(call, device))
    }

    #[track_caller]
    pub fn assert_matches_host(&self, call: Call, tested: &Tested) {
        let (actual, host) = (self.draw(call, &tested.device), self.draw(call, &Device::flex()));
        let what = (&self.name, tested.backend, call);
        self.tier.assert_agrees(&actual, &host, tested.is_exact(), what);
    }
}

pub fn tensor_ops(device: &Device) -> [(&'static str, TensorData); 23] {
    tensor_ops::start(device).map(|(name, values)| (name, block_on(values)))
}

/// The cases whose dtype the device has.
pub fn on(tested: &Tested) -> Vec<Case> {
    all()
        .into_iter()
        .filter(|case| case.dtype.is_bool() || tested.device.supports_dtype(case.dtype))
        .collect()
}

/// One case for each way that words map onto elements, for tests of layout.
pub fn layouts(tested: &Tested) -> Vec<Case> {
    let names = [
        "bits/u32",
        "unit/f16",
        "normal/f32",
        "normal/bf16",
        "normal/f64",
        "int/i32",
        "int/u8",
        "long/i64",
        "truncated_wide/f32",
    ];
    on(tested).into_iter().filter(|case| names.contains(&case.name.as_str())).collect()
}
