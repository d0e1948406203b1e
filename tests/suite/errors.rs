//! Bad input is named, and leaves the generator where it was.

use crate::support::{FLOATS, assert_refused, catalog::INTS, devices};
use burn::tensor::{Bool, DType, Device, Float, Int, Shape, Tensor, kind::Autodiff};
use burn_rng::{Distribution, prelude::*};

#[track_caller]
pub fn assert_draw_refused<K: Autodiff>(
    shape: impl AsRef<[usize]>,
    law: &impl Distribution<K>,
    options: (&Device, DType),
    parts: &[&str],
) {
    let mut rng = Generator::new(1);
    assert_refused(
        Tensor::<2, K>::try_random_with(Shape::from(shape.as_ref()), law, &mut rng, options),
        parts,
    );
    assert_eq!(rng, Generator::new(1));
}

#[test]
fn constructors_name_the_parameter_and_its_value() {
    for (bad, text) in [(f64::NAN, "NaN"), (f64::INFINITY, "inf"), (f64::NEG_INFINITY, "-inf")] {
        assert_refused(Uniform::new(bad, 1.0), &["`low`", text]);
        assert_refused(Uniform::new(0.0, bad), &["`high`", text]);
        assert_refused(Normal::new(bad, 1.0), &["`mean`", text]);
        assert_refused(Normal::new(0.0, bad), &["`std`", text]);
        assert_refused(Bernoulli::new(bad), &["`p`", text]);
        assert_refused(Fgn::new(bad), &["`hurst`", text]);
        assert_refused(Fgn::new(0.5).unwrap().with_horizon(bad), &["`horizon`", text]);
    }
    assert_refused(Uniform::new(2.0, 1.0), &["`low`", "`high`", "2.0"]);
    assert_refused(UniformInt::new(3, -3), &["`low`", "`high`", "-3"]);
    assert_refused(Normal::new(0.0, -0.5), &["`std`", "-0.5"]);
    for bad in [-0.1, 1.1] {
        assert_refused(Bernoulli::new(bad), &["`p`", &format!("{bad:?}")]);
    }
    for bad in [0.0, 1.0, -0.2] {
        assert_refused(Fbm::new(bad), &["`hurst`", &format!("{bad:?}")]);
    }
    for bad in [0.0, -1.0] {
        assert_refused(
            Fbm::new(0.5).unwrap().with_horizon(bad),
            &["`horizon`", &format!("{bad:?}")],
        );
    }
}

#[test]
fn parameters_that_the_dtype_cannot_hold_are_refused() {
    let device = Device::flex();
    let on = |dtype| (&device, dtype);
    let uniform = |low, high| Uniform::new(low, high).unwrap();
    assert_draw_refused([2, 2], &uniform(0.0, 7e4), on(DType::F16), &["`high`", "70000", "F16"]);
    assert_draw_refused([2, 2], &uniform(-1e39, 0.0), on(DType::F32), &["`low`", "-1e39"]);
    assert_draw_refused(
        [2, 2],
        &uniform(1.001, 1.002),
        on(DType::BF16),
        &["`high`", "1.002", "BF16"],
    );
    assert_draw_refused(
        [2, 2],
        &Normal::new(7e4, 1.0).unwrap(),
        on(DType::F16),
        &["`mean`", "70000"],
    );
    assert_draw_refused(
        [2, 2],
        &Normal::new(0.0, 2e4).unwrap(),
        on(DType::F16),
        &["`std`", "20000"],
    );
    assert_draw_refused(
        [2, 2],
        &UniformInt::new(0, 257).unwrap(),
        on(DType::U8),
        &["`high`", "257", "U8"],
    );
    assert_draw_refused([2, 2], &UniformInt::new(-1, 5).unwrap(), on(DType::U64), &["`low`", "-1"]);
    assert_draw_refused(
        [2, 2],
        &Fbm::new(0.9).unwrap().with_horizon(1e6).unwrap(),
        on(DType::F16),
        &["`horizon`", "F16"],
    );
}

#[test]
fn a_dtype_of_the_wrong_kind_is_refused() {
    let (device, coin) = (Device::flex(), Bernoulli::new(0.5).unwrap());
    assert_draw_refused::<Float>([2, 2], &coin, (&device, DType::I32), &["I32", "Float"]);
    assert_draw_refused::<Int>([2, 2], &coin, (&device, DType::F32), &["F32", "Int"]);
    assert_draw_refused::<Bool>([2, 2], &coin, (&device, DType::F32), &["F32", "Bool"]);
    assert_draw_refused([2, 2], &Bits, (&device, DType::U8), &["U8", "U32"]);
}

#[test]
fn a_dtype_works_exactly_where_the_device_has_it() {
    let coin = Bernoulli::new(0.5).unwrap();
    for tested in devices() {
        for dtype in FLOATS.into_iter().chain(INTS) {
            let options = (&tested.device, dtype);
            let result = match dtype.is_float() {
                true => Tensor::<1>::try_random_with([256], &coin, Key::new(0), options)
                    .map(|x| x.into_data()),
                false => Tensor::<1, Int>::try_random_with([256], &coin, Key::new(0), options)
                    .map(|x| x.into_data()),
            };
            match tested.device.supports_dtype(dtype) {
                true => assert_eq!(result.unwrap().dtype(), dtype),
                false => assert_refused(result, &[&format!("{dtype:?}"), "not supported"]),
            }
        }
    }
}

#[test]
fn sizes_that_overflow_or_exceed_the_device_are_refused() {
    let normal = Normal::new(0.0, 1.0).unwrap();
    for tested in devices() {
        let options = (&tested.device, DType::F32);
        assert_draw_refused(
            [usize::MAX, 2],
            &normal,
            options,
            &["`shape`", &usize::MAX.to_string()],
        );
        assert_draw_refused([1 << 31, 1 << 31], &normal, options, &["`shape`", "2147483648"]);
        assert_draw_refused(
            [1 << 24, 1 << 24],
            &normal,
            options,
            &["16777216", "1125899906842624 bytes"],
        );
        assert_draw_refused([2, 2, 2], &normal, options, &["`shape`", "rank 2"]);
        assert_draw_refused(
            [0, (1 << 26) + 2],
            &Fgn::new(0.7).unwrap(),
            options,
            &["`steps`", "67108866"],
        );
    }
}

#[test]
fn a_draw_past_the_end_of_the_stream_is_refused() {
    let (device, key) = (Device::flex(), Key::new(0).with_offset(u64::MAX - 3));
    assert_refused(
        Tensor::<1, Int>::try_random_with([5], &Bits, key, &device),
        &["`offset`", "18446744073709551612"],
    );
    let mut rng = Generator::from(key);
    assert_refused(Tensor::<1, Int>::try_random_with([5], &Bits, &mut rng, &device), &["`offset`"]);
    assert_eq!(rng.state(), key);
}

#[test]
#[should_panic(expected = "`std` must be finite and at least 0, but is -1.0")]
fn a_shorthand_panics_with_the_errors_text() {
    Tensor::<1>::random_normal([4], 0.0, -1.0, Key::new(0), &Device::flex());
}

#[test]
fn a_distribution_of_rows_refuses_a_tensor_of_rank_0() {
    let (key, device, shape) = (Key::new(0), &Device::flex(), [0_usize; 0]);
    let (halves, cause) = (Tensor::<1>::full([1], 0.5, device), ["`shape`", "rank above 0"]);
    assert_refused(
        Tensor::<0>::try_random_with(shape, &Fgn::new(0.7).unwrap(), key, device),
        &cause,
    );
    assert_refused(
        Tensor::<0>::try_random_with(shape, &Fbm::per_path(halves.clone()), key, device),
        &cause,
    );
    let white = Stationary::new(|lag| f64::from(lag == 0)).unwrap();
    assert_refused(Tensor::<0>::try_random_with(shape, &white, key, device), &cause);
    assert_refused(
        Tensor::<0>::try_random_with(shape, &Dirichlet::new(halves.clone()), key, device),
        &cause,
    );
    assert_refused(Tensor::<0, Int>::try_random_with(shape, &Permutation, key, device), &cause);
    let classes = Categorical::from_weights(halves);
    assert_refused(Tensor::<0, Int>::try_random_with(shape, &classes, key, device), &cause);
    let normal = Normal::new(0.0, 1.0).unwrap();
    assert_refused(
        Tensor::<0>::try_random_with(shape, &normal, key.shard_batch(2, 0), device),
        &cause,
    );
}

#[test]
fn an_autocovariance_that_would_overflow_is_refused() {
    for [variance, next] in [[1.0, 1e308], [1.0, -1e308], [1e-300, 1e10]] {
        let process =
            Stationary::new(move |lag| [variance, next].get(lag).copied().unwrap_or(0.0)).unwrap();
        let drawn = Tensor::<1>::try_random_with([8], &process, Key::new(0), &Device::flex());
        assert_refused(drawn, &["`autocovariance`", "lag 1"]);
    }
}

#[test]
fn a_device_that_only_records_is_refused() {
    let (device, mut rng) = (Device::capture(), Generator::new(0));
    let recorded = device.capture_scope(|scope| {
        let (x, cause) = (Tensor::<1>::ones([4], &device), ["Capture", "cannot draw"]);
        assert_refused(x.try_random_like_with(&Normal::new(0.0, 1.0).unwrap(), &mut rng), &cause);
        assert_refused(x.clone().try_random_dropout(0.5, &mut rng), &cause);
        assert_refused(x.clone().try_random_add_normal(0.5, &mut rng), &cause);
        assert_refused(x.clone().try_random_shuffle(0, &mut rng), &cause);
        assert_refused(Tensor::try_random_normal_from(x.clone(), x, &mut rng), &cause);
        assert_refused(burn_rng::graph::DeviceGenerator::new(Key::new(0), &device), &cause);
        scope.complete([], [])
    });
    assert!(recorded.is_ok() && rng.offset() == 0);
}
