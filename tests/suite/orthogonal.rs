//! Orthogonal matrices made on the device.

use crate::support::{assert_close, assert_refused, devices, floats, oracle, stats};
use burn::{
    nn::conv::Conv2dConfig,
    tensor::{DType, Device, Tensor},
};
use burn_rng::{
    __private::Forced,
    nn::{Fans, Init, Initializer},
    prelude::*,
};
use std::f64::consts::PI;

const KEY: Key = Key::new(21);

fn matrices(shape: [usize; 3], source: impl KeySource, device: &Device, dtype: DType) -> Vec<f64> {
    floats(Tensor::<3>::random_with(shape, &Orthogonal::new(1.0).unwrap(), source, (device, dtype)))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Stewart's product of Householder reflections, with the signs that make it uniform.
fn textbook(normals: &[f64], len: usize) -> Vec<f64> {
    let reflect = |x: &mut [f64], axis: usize| {
        let mut v = normals[axis * len..][axis..len].to_vec();
        v[0] += dot(&v, &v).sqrt().copysign(v[0]);
        let factor = 2.0 * dot(&v, &x[axis..]) / dot(&v, &v);
        x[axis..].iter_mut().zip(v).for_each(|(x, v)| *x -= factor * v);
    };
    let vector = |own: usize| {
        let mut x = vec![0.0; len];
        x[own] = -normals[own * len + own].signum();
        (0..=own).rev().for_each(|axis| reflect(&mut x, axis));
        x
    };
    (0..normals.len() / len).flat_map(vector).collect()
}

#[test]
fn every_device_gives_the_product_of_its_keys_reflections() {
    for (count, len) in [(1, 1), (3, 3), (70, 300)] {
        for tested in devices() {
            for dtype in tested.having(&[DType::F32, DType::F64]) {
                let (key, double) = (KEY.with_offset(6), dtype == DType::F64);
                let normals = oracle::normals(key, 2 * count * len, double);
                let expected: Vec<_> = normals
                    .chunks(count * len)
                    .flat_map(|normals| textbook(normals, len))
                    .collect();
                let host = matrices([2, count, len], key, &Device::flex(), dtype);
                assert_close(&host, &expected, if double { 1e-13 } else { 2e-6 }, (count, dtype));
                for &blueprint in tested.blueprints() {
                    let drawn =
                        matrices([2, count, len], Forced(key, blueprint), &tested.device, dtype);
                    let tolerance = if tested.is_exact() { 0.0 } else { 1e-5 };
                    assert_close(
                        &drawn,
                        &host,
                        tolerance,
                        (tested.backend, blueprint, count, dtype),
                    );
                }
            }
        }
    }
}

#[test]
fn a_large_matrix_is_orthonormal_and_a_tall_one_is_a_wide_one_transposed() {
    for tested in devices() {
        let wide = matrices([1, 500, 520], KEY, &tested.device, DType::F32);
        let rows: Vec<_> = wide.chunks(520).collect();
        let products: Vec<_> =
            (0..500 * 500).map(|at| dot(rows[at / 500], rows[at % 500])).collect();
        let identity: Vec<_> = (0..500 * 500).map(|at| f64::from(at / 500 == at % 500)).collect();
        assert_close(&products, &identity, 3e-6, tested.backend);

        let tall = matrices([1, 520, 500], KEY, &tested.device, DType::F32);
        assert!((0..wide.len()).all(|at| wide[at] == tall[at % 520 * 500 + at / 520]));
    }
}

#[test]
fn matrices_are_uniform_over_rotations_and_reflections() {
    let all = matrices([40_000, 3, 3], KEY, &Device::flex(), DType::F32);
    for entry in 0..9 {
        let entries: Vec<_> = all.iter().skip(entry).step_by(9).copied().collect();
        stats::fits_continuous(&entries, |x| (x + 1.0) / 2.0).unwrap();
    }
    let determinant = |m: &[f64]| {
        (0..3)
            .map(|at| {
                m[at]
                    * (m[3 + (at + 1) % 3] * m[6 + (at + 2) % 3]
                        - m[3 + (at + 2) % 3] * m[6 + (at + 1) % 3])
            })
            .sum::<f64>()
    };
    stats::flat(all.chunks(9).map(|m| usize::from(determinant(m) > 0.0)), 2).unwrap();
    let angle =
        |m: &[f64]| ((determinant(m) * (m[0] + m[4] + m[8]) - 1.0) / 2.0).clamp(-1.0, 1.0).acos();
    stats::fits_continuous(&all.chunks(9).map(angle).collect::<Vec<_>>(), |t| (t - t.sin()) / PI)
        .unwrap();
}

#[test]
fn a_shard_holds_the_whole_draws_matrices_and_a_zero_normal_gives_one() {
    for tested in devices() {
        let draw = |shape, source| matrices(shape, source, &tested.device, DType::F32);
        let (whole, shard) = ([4, 3, 3], |start| KEY.shard([4, 3, 3], [start, 0, 0]));
        assert_eq!(draw([2, 3, 3], shard(1)), draw(whole, shard(0))[9..27], "{:?}", tested.backend);
        // The second normal of these words is a sine of 0.
        let zero = oracle::key_for([0; 4]);
        let lone =
            matrices([1; 3], zero.with_offset(zero.offset() + 1), &tested.device, DType::F32);
        assert_eq!(lone, [1.0]);
        assert_eq!(matrices([2, 0, 3], KEY, &tested.device, DType::F32), [0.0; 0]);
    }
}

#[test]
fn the_initializer_scales_one_matrix_into_the_parameters_shape() {
    let (device, initializer) = (Device::flex(), Initializer::Orthogonal { gain: 2.0 });
    let init = Init::new(KEY).for_path("weight", initializer);
    let layer = Conv2dConfig::new([2, 4], [3, 3]).init(&device).reinitialize(&init);
    let unit = matrices([1, 4, 18], KEY.fold_in("weight"), &device, DType::F32);
    assert_eq!(floats(layer.weight.val() / 2.0), unit);

    assert_refused(
        initializer.draw::<1>([4], Fans { fan_in: 1, fan_out: 1 }, KEY, &device),
        &["`rank`"],
    );
}

#[test]
fn bad_gains_and_shapes_are_refused() {
    let (device, unit) = (Device::flex(), Orthogonal::new(1.0).unwrap());
    assert_refused(Orthogonal::new(f64::NAN), &["`gain`"]);
    assert_refused(
        Tensor::<1>::try_random_with([4], &unit, KEY, &device),
        &["`shape`", "matrices"],
    );
    assert_refused(Tensor::<2>::try_random_with([1, 1 << 23], &unit, KEY, &device), &["2^22"]);
    let cut = KEY.shard([4, 4], [2, 0]);
    assert_refused(Tensor::<2>::try_random_with([2, 4], &unit, cut, &device), &["last two axes"]);
    let (huge, half) = (Orthogonal::new(1e6).unwrap(), (&device, DType::F16));
    assert_refused(Tensor::<2>::try_random_with([2, 2], &huge, KEY, half), &["`gain`", "F16"]);
}
