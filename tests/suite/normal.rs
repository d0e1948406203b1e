//! Normal floats.

use crate::support::{catalog::assert_same, devices, floats, max_error, oracle, stats};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;
use statrs::distribution::{self, ContinuousCDF};

fn standard(len: usize, key: Key, device: &Device, dtype: DType) -> Vec<f64> {
    floats(Tensor::<1>::random_normal([len], 0.0, 1.0, key, (device, dtype)))
}

#[test]
fn values_are_close_to_an_f64_evaluation_of_their_words() {
    // Random words, then radius words around every power of two and both ends of the range.
    let radii =
        (0..32).flat_map(|bit| [1u32 << bit, u32::MAX >> bit, u32::MAX << bit, 0xb504_f334 >> bit]);
    let edges: Vec<_> = radii
        .map(|radius| oracle::key_for([radius, radius.rotate_left(7), !radius, radius]))
        .collect();
    for tested in devices() {
        for (dtype, tolerance) in [(DType::F32, 1.5e-6), (DType::F64, 4e-15)] {
            for dtype in tested.having(&[dtype]) {
                let draws = edges.iter().map(|&key| (key, 256)).chain([(Key::new(1), 1 << 21)]);
                let error = |(key, len)| {
                    max_error(
                        &standard(len, key, &tested.device, dtype),
                        &oracle::normals(key, len, dtype == DType::F64),
                    )
                };
                let worst = draws.map(error).max_by(f64::total_cmp).unwrap();
                println!("normal {dtype:?} on {:?}: largest error {worst:.2e}", tested.backend);
                assert!(worst <= tolerance, "{:?} {dtype:?}: {worst:e}", tested.backend);
            }
        }
    }
}

#[test]
fn tails_reach_past_6_5_sigma_in_f32_and_past_9_in_f64() {
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            let reach = if dtype == DType::F32 { 6.55..6.56 } else { 9.41..9.42 };
            for (sign, word) in [(1.0, 0), (-1.0, 1)] {
                let far = standard(256, oracle::key_for([word, 0, 0, 0]), &tested.device, dtype)[0];
                assert!(reach.contains(&(far * sign)), "{far}");
            }
        }
    }
}

#[test]
fn a_half_precision_value_is_the_rounded_f32_value() {
    for tested in devices() {
        let singles = standard(4096, Key::new(2), &tested.device, DType::F32);
        for dtype in tested.having(&[DType::F16, DType::BF16]) {
            let round = |&x: &f64| match dtype {
                DType::F16 => half::f16::from_f32(x as f32).to_f64(),
                _ => half::bf16::from_f32(x as f32).to_f64(),
            };
            let rounded: Vec<_> = singles.iter().map(round).collect();
            assert_same(
                &standard(4096, Key::new(2), &tested.device, dtype),
                &rounded,
                (tested.backend, dtype),
            );
        }
    }
}

#[test]
fn values_follow_the_normal_law_into_the_tails() {
    let law = distribution::Normal::new(-2.0, 3.0).unwrap();
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            for &engine in Engine::ALL {
                let key = Key::new(3).with_engine(engine);
                let values = floats(Tensor::<1>::random_normal(
                    [1 << 20],
                    -2.0,
                    3.0,
                    key,
                    (&tested.device, dtype),
                ));
                stats::fits_continuous(&values, |x| law.cdf(x)).unwrap();
            }
        }
    }
}

#[test]
fn the_two_values_of_a_pair_are_independent() {
    let law = distribution::Normal::standard();
    let values = standard(1 << 20, Key::new(4), &Device::flex(), DType::F32);
    let cell = |x: f64| (law.cdf(x) * 16.0) as usize;
    stats::flat(values.chunks(2).map(|pair| 16 * cell(pair[0]) + cell(pair[1])), 256).unwrap();
}

#[test]
fn a_zero_std_gives_the_mean() {
    for tested in devices() {
        assert_eq!(
            floats(Tensor::<1>::random_normal([256], 2.5, 0.0, Key::new(5), &tested.device)),
            [2.5; 256]
        );
    }
}
