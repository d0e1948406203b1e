//! The program of `check_downstream.sh`. With the argument `refused`, wgpu must name our feature.
#![allow(deprecated)] // Burn's NdArray.

use burn::tensor::{Device, Tensor, TensorData, Tolerance};
use burn_rng::prelude::*;

fn draw(device: &Device) -> burn_rng::Result<TensorData> {
    let (mut rng, fgn) = (Generator::new(42), Fgn::new(0.7)?);
    let paths = Tensor::<2>::try_random_with([2, 3], &fgn, &mut rng, device)?;
    let noise = Tensor::<2>::random_normal([2, 3], 0.0, 1.0, &mut rng, device);
    let x = (paths + noise).transpose();
    #[cfg(feature = "autodiff")]
    let x = Tensor::<2>::from_data(x.into_data(), &device.clone().autodiff()).require_grad();
    let y = x.clone().random_add_normal(0.5, &mut rng).random_dropout(0.3, &mut rng);
    #[cfg(feature = "autodiff")]
    let y = x.grad(&y.clone().sum().backward()).expect("a gradient") + y.inner();
    Ok(y.into_data())
}

fn main() -> burn_rng::Result<()> {
    let expected = draw(&Device::flex())?;
    println!("flex: {expected}");
    let others: &[Device] = &[
        #[cfg(feature = "ndarray")]
        Device::ndarray(),
        #[cfg(feature = "wgpu")]
        Device::wgpu(Default::default()),
    ];
    let mut refusals = 0;
    for device in others {
        match draw(device) {
            Ok(values) => {
                values.assert_approx_eq::<f32>(&expected, Tolerance::absolute(1e-5));
                println!("{device:?}: the same");
            }
            Err(error) => {
                assert!(error.to_string().contains("the `wgpu` feature"), "{error}");
                println!("{error}");
                refusals += 1;
            }
        }
    }
    assert_eq!(refusals, std::env::args().filter(|argument| argument == "refused").count());
    Ok(())
}
