//! The tensor methods inside Burn: likes, refills, autodiff and lazy execution.

use crate::support::{assert_refused, devices, floats};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;

fn normal(shape: [usize; 2], seed: u64, device: &Device) -> Tensor<2> {
    Tensor::random_normal(shape, 0.0, 1.0, Key::new(seed), device)
}

#[test]
fn like_forms_take_the_logical_shape_dtype_and_device() {
    let key = Key::new(1);
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F16]) {
            let options = (&tested.device, dtype);
            let view = Tensor::<2>::zeros([7, 5], options).transpose();
            assert_eq!(
                view.random_normal_like(1.0, 2.0, key).into_data(),
                Tensor::<2>::random_normal([5, 7], 1.0, 2.0, key, options).into_data()
            );
            assert_eq!(
                view.random_uniform_like(1.0, 2.0, key).into_data(),
                Tensor::<2>::random_uniform([5, 7], 1.0, 2.0, key, options).into_data()
            );
            assert_eq!(
                view.random_bernoulli_like(0.4, key).into_data(),
                Tensor::<2>::random_bernoulli([5, 7], 0.4, key, options).into_data()
            );
        }
        let ints = Tensor::<1, Int>::zeros([9], &tested.device);
        assert_eq!(
            ints.random_int_like(0, 9, key).into_data(),
            Tensor::<1, Int>::random_int([9], 0, 9, key, &tested.device).into_data()
        );
    }
}

#[test]
fn a_refill_equals_a_fresh_draw_whatever_the_old_layout_and_spares_clones() {
    let standard = Normal::new(0.0, 1.0).unwrap();
    for tested in devices() {
        let device = &tested.device;
        let olds = [
            normal([5, 7], 1, device),
            normal([7, 5], 1, device).transpose(),
            Tensor::ones([5, 7], device) * 2.0,
            normal([9, 7], 1, device).slice([2..7, 0..7]),
            normal([9, 7], 1, device).slice([0..5, 0..7]),
            normal([1, 7], 1, device).expand([5, 7]),
        ];
        for (layout, mut tensor) in olds.into_iter().enumerate() {
            tensor.random_refill(&standard, Key::new(2));
            let kept = tensor.clone();
            tensor.random_refill(&standard, Key::new(3));
            assert_eq!(
                floats(tensor * 1.0),
                floats(normal([5, 7], 3, device)),
                "{:?} {layout}",
                tested.backend
            );
            assert_eq!(
                floats(kept),
                floats(normal([5, 7], 2, device)),
                "{:?} {layout}",
                tested.backend
            );
        }
    }
}

#[test]
fn a_refused_refill_keeps_the_tensor() {
    let mut tensor = normal([2, 2], 1, &Device::flex());
    assert_refused(
        tensor.try_random_refill(&Normal::new(1e40, 1.0).unwrap(), Key::new(0)),
        &["`mean`"],
    );
    assert_eq!(floats(tensor), floats(normal([2, 2], 1, &Device::flex())));
}

#[test]
fn a_refill_on_flex_keeps_its_storage() {
    let address = |tensor: &Tensor<2>| {
        tensor.clone().try_into_primitive::<burn::backend::Flex>().unwrap().bytes().as_ptr()
    };
    let mut tensor = normal([64, 64], 1, &Device::flex());
    let before = address(&tensor);
    tensor.random_refill(&Uniform::new(0.0, 1.0).unwrap(), Key::new(2));
    assert_eq!(address(&tensor), before);
}

#[test]
fn draws_join_autodiff_under_either_checkpointing_strategy() {
    for tested in devices() {
        let plain = tested.device.clone().autodiff();
        for device in [plain.clone(), plain.gradient_checkpointing()] {
            let weights = Tensor::<2>::ones([3, 4], &device).require_grad();
            let mut noise = normal([3, 4], 9, &device);
            noise.random_refill(&Normal::new(0.0, 1.0).unwrap(), Key::new(1));
            let coins = Tensor::<2, Int>::random_int([3, 4], 1, 2, Key::new(2), &device);
            assert!(noise.is_autodiff() && coins.is_autodiff());
            assert_eq!(
                noise.gradient_checkpointing_strategy(),
                device.gradient_checkpointing_strategy()
            );

            let gradients = (weights.clone() * noise * coins.float()).sum().backward();
            assert_eq!(
                floats(weights.grad(&gradients).unwrap()),
                floats(normal([3, 4], 1, &tested.device))
            );
        }
    }
}

#[test]
fn a_repeated_stream_of_ops_sees_each_new_key() {
    for tested in devices() {
        let step = |seed| (normal([4, 16], seed, &tested.device) * 2.0).abs();
        let queued: Vec<_> = (0..6).map(step).collect();
        for (seed, result) in queued.into_iter().enumerate() {
            let expected: Vec<_> = floats(normal([4, 16], seed as u64, &tested.device))
                .iter()
                .map(|x| 2.0 * x.abs())
                .collect();
            assert_eq!(floats(result), expected);
        }
    }
}
