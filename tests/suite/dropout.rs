//! Dropout and noise as tensor ops.

use crate::support::{
    Backend, FLOATS, assert_close, assert_refused, catalog::assert_same, devices, devices_with,
    epsilon, floats,
};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::{__private::Forced, prelude::*};

const KEY: Key = Key::new(1);

fn values<const D: usize>(shape: [usize; D], device: &Device) -> Tensor<D> {
    values_of(DType::F32, shape, device)
}

/// Drawn in the dtype, since Burn's own bf16 casts and arithmetic give zeros on some CPUs.
fn values_of<const D: usize>(dtype: DType, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::random_uniform(shape, 1.0, 2.0, Key::new(9), (device, dtype))
}

fn training_devices(device: &Device) -> [Device; 2] {
    [device.clone().autodiff(), device.clone().autodiff().gradient_checkpointing()]
}

#[test]
fn dropout_zeroes_where_the_same_keys_coin_hits_in_every_dtype() {
    for tested in devices() {
        let device = &tested.device;
        let sizes = tested.having(&FLOATS).into_iter().map(|dtype| (dtype, [6, 100], KEY));
        let engines =
            Engine::ALL.iter().map(|&engine| (DType::F32, [4099, 1025], KEY.with_engine(engine)));
        for (dtype, shape, key) in sizes.chain([(DType::F32, [5, 7], KEY)]).chain(engines) {
            let x = values_of(dtype, shape, device);
            assert!(floats(x.clone()).iter().all(|&x| x >= 1.0), "{dtype:?}");
            let hits = floats(Tensor::<2>::random_bernoulli(shape, 0.5, key, &Device::flex()));
            let expected: Vec<_> =
                floats(x.clone()).iter().zip(hits).map(|(x, hit)| 2.0 * x * (1.0 - hit)).collect();
            for &blueprint in tested.blueprints() {
                assert_same(
                    &floats(x.clone().random_dropout(0.5, Forced(key, blueprint))),
                    &expected,
                    (tested.backend, dtype, shape, key),
                );
            }
        }
    }
}

#[test]
fn views_give_what_their_contiguous_copies_give() {
    for tested in devices() {
        let device = &tested.device;
        let views = [
            values([7, 5], device).transpose(),
            values([1, 64], device).expand([5, 64]),
            values([5, 1], device).expand([5, 64]),
            values([6, 72], device).slice([1..6, 4..68]),
            values([6, 71], device).slice([1..6, 3..67]),
        ];
        for (number, view) in views.into_iter().enumerate() {
            let copy = Tensor::<2>::from_data(view.to_data(), &Device::flex());
            assert_same(
                &floats(view.clone().random_dropout(0.3, KEY)),
                &floats(copy.clone().random_dropout(0.3, KEY)),
                (tested.backend, number),
            );
            assert_close(
                &floats(view.random_add_normal(0.3, KEY)),
                &floats(copy.random_add_normal(0.3, KEY)),
                1e-6,
                (tested.backend, number),
            );
        }
    }
}

#[test]
fn dropped_infinities_and_nans_are_zero() {
    for tested in devices() {
        let hits = floats(Tensor::<1>::random_bernoulli([64], 0.5, KEY, &tested.device));
        for dtype in tested.having(&[DType::F32, DType::BF16]) {
            for bad in [f32::INFINITY, f32::NAN] {
                let x = Tensor::<1>::from_data([bad; 64], (&tested.device, dtype));
                for axes in [&[][..], &[0]] {
                    let output =
                        floats(x.clone().unsqueeze::<2>().random_dropout_shared(0.5, axes, KEY));
                    assert!(
                        output.iter().zip(&hits).all(|(&y, &hit)| if hit == 1.0 {
                            y == 0.0
                        } else {
                            !y.is_finite()
                        }),
                        "{:?}",
                        tested.backend
                    );
                }
            }
        }
    }
}

#[test]
fn the_gradient_of_ones_is_the_output_with_and_without_checkpointing() {
    for tested in devices() {
        for device in training_devices(&tested.device) {
            for (p, axes) in [(0.0, &[][..]), (0.3, &[]), (1.0, &[]), (0.5, &[0])] {
                let x = Tensor::<2>::ones([5, 7], &device).require_grad();
                // The ops around it are recomputed under checkpointing, and transpose its gradient.
                let y = (x.clone() * 1.0).random_dropout_shared(p, axes, KEY);
                let gradients = (y.clone().transpose() * 1.0).sum().backward();
                assert_eq!(
                    floats(x.grad(&gradients).unwrap()),
                    floats(y.clone()),
                    "{:?} {p}",
                    tested.backend
                );
                if p.fract() == 0.0 {
                    assert_eq!(floats(y), [1.0 - p; 35]);
                }
            }
        }
    }
}

#[test]
fn nothing_an_element_is_kept_for_the_backward_pass() {
    for tested in devices() {
        let device = tested.device.clone().autodiff();
        let x = values([64, 64], &device).require_grad();
        // Burn would keep `input` alive if the op held on to it, and `output` likewise.
        let input = x.clone() + 1.0;
        let output = input.clone().random_dropout(0.5, KEY);
        let loss = output.clone().sum();
        assert!(output.inner().can_mut() && input.inner().can_mut(), "{:?}", tested.backend);
        assert!(x.grad(&loss.backward()).is_some());
    }
}

#[test]
fn a_forward_pass_holds_no_memory_beyond_its_output() {
    for device in training_devices(&Device::flex()) {
        let x = values([256, 256], &device).require_grad();
        x.clone().random_dropout(0.5, KEY);
        let mut output = None;
        let held =
            allocation_counter::measure(|| output = Some(x.clone().random_dropout(0.5, KEY)));
        // Even one bit an element would be 8 KiB.
        let beyond = held.bytes_current - 4 * 256 * 256;
        assert!((0..4096).contains(&beyond), "{beyond}");
        assert!(x.grad(&output.unwrap().sum().backward()).is_some());
    }
}

#[test]
fn a_shared_mask_is_one_coin_for_each_position_of_the_other_axes() {
    for tested in devices() {
        let x = values([4, 6, 10], &tested.device);
        for (axes, small) in [(&[2][..], [4, 6, 1]), (&[1, 2], [4, 1, 1]), (&[0, 2], [1, 6, 1])] {
            let kept = 1.0 - Tensor::<3>::random_bernoulli(small, 0.5, KEY, &tested.device);
            assert_eq!(
                floats(x.clone().random_dropout_shared(0.5, axes, KEY)),
                floats(x.clone() * kept * 2.0),
                "{:?}",
                tested.backend
            );
        }
    }
}

#[test]
fn dropout_on_a_shard_is_that_part_of_the_whole() {
    for tested in devices() {
        let x = values([8, 6, 10], &tested.device);
        for axes in [&[][..], &[2]] {
            let part = || [3..6, 0..6, 2..9];
            let shard = x.clone().slice(part()).random_dropout_shared(
                0.5,
                axes,
                KEY.shard([8, 6, 10], [3, 0, 2]),
            );
            assert_eq!(
                floats(shard),
                floats(x.clone().random_dropout_shared(0.5, axes, KEY).slice(part())),
                "{:?}",
                tested.backend
            );
        }
    }
}

#[test]
fn added_noise_is_the_same_keys_normal_and_passes_gradients_through() {
    for tested in devices() {
        for device in training_devices(&tested.device) {
            for dtype in tested.having(&FLOATS) {
                let x = values_of(dtype, [6, 100], &device).require_grad();
                let y = x.clone().random_add_normal(0.25, KEY);
                let noise = floats(x.random_normal_like(0.0, 0.25, KEY));
                let expected: Vec<_> =
                    floats(x.clone()).iter().zip(noise).map(|(x, z)| x + z).collect();
                assert_close(
                    &floats(y.clone()),
                    &expected,
                    4.0 * epsilon(dtype),
                    (tested.backend, dtype),
                );
                // Only the first two rows reach the loss.
                let gradient = floats(x.grad(&y.narrow(0, 0, 2).backward()).unwrap());
                assert_eq!(gradient, [&[1.0; 200][..], &[0.0; 400]].concat(), "{dtype:?}");
            }
        }
    }
}

#[test]
fn a_normal_from_tensors_is_differentiable_in_both() {
    for tested in devices() {
        for device in training_devices(&tested.device) {
            let (mean, std) =
                (values([4, 1], &device).require_grad(), values([4, 8], &device).require_grad());
            let z = floats(Tensor::<2>::random_normal([4, 8], 0.0, 1.0, KEY, &device));
            let drawn = Tensor::random_normal_from(mean.clone(), std.clone(), KEY);
            let (means, stds) = (floats(mean.clone()), floats(std.clone()));
            let expected: Vec<_> = (0..32).map(|at| means[at / 8] + stds[at] * z[at]).collect();
            assert_close(&floats(drawn.clone()), &expected, 1e-6, tested.backend);
            let gradients = drawn.sum().backward();
            assert_eq!(floats(mean.grad(&gradients).unwrap()), [8.0; 4]);
            assert_eq!(floats(std.grad(&gradients).unwrap()), z);
        }
    }
}

#[test]
fn bad_input_is_refused_and_leaves_the_generator() {
    let (x, mut rng) = (values([2, 3], &Device::flex()), Generator::new(1));
    for p in [-10.0, 1.1, f64::NAN] {
        assert_refused(x.clone().try_random_dropout(p, &mut rng), &["`p`", &format!("{p:?}")]);
    }
    assert_refused(
        x.clone().try_random_dropout_shared(0.5, &[2], &mut rng),
        &["`shared_axes`", "[2]"],
    );
    assert_refused(x.clone().try_random_add_normal(-1.0, &mut rng), &["`std`", "-1.0"]);
    assert_refused(
        Tensor::try_random_normal_from(x.clone(), x.transpose(), &mut rng),
        &["`std`", "[3, 2]"],
    );
    assert_eq!(rng.offset(), 0);
}

#[test]
fn a_bf16_normal_from_tensors_has_its_values_or_is_refused() {
    for tested in devices_with(DType::BF16) {
        let options = (&tested.device, DType::BF16);
        let [mean, std] = [3.0, 0.5].map(|x: f32| Tensor::<1>::from_data([x; 64], options));
        let expected = floats(Tensor::<1>::random_normal([64], 3.0, 0.5, KEY, options));
        match Tensor::try_random_normal_from(mean, std, KEY) {
            Ok(drawn) => assert_close(&floats(drawn), &expected, 0.04, tested.backend),
            refused if tested.backend == Backend::Cpu => {
                assert_refused(refused, &["BF16", "CPU runtime"])
            }
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn checkpointing_recomputes_dropout_and_noise_and_gives_the_same_gradient() {
    let run = |device: &Device, noisy: bool| {
        let x = values([128, 128], device).require_grad();
        let mut loss = None;
        let held = allocation_counter::measure(|| {
            let layer = |y: Tensor<2>, number: usize| {
                let y = match noisy {
                    true => y.random_dropout(0.1, KEY.fold_in(number)).random_add_normal(0.1, KEY),
                    false => y * 1.1,
                };
                y.sin()
            };
            loss = Some((0..8).fold(x.clone(), layer).sum());
        });
        let tensors = held.bytes_current / (4 * 128 * 128);
        (tensors, floats(x.grad(&loss.unwrap().backward()).unwrap()))
    };
    let [plain, checkpointed] = training_devices(&Device::flex());
    assert_eq!(run(&plain, true).0, 8);
    assert_eq!(run(&checkpointed, true).0, run(&checkpointed, false).0);
    assert!(run(&checkpointed, true).0 <= 1);
    for tested in devices() {
        let [plain, checkpointed] = training_devices(&tested.device);
        assert_close(&run(&checkpointed, true).1, &run(&plain, true).1, 1e-5, tested.backend);
    }
}
