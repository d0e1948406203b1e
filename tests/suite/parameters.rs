//! The parameters of element-wise laws: given as tensors, invalid, or past their limits.

use crate::{
    errors::assert_draw_refused,
    laws::scalar,
    support::{assert_close, assert_refused, devices, floats},
};
use burn::tensor::{DType, Device, Float, Int, Tensor};
use burn_rng::prelude::*;

#[test]
fn tensor_parameters_broadcast_and_give_the_scalar_laws_values() {
    for tested in devices() {
        let device = &tested.device;
        let (shapes, key) = ([0.25, 1.0, 40.0], Key::new(3));
        let column = Tensor::<2>::from_data([shapes], (device, DType::F32)).transpose();
        let two = Tensor::<2>::from_data([[2.0]], (device, DType::F32));
        let rows =
            |tensor: Tensor<2>| floats(tensor).chunks(100).map(<[f64]>::to_vec).collect::<Vec<_>>();
        let gammas = rows(Tensor::random_with(
            [3, 100],
            &Gamma::per_element(column.clone(), two.clone()),
            key,
            device,
        ));
        let betas = rows(Tensor::random_with(
            [3, 100],
            &Beta::per_element(column.clone(), two),
            key,
            device,
        ));
        let coins = rows(Tensor::random_with(
            [3, 100],
            &Bernoulli::per_element(column / 64.0),
            key,
            device,
        ));
        for (row, shape) in shapes.into_iter().enumerate() {
            assert_close(
                &gammas[row],
                &rows(Tensor::random_with([3, 100], &Gamma::new(shape, 2.0).unwrap(), key, device))
                    [row],
                1e-4,
                tested.backend,
            );
            assert_close(
                &betas[row],
                &rows(Tensor::random_with([3, 100], &Beta::new(shape, 2.0).unwrap(), key, device))
                    [row],
                1e-6,
                tested.backend,
            );
            assert_eq!(
                coins[row],
                rows(Tensor::random_bernoulli([3, 100], shape / 64.0, key, device))[row]
            );
        }
    }
}

#[test]
fn an_invalid_entry_spoils_only_its_own_element() {
    for tested in devices() {
        let (device, key) = (&tested.device, Key::new(4));
        let entries = Tensor::<1>::from_data(
            [1.0, f32::NAN, -1.0, f32::INFINITY, -1e35, 1.0],
            (device, DType::F32),
        );
        let one = scalar(1.0, device);
        let spoiled = [false, true, true, true, true, false];
        let draws = [
            Tensor::<1>::random_with([6], &Poisson::per_element(entries.clone()), key, device),
            Tensor::random_with(
                [6],
                &Binomial::per_element(entries.clone(), one.clone()),
                key,
                device,
            ),
            Tensor::random_with(
                [6],
                &Binomial::per_element(one.clone(), entries.clone()),
                key,
                device,
            ),
            Tensor::random_with(
                [6],
                &Gamma::per_element(entries.clone(), one.clone()),
                key,
                device,
            ),
            Tensor::random_with(
                [6],
                &Gamma::per_element(one.clone(), entries.clone()),
                key,
                device,
            ),
            Tensor::random_with([6], &Beta::per_element(one.clone(), entries.clone()), key, device),
        ];
        for (law, values) in draws.into_iter().enumerate() {
            assert!(
                floats(values).iter().map(|x| x.is_nan()).eq(spoiled),
                "{:?} {law}",
                tested.backend
            );
        }
        for dtype in tested.having(&[DType::I32, DType::I64]) {
            let counts = Tensor::<1, Int>::random_with(
                [6],
                &Poisson::per_element(entries.clone()),
                key,
                (device, dtype),
            );
            assert!(floats(counts).iter().map(|&x| x == -1.0).eq(spoiled));
        }
        let coins = Tensor::<1>::random_with([6], &Bernoulli::per_element(entries), key, device);
        assert!(floats(coins).iter().map(|x| x.is_nan()).eq((0..6).map(|at| at == 1)));
        let fractional = Tensor::<1>::random_with(
            [1],
            &Binomial::per_element(scalar(2.5, device), one),
            key,
            device,
        );
        assert!(floats(fractional)[0].is_nan());
    }
}

#[test]
fn parameters_past_their_limits_are_refused() {
    assert_refused(Poisson::new(f64::NAN), &["`rate`", "NaN"]);
    assert_refused(Binomial::new((1 << 53) + 1, 1e-9), &["`n`", "9007199254740992"]);
    assert_refused(Binomial::new(1 << 40, 1.0 - 1e-12), &["`n`", "failures"]);
    assert_refused(Geometric::new(0.0), &["`p`", "0.0"]);
    assert_refused(Gamma::new(0.0, 1.0), &["`shape`"]);
    assert_refused(Beta::new(1.0, f64::INFINITY), &["`beta`", "inf"]);
    assert_refused(StudentT::new(-1.0), &["`df`"]);
    assert_refused(Exponential::new(0.0), &["`rate`"]);
    assert_refused(Laplace::new(f64::NAN, 1.0), &["`loc`"]);
    assert_refused(Cauchy::new(0.0, -1.0), &["`scale`"]);
    assert_refused(TruncatedNormal::new(0.0, 1.0, 2.0, 1.0), &["`low`"]);
    assert_refused(TruncatedNormal::new(0.0, 0.0, 0.0, 1.0), &["`std`"]);

    let device = Device::flex();
    assert_draw_refused::<Float>(
        [2, 2],
        &Poisson::new(3000.0).unwrap(),
        (&device, DType::F16),
        &["`rate`", "2048"],
    );
    assert_draw_refused::<Int>(
        [2, 2],
        &Poisson::new(1e10).unwrap(),
        (&device, DType::I32),
        &["`rate`", "I32"],
    );
    assert_draw_refused::<Int>(
        [2, 2],
        &Geometric::new(0.01).unwrap(),
        (&device, DType::U8),
        &["`p`", "255"],
    );
    assert_draw_refused(
        [2, 2],
        &LogNormal::new(0.0, 2.0).unwrap(),
        (&device, DType::F16),
        &["`std`", "F16"],
    );
    assert_draw_refused(
        [2, 2],
        &LogNormal::new(-25.0, 1.0).unwrap(),
        (&device, DType::F16),
        &["`mean`", "-16.64", "F16"],
    );
    assert_draw_refused(
        [2, 2],
        &TruncatedNormal::new(0.0, 1.0, 1e5, 2e5).unwrap(),
        (&device, DType::F16),
        &["`high`", "F16"],
    );
}

#[test]
fn a_parameter_that_is_broadcast_along_any_axes_equals_its_copies() {
    let (device, shape) = (Device::flex(), [3, 5, 2, 700]);
    for kept in 0..16 {
        let own: [usize; 4] =
            std::array::from_fn(|axis| if kept >> axis & 1 == 1 { shape[axis] } else { 1 });
        let rates = Tensor::<4>::random_uniform(own, 0.0, 30.0, Key::new(6), &device).flip([1]);
        let copies = Tensor::<4>::from_data(rates.clone().expand(shape).into_data(), &device);
        let [broadcast, copied] = [rates, copies].map(|rates| {
            floats(Tensor::<4>::random_with(
                shape,
                &Poisson::per_element(rates),
                Key::new(7),
                &device,
            ))
        });
        assert_eq!(broadcast, copied, "{own:?}");
    }
}
