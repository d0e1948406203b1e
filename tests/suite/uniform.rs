//! Uniform floats.

use crate::support::{FLOATS, catalog::assert_same, devices, floats, oracle, stats};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;

fn uniform(len: usize, [low, high]: [f64; 2], key: Key, device: &Device, dtype: DType) -> Vec<f64> {
    floats(Tensor::<1>::random_uniform([len], low, high, key, (device, dtype)))
}

#[test]
fn the_unit_uniform_is_the_top_bits_of_its_words() {
    let key = Key::new(2);
    let words = oracle::words(key, 2000);
    let halves =
        || words.iter().flat_map(|word| [word & 0xffff, word >> 16]).map(|k| k as f32 / 65536.0);
    for tested in devices() {
        for dtype in tested.having(&FLOATS) {
            let expected: Vec<f64> = match dtype {
                DType::F32 => {
                    words.iter().map(|word| f64::from(word >> 8) / 2f64.powi(24)).collect()
                }
                DType::F64 => words
                    .chunks(2)
                    .map(|w| (u64::from(w[1]) << 21 | u64::from(w[0]) >> 11) as f64 / 2f64.powi(53))
                    .collect(),
                DType::F16 => halves()
                    .map(|u| half::f16::from_f32(u).to_f64().min(1.0 - 2f64.powi(-11)))
                    .collect(),
                _ => halves()
                    .map(|u| half::bf16::from_f32(u).to_f64().min(1.0 - 2f64.powi(-8)))
                    .collect(),
            };
            assert_same(
                &uniform(expected.len(), [0.0, 1.0], key, &tested.device, dtype),
                &expected,
                (tested.backend, dtype),
            );
        }
    }
}

#[test]
fn values_stay_in_the_range_and_centre_on_it() {
    for tested in devices() {
        for dtype in tested.having(&FLOATS) {
            for range @ [low, high] in
                [[0.0, 1.0], [0.0, 256.0], [-0.1, 0.1], [-3.0, 0.0], [0.7, 9.3]]
            {
                let what = (tested.backend, dtype, range);
                let mut values = uniform(1 << 18, range, Key::new(3), &tested.device, dtype);
                stats::assert_mean(&values, (low + high) / 2.0, what);
                values.extend([[0; 4], [u32::MAX; 4]].into_iter().flat_map(|words| {
                    uniform(256, range, oracle::key_for(words), &tested.device, dtype)
                }));
                assert!(values.iter().all(|x| (low..high).contains(x)), "{what:?}");
            }
        }
    }
}

#[test]
fn the_widest_range_is_finite_and_flat() {
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            let max = if dtype == DType::F32 { f32::MAX.into() } else { f64::MAX };
            let values = uniform(1 << 18, [-max, max], Key::new(4), &tested.device, dtype);
            assert!(values.iter().all(|x| (-max..max).contains(x)));
            stats::fits_continuous(&values, |x| x / max / 2.0 + 0.5).unwrap();
        }
    }
}

#[test]
fn a_range_of_one_value_gives_that_value() {
    for tested in devices() {
        for dtype in tested.having(&FLOATS) {
            let range = [1.0, 1.0 + crate::support::epsilon(dtype)];
            assert_eq!(uniform(1024, range, Key::new(5), &tested.device, dtype), [1.0; 1024]);
        }
    }
}
