//! Gradients in the parameters of paths and fields, against differences of f64 draws from numbers.

use super::KEY;
use crate::support::{Tested, assert_refused, devices, flex, floats, slow_beyond_flex};
use burn::tensor::{DType, Device, Float, Tensor};
use burn_rng::{Distribution, Result, distributions::Argument, prelude::*};

/// A loss that weighs every value differently.
fn loss<const D: usize>(values: Tensor<D>) -> Tensor<1> {
    let weights = Tensor::<D>::random_normal(
        values.shape(),
        0.0,
        1.0,
        Key::new(9),
        (&values.device(), DType::F32),
    );
    (values.clone() * weights.cast(values.dtype())).sum()
}

/// `draw` takes the parameters, and must use the same normals in every dtype.
#[track_caller]
fn assert_slopes(
    tested: &Tested,
    at: &[f64],
    draw: impl Fn(Vec<Argument>, (&Device, DType)) -> Tensor<2>,
) {
    let exact = |place: usize| {
        let moved = |by: f64| {
            let given = at
                .iter()
                .enumerate()
                .map(|(own, x)| (x + if own == place { by } else { 0.0 }).into());
            draw(given.collect(), (&flex().device, DType::F64))
        };
        let slopes = (moved(1e-6) - moved(0.0)) / 1e-6;
        // The size that the loss's slope typically has.
        (floats(loss(slopes.clone()))[0], floats(slopes.square().sum())[0].sqrt())
    };
    for dtype in tested.having(&[DType::F32, DType::F64]) {
        let device = &tested.device.clone().autodiff();
        let given: Vec<_> = at
            .iter()
            .map(|&x| Tensor::<1>::from_data([x], (device, dtype)).require_grad())
            .collect();
        let gradients =
            loss(draw(given.iter().cloned().map(Argument::from).collect(), (device, dtype)))
                .backward();
        for (place, parameter) in given.iter().enumerate() {
            let (actual, (right, size)) =
                (floats(parameter.grad(&gradients).unwrap())[0], exact(place));
            let tolerance = if dtype == DType::F64 { 1e-4 } else { 2e-3 };
            assert!(
                (actual - right).abs() <= tolerance * size,
                "{:?} {dtype:?} {at:?} {place}: {actual} is not {right}",
                tested.backend
            );
        }
    }
}

fn mapped(
    law: Result<impl FromNormals>,
    steps: usize,
    (device, dtype): (&Device, DType),
) -> Tensor<2> {
    let law = law.unwrap();
    let normals = Tensor::<2>::random_normal(
        [3, law.normals_needed(steps).unwrap()],
        0.0,
        1.0,
        KEY,
        (device, DType::F32),
    );
    law.transform_normals(normals.cast(dtype), steps).unwrap()
}

fn parameters_that_the_host_reads_get_their_gradients(devices: Vec<Tested>) {
    for tested in &devices {
        for at in [[0.1, 2.0, 0.3, -1.6, 0.5], [0.7, 0.0, 2.0, 50.0, 50.0]] {
            assert_slopes(tested, &at, |p, options| {
                let [hurst, rate, volatility, mean, start] = p.try_into().unwrap();
                let law = || {
                    FractionalOu::new(hurst, rate, volatility)?
                        .with_mean(mean)?
                        .with_start(start)?
                        .with_horizon(1.0)
                };
                mapped(law(), 100, options)
            });
        }
        assert_slopes(tested, &[2.0], |p, options| {
            mapped(FractionalOu::new(0.3, 0.1, 1.0).unwrap().with_mean(p[0].clone()), 20, options)
        });
        assert_slopes(tested, &[0.07], |p, options| {
            mapped(RiemannLiouville::new(p[0].clone()), 100, options)
        });
        assert_slopes(tested, &[9.0], |p, options| {
            mapped(
                Stationary::from_covariance(&Covariance::matern(2.5, p[0].clone()).unwrap(), 1.0),
                30,
                options,
            )
        });
    }
}
slow_beyond_flex!(parameters_that_the_host_reads_get_their_gradients);

#[test]
fn a_hurst_exponent_gets_its_gradient_at_any_length() {
    for tested in devices() {
        let lengths: &[_] = if tested.is_exact() { &[2, 100, 1024, 5000] } else { &[100, 3000] };
        for (&steps, hurst) in
            lengths.iter().flat_map(|steps| [0.1, 0.5, 0.9].map(|hurst| (steps, hurst)))
        {
            let device = &tested.device.clone().autodiff();
            let given = Tensor::<1>::full([1], hurst, device).require_grad();
            let motion =
                mapped(Fbm::per_path(given.clone()).with_horizon(2.0), steps, (device, DType::F32));
            let actual = floats(given.grad(&loss(motion).backward()).unwrap())[0];
            let at = |hurst| {
                mapped(
                    Fbm::new(hurst).unwrap().with_horizon(2.0),
                    steps,
                    (&flex().device, DType::F64),
                )
            };
            let slopes = (at(hurst + 1e-5) - at(hurst - 1e-5)) / 2e-5;
            let (right, size) =
                (floats(loss(slopes.clone()))[0], floats(slopes.square().sum())[0].sqrt());
            assert!(
                (actual - right).abs() < 1e-3 * size,
                "{:?} {steps} {hurst}: {actual} is not {right}",
                tested.backend
            );
        }
    }
}

#[test]
fn each_paths_exponent_gets_the_gradient_of_its_own_path() {
    for tested in devices() {
        let (device, exponents) = (&tested.device.clone().autodiff(), [0.2, 0.6, 1.5]);
        let slopes = |exponents: &[f64], row: usize| {
            let hurst = Tensor::<1>::from_data(exponents, (device, DType::F32)).require_grad();
            let noise =
                Tensor::<2>::random_with([3, 100], &Fgn::per_path(hurst.clone()), KEY, device);
            floats(hurst.grad(&noise.narrow(0, row, 1).square().sum().backward()).unwrap())
        };
        for row in 0..2 {
            let (each, alone) = (slopes(&exponents, row), slopes(&exponents[row..=row], row)[0]);
            assert!(
                (each[row] - alone).abs() < 1e-4 * alone.abs() && each[1 - row] == 0.0,
                "{each:?} {alone}"
            );
        }
    }
}

fn a_fields_length_gets_its_gradient_by_every_method(devices: Vec<Tested>) {
    fn slope<const D: usize>(
        shape: [usize; D],
        length: f64,
        device: &Device,
        law: impl Fn(Argument) -> GaussianField,
    ) {
        fn draw<const D: usize>(
            shape: [usize; D],
            law: &impl Distribution<Float>,
            device: &Device,
        ) -> Tensor<1> {
            loss(Tensor::<D>::random_with(shape, law, KEY, device))
        }
        let given = Tensor::<1>::full([1], length, &device.clone().autodiff()).require_grad();
        let actual = floats(
            given
                .grad(&draw(shape, &law(given.clone().into()), &given.device()).backward())
                .unwrap(),
        )[0];
        let at = |factor: f64| floats(draw(shape, &law((length * factor).into()), device))[0];
        let right = (at(1.02) - at(0.98)) / (0.04 * length);
        assert!(
            (actual - right).abs() < 0.01 * right.abs(),
            "{shape:?} {length}: {actual} is not {right}"
        );
    }
    for Tested { device, .. } in &devices {
        let rough = |axes| {
            move |length| {
                GaussianField::new(&Covariance::exponential(length).unwrap(), vec![1.0; axes])
                    .unwrap()
            }
        };
        slope([2, 16, 16], 2.0, device, rough(2));
        slope([8, 8], 3e4, device, rough(2));
        slope([3, 3, 3], 3e3, device, rough(3));
    }
}
slow_beyond_flex!(a_fields_length_gets_its_gradient_by_every_method);

#[test]
fn a_parameter_that_the_host_reads_is_checked_as_a_number_is() {
    let device = &Device::flex();
    assert_refused(
        Covariance::exponential(Tensor::<1>::ones([2], device)),
        &["`length`", "one element"],
    );
    assert_refused(RiemannLiouville::new(Tensor::<2>::ones([1, 1], device)), &["`hurst`", "1.0"]);
}
