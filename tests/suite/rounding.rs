//! Stochastic rounding.

use crate::support::{assert_refused, catalog::assert_same, devices, floats, stats};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;
use half::{bf16, f16};

fn value(dtype: DType, bits: u16) -> f32 {
    if dtype == DType::F16 { f16::from_bits(bits).into() } else { bf16::from_bits(bits).into() }
}

fn rounded(values: &[f32], times: usize, dtype: DType, device: &Device) -> Vec<f64> {
    let column = Tensor::<1>::from_floats(values, device).reshape([values.len(), 1]);
    let rounded = column.expand([values.len(), times]).random_round(dtype, Key::new(3));
    assert_eq!(rounded.dtype(), dtype);
    floats(rounded)
}

#[test]
fn a_value_goes_to_each_neighbour_by_its_nearness() {
    const TIMES: usize = 1 << 15;
    for tested in devices() {
        for dtype in tested.having(&[DType::F16, DType::BF16]) {
            let largest =
                if dtype == DType::F16 { f16::MAX.to_bits() } else { bf16::MAX.to_bits() };
            // Zero, subnormals, the first normal numbers, the end of a binade and the last gap, of both signs.
            let gaps =
                [0, 1, 0x7f, 0x3ff, 0x400, 0x3bff, largest - 1].map(|bits| [bits, bits | 0x8000]);
            let gaps = gaps
                .as_flattened()
                .iter()
                .map(|&bits| [bits, bits + 1].map(|bits| value(dtype, bits)));
            let cases: Vec<_> =
                gaps.flat_map(|gap| [1.0 / 256.0, 0.375, 0.75].map(|share| (gap, share))).collect();
            let values: Vec<f32> =
                cases.iter().map(|([near, far], share)| near + (far - near) * share).collect();
            let drawn = rounded(&values, TIMES, dtype, &tested.device);
            assert_same(
                &drawn,
                &rounded(&values, TIMES, dtype, &Device::flex()),
                (tested.backend, dtype),
            );
            for ((gap, share), drawn) in cases.into_iter().zip(drawn.chunks(TIMES)) {
                let counts = gap.map(|end| drawn.iter().filter(|&&x| x == f64::from(end)).count());
                assert_eq!(counts[0] + counts[1], TIMES, "{dtype:?} {gap:?}");
                assert_eq!(
                    stats::chi_square(&counts, &[1.0 - share, share].map(f64::from)),
                    Ok(()),
                    "{dtype:?} {gap:?}"
                );
            }
        }
    }
}

#[test]
fn every_value_of_the_dtype_stays_and_those_beyond_it_are_cast() {
    for tested in devices() {
        for dtype in tested.having(&[DType::F16, DType::BF16]) {
            let odd_nan = f32::from_bits(0x7f80_0001);
            let beyond = [
                65_510.0,
                65_520.0,
                -1e9,
                3.39e38,
                f32::MAX,
                odd_nan,
                -odd_nan,
                f32::from_bits(u32::MAX),
            ];
            let beyond =
                beyond.into_iter().filter(|x| dtype == DType::F16 || !(..1e38).contains(&x.abs()));
            let values: Vec<f32> =
                (0..=u16::MAX).map(|bits| value(dtype, bits)).chain(beyond).collect();
            let cast = |x: f32| {
                if dtype == DType::F16 {
                    f16::from_f32(x).to_f64()
                } else {
                    bf16::from_f32(x).to_f64()
                }
            };
            let bits = |x: f64| (!x.is_nan()).then(|| x.to_bits());
            let expected: Vec<_> = values.iter().flat_map(|&x| [bits(cast(x)); 4]).collect();
            let actual: Vec<_> =
                rounded(&values, 4, dtype, &tested.device).into_iter().map(bits).collect();
            assert_same(&actual, &expected, (tested.backend, dtype));
        }
    }
}

#[test]
fn updates_below_the_last_place_add_up_and_gradients_pass() {
    let (device, mut rng) = (Device::flex().autodiff(), Generator::new(0));
    let step = |weights: Tensor<1>, _| {
        (weights.cast(DType::F32) + 1e-3).random_round(DType::BF16, &mut rng)
    };
    stats::assert_mean(
        &floats((0..200).fold(Tensor::ones([4096], (&device, DType::BF16)), step)),
        1.2,
        "weights",
    );

    let x = Tensor::<1>::from_floats([0.3, f32::INFINITY], &device).require_grad();
    let y = x.clone().random_round(DType::F16, Key::new(0));
    assert_eq!(
        floats(y.clone()),
        floats(x.clone().detach().set_require_grad(false).random_round(DType::F16, Key::new(0)))
    );
    assert_eq!(floats(x.grad(&(y * 2.0).sum().backward()).unwrap())[0], 2.0);
}

#[test]
fn other_dtypes_are_refused() {
    let x = Tensor::<1>::ones([2], &Device::flex());
    assert_refused(x.clone().try_random_round(DType::F32, Key::new(0)), &["F32", "F16 or BF16"]);
    assert_refused(x.clone().try_random_round(DType::I32, Key::new(0)), &["I32"]);
    assert_refused(
        x.cast(DType::F64).try_random_round(DType::F16, Key::new(0)),
        &["F64", "takes F32"],
    );
}
