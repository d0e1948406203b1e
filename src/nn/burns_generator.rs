//! Finding draws that no key decides.

use burn::tensor::{DType, Device, Distribution, Tensor};

/// Whether `step` draws from Burn's own generator on `device`, and so would not repeat or resume exactly.
///
/// It seeds that generator, from the generator itself, and sees whether `step` has moved it. So run it while no
/// other thread draws from Burn's. It waits for the device.
///
/// ```
/// use burn::tensor::{Device, Distribution, Tensor};
/// use burn_rng::nn::uses_burns_generator;
///
/// let device = Device::flex();
/// let x = Tensor::<1>::ones([8], &device);
/// assert!(uses_burns_generator(&device, || x.random_like(Distribution::Default)));
/// ```
pub fn uses_burns_generator<R>(device: &Device, step: impl FnOnce() -> R) -> bool {
    let next = || {
        let values = Tensor::<1>::random([4], Distribution::Default, (device, DType::F32));
        values
            .into_data()
            .iter::<f32>()
            .fold(0, |hash: u64, x| hash.rotate_left(16) ^ u64::from(x.to_bits()))
    };
    let seed = next();
    device.seed(seed);
    let untouched = next();
    device.seed(seed);
    // Fusion may hold a draw back, or drop one whose result is gone.
    let _result = step();
    device.sync().expect("the step runs");
    next() != untouched
}
