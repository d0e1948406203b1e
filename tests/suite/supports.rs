//! Values at the ends of their supports, and parameters at the ends of their dtypes.

use crate::support::{FLOATS, assert_close, assert_refused, devices, floats, oracle, stats};
use burn::tensor::{Bool, DType, Device, Float, Tensor};
use burn_rng::{Distribution, prelude::*};
use statrs::distribution::{self as exact, ContinuousCDF};

const LEN: usize = 1 << 14;

fn draw(law: &impl Distribution<Float>, key: Key, options: (&Device, DType)) -> Vec<f64> {
    floats(Tensor::<2>::random_with([LEN / 4, 4], law, key, options))
}

fn each(value: f64, (device, dtype): (&Device, DType)) -> Tensor<1> {
    Tensor::from_data([value], (device, dtype))
}

#[test]
fn values_lie_inside_their_open_supports_in_every_dtype() {
    for tested in devices() {
        let p = |value| each(value, (&tested.device, DType::F32));
        for dtype in tested.having(&FLOATS) {
            macro_rules! inside {
                ($low:expr, $high:expr; $($law:expr),+) => {$(
                    let law = $law;
                    for key in [Key::new(1), oracle::key_for([0; 4]), oracle::key_for([u32::MAX; 4])] {
                        let values = draw(&law, key, (&tested.device, dtype));
                        let outside = values.iter().find(|&&x| !($low < x && x < $high));
                        assert_eq!(outside, None, "{:?} {dtype:?} {law:?}", tested.backend);
                    }
                )+};
            }
            inside!(0.0, 1.0;
                Beta::new(0.002, 0.002).unwrap(),
                Beta::per_element(p(0.5), p(0.002)),
                Dirichlet::new(p(0.002)),
                Uniform::per_element(p(0.0), p(1.0)),
                Triangular::new(0.0, 1.0, 1.0).unwrap(),
                TruncatedNormal::new(2.0, 1e-3, 0.0, 1.0).unwrap(),
                TruncatedNormal::per_element(p(-2.0), p(1e-5), p(0.0), p(1.0))
            );
            inside!(0.3, 0.7; TruncatedNormal::per_element(p(0.0), p(9.0), p(0.3), p(0.7)));
            inside!(0.0, f64::INFINITY;
                Weibull::new(0.002, 1.0).unwrap(),
                LogNormal::per_element(p(-800.0), p(1.0))
            );
            inside!(0.1, f64::INFINITY; Pareto::new(1e4, 0.1).unwrap());
        }
    }
}

#[test]
fn a_share_is_0_or_1_only_where_it_must_be() {
    for tested in devices() {
        let (device, never) = (&tested.device, f32::NEG_INFINITY);
        let concentrations = Tensor::<2>::from_floats([[0.0, 2.0, 0.0], [1e-4, 2.0, 0.0]], device);
        let logits = Tensor::<2>::from_floats([[never, 0.0, never], [0.0, 900.0, never]], device);
        for shares in [
            Tensor::random_with([2, 3], &Dirichlet::new(concentrations), Key::new(0), device),
            logits.random_gumbel_softmax(0.5, Key::new(0)),
        ] {
            let inside = [f32::MIN_POSITIVE, 1f32.next_down()].map(f64::from);
            assert_eq!(floats(shares), [0.0, 1.0, 0.0, inside[0], inside[1], 0.0], "{tested:?}");
        }
    }
}

#[test]
fn a_tiny_concentration_leaves_the_other_shares_as_they_were() {
    for tested in devices() {
        let cases = [
            ([3.0, 1e-36, 1.0], [0.75, 0.0, 0.25]),
            ([3e-38, 0.0, 9e-38], [0.25, 0.0, 0.75]),
            ([3e38, 3e38, 1.5e38], [0.4, 0.4, 0.2]),
        ];
        for (concentrations, means) in cases {
            let law = Dirichlet::new(Tensor::<1>::from_floats(concentrations, &tested.device));
            let shares = Tensor::<2>::random_with([LEN, 3], &law, Key::new(0), &tested.device);
            let shares = floats(shares);
            let mean =
                |first| stats::mean(&Vec::from_iter(shares.iter().copied().skip(first).step_by(3)));
            assert_close(&[0, 1, 2].map(mean), &means, 0.017, (tested.backend, concentrations));
        }
    }
}

#[test]
fn scales_and_shapes_may_be_as_small_and_as_large_as_the_dtype_holds() {
    let normal = |x| exact::Normal::standard().cdf(x);
    for tested in devices() {
        for dtype in tested.having(&[DType::F32, DType::F64]) {
            let options = (&tested.device, dtype);
            let (p, huge) =
                (|value| each(value, options), if dtype == DType::F32 { 1e33 } else { 1e300 });
            macro_rules! fits {
                ($unit:expr; $($law:expr => $cdf:expr),+ $(,)?) => {$(
                    let law = $law;
                    let values: Vec<_> = draw(&law, Key::new(2), options).iter().map(|x| x / $unit).collect();
                    assert_eq!(stats::fits_continuous(&values, $cdf), Ok(()), "{:?} {law:?}", tested.backend);
                )+};
            }
            let waiting = |x: f64| -(-x).exp_m1();
            for s in [huge, 1.0 / huge] {
                fits!(s;
                    Gamma::new(1.0, s).unwrap() => waiting,
                    Gamma::per_element(p(1.0), p(s)) => waiting,
                    Exponential::per_element(p(1.0 / s)) => waiting,
                    Weibull::new(1.0, s).unwrap() => waiting,
                    Normal::per_element(p(s), p(s)) => |x| normal(x - 1.0),
                    Rayleigh::new(s).unwrap() => |x| waiting(x * x / 2.0),
                    Wald::new(s, s).unwrap() => |x: f64| {
                        normal((x - 1.0) / x.sqrt()) + 2f64.exp() * normal(-(x + 1.0) / x.sqrt())
                    },
                );
            }
            fits!(1.0 / huge; Beta::new(1.0, huge).unwrap() => waiting);
            fits!(1.0; StudentT::new(huge).unwrap() => normal, StudentT::per_element(p(huge)) => normal);
            fits!(1.0 / huge.sqrt(); VonMises::new(0.0, huge).unwrap() => normal);
            fits!(1e-9; Wald::new(huge, 1e-9).unwrap() => |x: f64| 2.0 * normal(-1.0 / x.sqrt()));
            let most = if dtype == DType::F32 { 3e38 } else { 1.7e308 };
            fits!(most; Uniform::per_element(p(-most), p(most)) => |x| (x + 1.0) / 2.0);
            for (alpha, beta) in [(1e-300, 3e-300), (most / 3.0, most)] {
                let values = draw(&Beta::new(alpha, beta).unwrap(), Key::new(2), options);
                assert_close(&[stats::mean(&values)], &[0.25], 0.017, (tested.backend, alpha));
            }
        }
    }
    let beyond = Beta::new(1.0, 1e39).unwrap();
    assert_refused(
        Tensor::<1>::try_random_with([1], &beyond, Key::new(0), &Device::flex()),
        &["`beta`", "F32"],
    );
}

#[test]
fn an_acceptance_ratio_is_a_coin_as_a_comparison_with_a_uniform_is() {
    for tested in devices() {
        let ratios = [1.7, f32::INFINITY, 1.0, 0.0, -0.5, f32::NEG_INFINITY];
        let coins = Bernoulli::per_element(Tensor::<1>::from_floats(ratios, &tested.device));
        let expected = [1.0, 1.0, 1.0, 0.0, 0.0, 0.0].repeat(64);
        let (shape, key, device) = ([64, 6], Key::new(0), &tested.device);
        assert_eq!(floats(Tensor::<2>::random_with(shape, &coins, key, device)), expected);
        assert_eq!(
            floats(Tensor::<2, Bool>::random_with(shape, &coins, key, device).float()),
            expected
        );
    }
}

#[test]
fn a_spread_of_0_gives_a_constant_and_a_negative_one_nan() {
    for tested in devices() {
        let (key, options) = (Key::new(0), (&tested.device, DType::F32));
        let constants = [
            draw(&Uniform::new(2.0, 2.0).unwrap(), key, options),
            draw(&Uniform::per_element(each(2.0, options), each(2.0, options)), key, options),
            draw(&Laplace::new(2.0, 0.0).unwrap(), key, options),
            draw(&Gumbel::new(2.0, 0.0).unwrap(), key, options),
            draw(&Logistic::new(2.0, 0.0).unwrap(), key, options),
        ];
        assert!(constants.concat().iter().all(|&x| x == 2.0), "{tested:?}");

        let (mean, std) =
            (each(2.0, options), Tensor::<1>::from_floats([0.0, -1.0, 1.0], options.0));
        let normal = Normal::per_element(mean.clone(), std.clone());
        for values in
            [std.random_like_with(&normal, key), Tensor::random_normal_from(mean, std, key)]
        {
            assert!(
                floats(values).iter().map(|x| x.is_nan()).eq([false, true, false]),
                "{tested:?}"
            );
        }
    }
}

#[test]
fn a_draw_is_no_narrower_than_its_tensor_parameters_unless_it_is_asked_to_be() {
    for tested in devices() {
        let device = &tested.device;
        for (given, drawn) in
            [(DType::F64, DType::F64), (DType::F32, DType::F32), (DType::F16, DType::F32)]
        {
            for dtype in tested.having(&[given]) {
                let (p, one) = (|| each(0.5, (device, dtype)), || each(1.0, (device, DType::F32)));
                macro_rules! dtypes {
                    ($($law:expr),+ $(,)?) => {$(
                        let plain = Tensor::<1>::random_with([1], &$law, Key::new(0), device);
                        let asked = Tensor::<1>::random_with([1], &$law, Key::new(0), (device, DType::F32));
                        assert_eq!([plain.dtype(), asked.dtype()], [drawn, DType::F32], stringify!($law));
                    )+};
                }
                dtypes! {
                    Normal::per_element(one(), p()),
                    Gamma::per_element(p(), one()),
                    Beta::per_element(p(), p()),
                    Dirichlet::new(p()),
                    Bernoulli::per_element(p()),
                    Poisson::per_element(p()),
                    Binomial::per_element(one(), p()),
                    Multinomial::from_weights(3, p()).unwrap(),
                    Fgn::per_path(p()),
                    Fbm::per_path(p()),
                }
            }
        }
    }
}
