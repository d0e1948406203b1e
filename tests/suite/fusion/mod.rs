//! Draws inside Burn's fused kernels. `devices()` switches that on for the whole suite.

mod chains;
#[cfg(unix)]
mod inputs;
#[cfg(unix)]
mod kernels;

use crate::support::{Backend, FLOATS, Tested, assert_close, cube_devices, epsilon, floats};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::{
    __private::{Blueprint, Forced},
    Distribution,
    graph::DeviceGenerator,
    prelude::*,
};

/// With this blueprint the CPU runtime fuses as a GPU does, and there the values are exact.
fn fusing<S: KeySource>(source: S) -> Forced<S> {
    Forced(source, Some(Blueprint::Interleaved))
}

/// The dtypes in which the device has Burn's arithmetic.
fn computed(tested: &Tested) -> Vec<DType> {
    let mut dtypes = tested.having(&FLOATS);
    dtypes.retain(|&dtype| (tested.backend, dtype) != (Backend::Cpu, DType::BF16));
    dtypes
}

/// Bit for bit where the contract says so.
#[track_caller]
fn assert_as_on_flex(
    tested: &Tested,
    dtype: DType,
    what: impl std::fmt::Debug,
    program: impl Fn(&Device) -> Vec<f64>,
) {
    let (actual, expected) = (program(&tested.device), program(&Device::flex()));
    let largest = expected.iter().fold(1.0, |largest: f64, x| largest.max(x.abs()));
    let epsilons = if dtype.size() == 2 { 4.0 } else { 32.0 };
    // The CPU runtime keeps the steps of an f16 formula in f32.
    let exact = tested.is_exact() && (tested.backend, dtype) != (Backend::Cpu, DType::F16);
    let tolerance = if exact { 0.0 } else { epsilons * epsilon(dtype) * largest };
    assert_close(&actual, &expected, tolerance, (tested.backend, dtype, what));
}

#[test]
fn every_closed_form_keeps_its_values_beside_a_sum() {
    fn add(
        law: &impl Distribution<burn::tensor::Float>,
        x: Tensor<2>,
        rng: &mut Generator,
    ) -> Tensor<2> {
        Tensor::random_with(x.shape(), law, fusing(rng), (&x.device(), x.dtype())) + x
    }
    for tested in cube_devices() {
        for dtype in computed(&tested) {
            assert_as_on_flex(&tested, dtype, "closed forms", |device| {
                let rng = &mut Generator::new(3);
                let x = Tensor::<2>::ones([5, 24], (device, dtype));
                let x = add(&Uniform::new(-1.0, 3.0).unwrap(), x, rng);
                let x = add(&Normal::new(0.5, 0.3).unwrap(), x, rng);
                let x = add(&Bernoulli::new(0.3).unwrap(), x, rng);
                let x = add(&LogNormal::new(0.1, 0.3).unwrap(), x, rng);
                let x = add(&Exponential::new(1.7).unwrap(), x, rng);
                let x = add(&Laplace::new(0.1, 0.7).unwrap(), x, rng);
                let x = add(&Gumbel::new(0.1, 0.7).unwrap(), x, rng);
                let x = add(&Cauchy::new(0.1, 0.3).unwrap(), x, rng);
                let x = add(&Logistic::new(0.1, 0.3).unwrap(), x, rng);
                let x = add(&Wald::new(0.5, 9.0).unwrap(), x, rng);
                let row = Tensor::<1>::full([24], 0.25, (device, dtype));
                let x = add(&Normal::per_element(x.clone(), row.clone()), x, rng);
                let x = add(&Laplace::per_element(0.5, row), x, rng);
                floats(add(&StudentT::new(5.0).unwrap(), x, rng))
            });
        }
    }
}

#[test]
fn a_cached_plan_takes_each_calls_key_parameters_and_shard() {
    for tested in cube_devices() {
        assert_as_on_flex(&tested, DType::F32, "replays", |device| {
            let call = |step: u64| {
                // Every bit of a key must survive Burn's scalars.
                let key = Key::new(u64::MAX - step).with_stream((1 << 63) + step);
                let key = key.with_offset((1 << 34) - 8 + 2 * (step % 4));
                let (x, scale) = (Tensor::<2>::ones([3, 6], device), 1.0 + step as f64);
                let rows = fusing(key).shard([9, 6], [step as usize % 3, 0]);
                let noise = Tensor::random_normal([3, 6], scale, 1.0 / scale, rows, device);
                floats((x + noise).random_dropout(0.05 * scale, fusing(key.fold_in(1))))
            };
            (0..12).flat_map(call).collect()
        });
    }
}

#[test]
fn row_keys_device_generators_shards_and_rounding_keep_their_values() {
    for tested in cube_devices() {
        assert_as_on_flex(&tested, DType::F32, "sources", |device| {
            let rng = &DeviceGenerator::new(Key::new(1), device).unwrap();
            let rows = &RowKeys::new(Key::new(2).split::<3>(), device).unwrap();
            let mut all = Vec::new();
            // Only the first length keeps a chunk within a row.
            for len in [40, 12, 7] {
                let x = Tensor::<2>::ones([3, len], device);
                let part = fusing(Key::new(3)).shard([5, 64], [1, 8]);
                let x = x.clone() + (x + 1.0).random_dropout(0.5, fusing(rows));
                let x = x.clone() + x.random_normal_like(0.0, 1.0, fusing(rng));
                let x = x.clone() + x.random_uniform_like(0.0, 1.0, fusing(rng));
                let x = x.clone() + x.random_uniform_like(0.0, 1.0, part);
                let x = x.clone() + x.random_normal_like(0.0, 1.0, fusing(rows));
                all.extend(floats(x.clone()));
                if device.supports_dtype(DType::F16) && tested.is_exact() {
                    let rounded = (x + 1.0).random_round(DType::F16, fusing(Key::new(4)));
                    all.extend(floats(rounded.cast(DType::F32) + 1.0));
                }
            }
            all
        });
    }
}

#[test]
fn any_start_engine_and_order_in_memory_gives_the_values_of_flex() {
    let starts = [
        (Engine::Philox, 0),
        (Engine::Philox, (1 << 34) - 5),
        (Engine::Pcg32, 0),
        (Engine::Pcg32, 2),
    ];
    // Rows of whole chunks, ragged ones, rows that are not strided, and enough for several chunks a unit.
    let layouts = [
        ([2, 4, 6, 8], [0, 3, 1, 2]),
        ([2, 7, 7, 8], [0, 3, 1, 2]),
        ([2, 5, 3, 8], [0, 2, 1, 3]),
        ([2, 5, 3, 6], [0, 2, 1, 3]),
        ([1, 1, 1031, 2048], [0, 1, 3, 2]),
        ([1, 1, 1031, 2048], [0, 1, 2, 3]),
    ];
    for tested in cube_devices() {
        for ((engine, offset), (shape, axes)) in
            starts.into_iter().flat_map(|start| layouts.map(|layout| (start, layout)))
        {
            assert_as_on_flex(&tested, DType::F32, (engine, offset, shape, axes), |device| {
                let x =
                    Tensor::<4>::random_uniform(shape, 0.0, 1.0, Key::new(0), device).permute(axes);
                device.sync().unwrap();
                let key = |seed| fusing(Key::new(seed).with_engine(engine).with_offset(offset));
                floats(x.random_dropout(0.5, key(1)).random_add_normal(0.5, key(2)) + 1.0)
            });
        }
    }
}

#[test]
fn a_reduction_of_rows_takes_each_drawn_element_once() {
    for tested in cube_devices() {
        for shape in [[5, 1], [3, 7], [16, 64], [300, 1025], [2, 100_002]] {
            assert_as_on_flex(&tested, DType::F32, shape, |device| {
                let key = fusing(Key::new(5));
                // Sums of fewer than 2^24 ones are exact in any order.
                let coins = Tensor::<2>::random_bernoulli(shape, 0.3, key, device);
                let (sums, uniform) = (floats(coins.sum_dim(1)), || {
                    Tensor::<2>::random_uniform(shape, -2.0, -1.0, key, device)
                });
                [sums, floats(uniform().max_dim(1)), floats(uniform().abs().min_dim(1))].concat()
            });
        }
    }
}

#[test]
fn a_long_ragged_draw_is_whole() {
    for tested in cube_devices() {
        for shape in [[1, 1], [3, 100_001], [301, 1002], [1025, 1024]] {
            assert_as_on_flex(&tested, DType::F32, shape, |device| {
                floats(
                    Tensor::<2>::random_uniform(shape, 0.0, 1.0, fusing(Key::new(1)), device) + 1.0,
                )
            });
        }
    }
}

#[test]
fn a_sum_or_mean_counts_every_drawn_element_once() {
    for tested in cube_devices() {
        for shape in [[1, 1], [3, 7], [16, 64], [1000, 1025], [2051, 1025], [2304, 1024]] {
            let totals = |device: &Device| {
                let coins =
                    || Tensor::<2>::random_bernoulli(shape, 0.3, fusing(Key::new(5)), device);
                let weights =
                    Tensor::<2>::random_bernoulli([1, shape[1]], 0.5, Key::new(6), device);
                device.sync().unwrap();
                let kept = coins() * weights;
                let totals = [
                    floats(kept.clone().sum()),
                    floats(coins().sum()),
                    floats((coins() + 1.0).mean()),
                ];
                (totals.concat(), floats(kept))
            };
            let ((actual, kept), (expected, expected_kept)) =
                (totals(&tested.device), totals(&Device::flex()));
            // Sums of fewer than 2^24 ones are exact in any order.
            assert_eq!(actual[..2], expected[..2], "{tested:?} {shape:?}");
            assert_close(&actual[2..], &expected[2..], 1e-3, (&tested, shape));
            assert!(kept == expected_kept, "{tested:?} {shape:?}");
        }
    }
}

#[test]
fn gradients_are_those_of_flex_with_and_without_checkpointing() {
    for tested in cube_devices() {
        for checkpointing in [false, true] {
            let results = |device: &Device| {
                let device = device.clone().autodiff();
                let device = &if checkpointing { device.gradient_checkpointing() } else { device };
                let rng = &mut Generator::new(8);
                let x =
                    Tensor::<2>::random_normal([6, 20], 0.0, 1.0, &mut *rng, device).require_grad();
                let hidden = (x.clone() + 0.5).tanh().random_dropout(0.3, fusing(&mut *rng));
                let y = x.clone() + (hidden * x.clone()).random_add_normal(0.1, fusing(&mut *rng));
                let y = y.random_dropout(0.2, fusing(rng)).square();
                [floats(x.grad(&y.clone().sum().backward()).unwrap()), floats(y)].concat()
            };
            let what = (tested.backend, checkpointing);
            assert_close(&results(&tested.device), &results(&Device::flex()), 1e-3, what);
        }
    }
}

#[test]
fn tuning_a_matmul_or_reduction_nearby_neither_redraws_nor_perturbs_twice() {
    for tested in cube_devices() {
        assert_as_on_flex(&tested, DType::F32, "tuned", |device| {
            let rng = &mut Generator::new(4);
            let mut coins =
                |shape| Tensor::<2>::random_bernoulli(shape, 0.5, fusing(&mut *rng), device);
            // Small integers are exact in any order and precision.
            let product = (coins([24, 40]) + 1.0).matmul(coins([40, 56]) * 2.0);
            let x = (product + coins([24, 56])).random_dropout(0.5, fusing(&mut *rng)) + 1.0;
            let centred = (x.clone() - x.sum_dim(1)).random_dropout(0.5, fusing(&mut *rng));
            [floats(centred), vec![rng.offset() as f64]].concat()
        });
    }
}
