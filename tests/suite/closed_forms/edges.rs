//! Shapes, dtypes, supports and invalid parameters.

use super::{assert_agree, vector};
use crate::support::{assert_refused, devices, floats, kumaraswamy::Kumaraswamy};
use burn::tensor::{Bool, DType, Device, Int, Tensor};
use burn_rng::{custom::Custom, prelude::*};
use std::f64::consts::{LN_2, PI};

const NAN: f64 = f64::NAN;
const NEVER: f64 = f64::NEG_INFINITY;

#[test]
fn an_invalid_parameter_or_value_spoils_only_its_own_element() {
    for tested in devices() {
        let of = |values: &[f64]| vector(values, &tested.device, DType::F32);
        let waits =
            Exponential::per_element(of(&[1.0, -1.0, NAN, f64::INFINITY, 2.0, 2.0, 2.0, 2.0]));
        let x = of(&[1.0, 1.0, 1.0, 1.0, -1.0, f64::INFINITY, NAN, 0.0]);
        assert_agree(
            &floats(waits.log_prob(x).unwrap()),
            &[-1.0, NAN, NAN, NAN, NEVER, NEVER, NAN, LN_2],
            1e-6,
        );
        let levels = Normal::new(0.0, 1.0).unwrap().icdf(of(&[-0.1, 0.0, 0.5, 1.0, 1.1])).unwrap();
        assert_agree(&floats(levels), &[NAN, NEVER, 0.0, f64::INFINITY, NAN], 0.0);
    }
}

#[test]
fn supports_end_where_their_draws_do() {
    let of = |values: &[f64]| vector(values, &Device::flex(), DType::F32);
    macro_rules! check {
        ($($law:expr, $at:expr => $right:expr;)*) => {$(
            assert_agree(&floats($law.unwrap().log_prob(of(&$at)).unwrap()), &$right, 1e-6);
        )*};
    }
    check! {
        Uniform::new(0.0, 2.0), [-1.0, 0.0, 2.0, 2.1] => [NEVER, -LN_2, -LN_2, NEVER];
        Beta::new(1.0, 2.0), [-0.5, 0.0, 1.0, 1.5] => [NEVER, LN_2, NEVER, NEVER];
        Gamma::new(1.0, 2.0), [-1.0, 0.0] => [NEVER, -LN_2];
        Gamma::new(0.5, 2.0), [0.0] => [f64::INFINITY];
        Poisson::new(0.0), [0.0, 0.5, 1.0] => [0.0, NEVER, NEVER];
        Binomial::new(3, 1.0), [-1.0, 2.0, 3.0, 4.0] => [NEVER, NEVER, 0.0, NEVER];
        Bernoulli::new(0.0), [0.0, 0.5, 1.0] => [0.0, NEVER, NEVER];
        Geometric::new(1.0), [0.0, 1.0, 2.0] => [NEVER, 0.0, NEVER];
        Some(Rademacher), [-1.0, 0.0, 1.0] => [-LN_2, NEVER, -LN_2];
    }
}

#[test]
fn a_saturated_action_has_a_finite_log_probability_and_gradient() {
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F16]) {
            let device = &tested.device.clone().autodiff();
            let mean = vector(&[-40.0, -9.0, 0.0, 9.0, 40.0], device, dtype).require_grad();
            let policy = TanhNormal::per_element(mean.clone(), 1.0);
            let actions = mean.random_like_with(&policy, Key::new(0));
            assert!(floats(actions.clone()).iter().all(|x| x.abs() < 1.0));
            for actions in [actions, mean.ones_like()] {
                let log_probs = policy.log_prob(actions).unwrap();
                let slopes = mean.grad(&log_probs.clone().sum().backward()).unwrap();
                let all = [floats(log_probs), floats(slopes)].concat();
                assert!(
                    all.iter().all(|x| x.is_finite()),
                    "{:?} {dtype:?} {all:?}",
                    tested.backend
                );
            }
        }
    }
}

#[test]
fn parameters_and_values_broadcast_and_their_gradients_are_summed() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let mean = Tensor::<2>::from_floats([[0.0], [1.0]], device).require_grad();
        let x = Tensor::<2>::from_floats([[1.0, 2.0, 3.0]], device).require_grad();
        let log_probs = Normal::per_element(mean.clone(), 1.0).log_prob(x.clone()).unwrap();
        assert_eq!(log_probs.dims(), [2, 3]);
        let gradients = (log_probs * 2.0).sum().backward();
        assert_agree(&floats(mean.grad(&gradients).unwrap()), &[12.0, 6.0], 1e-6);
        assert_agree(&floats(x.grad(&gradients).unwrap()), &[-2.0, -6.0, -10.0], 1e-6);

        // Long enough for vectors, and a view.
        let (len, plain) = (1 << 16, &tested.device);
        let x = Tensor::<2>::random_normal([len, 2], 0.0, 1.0, Key::new(0), plain);
        for x in [x.clone(), x.transpose()] {
            let right = x.clone().square() * -0.5 - (2.0 * PI).ln() / 2.0;
            assert_agree(
                &floats(Normal::new(0.0, 1.0).unwrap().log_prob(x).unwrap()),
                &floats(right),
                1e-6,
            );
        }
        let none = Normal::per_element(mean.clone(), 1.0)
            .log_prob(Tensor::<2>::zeros([2, 0], device))
            .unwrap();
        assert_eq!(floats(mean.grad(&none.sum().backward()).unwrap()), [0.0; 2]);
    }
}

#[test]
fn a_result_has_the_widest_float_dtype_or_the_one_asked_for() {
    let device = &Device::flex();
    let (half, double) = (vector(&[2.0], device, DType::BF16), vector(&[2.0], device, DType::F64));
    let counts = Tensor::<1, Int>::from_ints([1001], device);
    assert_eq!(
        Normal::per_element(half.clone(), 1.0).log_prob(half.clone()).unwrap().dtype(),
        DType::BF16
    );
    assert_eq!(
        Normal::per_element(half.clone(), 1.0).log_prob(double).unwrap().dtype(),
        DType::F64
    );
    assert_eq!(Poisson::per_element(half).log_prob(counts.clone()).unwrap().dtype(), DType::BF16);
    assert_eq!(Poisson::new(1.0).unwrap().log_prob(counts).unwrap().dtype(), DType::F32);
    let exact = Uniform::new(0.0, 0.1).unwrap().mean::<2>((device, DType::F64)).unwrap();
    assert_eq!((exact.dims(), exact.into_scalar::<f64>()), ([1, 1], 0.05));
    let coins = Tensor::<1, Bool>::from_data([true, false], device);
    assert_agree(
        &floats(Bernoulli::new(0.25).unwrap().log_prob(coins).unwrap()),
        &[0.25f64.ln(), 0.75f64.ln()],
        1e-6,
    );
}

#[test]
fn what_has_no_answer_is_refused_with_its_cause() {
    let device = &Device::flex();
    let (three, four) = (Tensor::<1>::ones([3], device), Tensor::<1>::ones([4], device));
    assert_refused(Beta::new(1.0, 1.0).unwrap().icdf(three.clone()), &["no closed form", "icdf"]);
    assert_refused(
        Normal::per_element(three.clone(), 1.0).log_prob(four),
        &["`values`", "broadcasts"],
    );
    assert_refused(Normal::per_element(three.clone(), -1.0).log_prob(three.clone()), &["`std`"]);
    let column = three.clone().unsqueeze_dim::<2>(1);
    assert_refused(Binomial::per_element(4, column).entropy::<1>(device), &["`p`", "[3, 1]"]);
    assert_refused(Permutation.log_prob(three), &["`values`", "integers"]);
}

#[test]
fn logits_draw_as_their_chances_do() {
    for tested in devices() {
        let device = &tested.device;
        let logits = vector(&[NEVER, -2.0, 0.0, 3.0, f64::INFINITY], device, DType::F32);
        let chances = [0.0, 0.119_203, 0.5, 0.952_574, 1.0];
        let coins = Tensor::<2>::random_with(
            [20_000, 5],
            &Bernoulli::from_logits(logits.clone()),
            Key::new(0),
            device,
        );
        assert_agree(&floats(coins.mean_dim(0)), &chances, 0.012);
        let counts = Tensor::<2>::random_with(
            [2000, 5],
            &Binomial::from_logits(500, logits),
            Key::new(0),
            device,
        );
        assert_agree(&floats(counts.mean_dim(0) / 500.0), &chances, 0.002);
    }
}

#[test]
fn a_formula_of_ones_own_has_forms_with_gradients() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let a = Tensor::<1>::full([1], 2.0, device).require_grad();
        let law = Custom::<Kumaraswamy>::per_element([
            a.clone().into(),
            burn_rng::custom::Argument::from(2.0),
        ]);
        let log_prob = law.log_prob(a.full_like(0.5)).unwrap();
        assert_agree(&floats(log_prob.clone()), &[1.5f64.ln()], 1e-6);
        assert_agree(
            &floats(a.grad(&log_prob.backward()).unwrap()),
            &[0.5 - LN_2 * 2.0 / 3.0],
            1e-6,
        );
        assert_refused(law.entropy::<1>(device), &["entropy"]);
    }
}

#[test]
fn sobol_points_become_any_distribution_through_its_icdf() {
    let points =
        Tensor::<2>::random_with([1 << 12, 2], &Sobol::new(), Key::new(0), &Device::flex());
    let waits = Weibull::new(2.0, 1.0).unwrap().icdf(points).unwrap();
    assert_agree(&floats(waits.mean_dim(0)), &[PI.sqrt() / 2.0; 2], 3e-4);
}
