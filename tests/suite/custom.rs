//! Distributions that are written outside the library.

use crate::{
    laws::assert_continuous,
    support::{assert_close, assert_refused, devices, floats, kumaraswamy::Kumaraswamy, stats},
};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::{custom::Custom, prelude::*};
use formulas::{Mixed, Semicircle, Unretried};
use statrs::distribution::{self as exact, ContinuousCDF};

pub mod formulas {
    use burn_rng::custom::prelude::*;

    /// The first coordinate of a point in a disc.
    pub struct Semicircle;

    #[cube]
    impl Formula for Semicircle {
        const NAME: &'static str = "suite::semicircle";
        const PARAMETERS: &'static [Parameter] = &[];
        const NEEDS: Needs = Needs::Tries;

        #[inline(always)]
        fn sample<F: Real>(noise: Noise<F>, _parameters: Parameters<F>) -> Outcome<F> {
            let (x, y) = (noise.uniform(0usize), noise.uniform(1usize));
            Outcome::<F>::new(
                select(noise.coin(0usize), -x, x),
                fma::<F>(x, x, y * y) < constant::<F>(1.0),
            )
        }
    }

    /// A gamma value of shape 4, from more numbers than it takes from the stream.
    pub struct Mixed;

    #[cube]
    impl Formula for Mixed {
        const NAME: &'static str = "suite::mixed";
        const PARAMETERS: &'static [Parameter] = &[];
        const NEEDS: Needs = Needs::Normal;

        #[inline(always)]
        fn sample<F: Real>(noise: Noise<F>, _parameters: Parameters<F>) -> Outcome<F> {
            let (x, y) = (noise.normal(0usize), noise.normal(1usize));
            let two =
                fma::<F>(fma::<F>(x, x, y * y), constant::<F>(0.5), noise.exponential(0usize));
            Outcome::<F>::sure(two + noise.exponential(1usize) - ln::<F>(noise.uniform(7usize)))
        }
    }

    /// It has no slope.
    pub struct Lomax;

    #[cube]
    impl Formula for Lomax {
        const NAME: &'static str = "suite::lomax";
        const PARAMETERS: &'static [Parameter] = &[Parameter::positive("shape")];
        const NEEDS: Needs = Needs::Uniform;

        fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
            Outcome::<F>::sure(exp_m1::<F>(noise.exponential(0usize) / p.a))
        }
    }

    /// Rejects, though it has not asked for tries.
    pub struct Unretried;

    #[cube]
    impl Formula for Unretried {
        const NAME: &'static str = "suite::unretried";
        const PARAMETERS: &'static [Parameter] = &[];
        const NEEDS: Needs = Needs::TwoUniforms;

        fn sample<F: Real>(noise: Noise<F>, _parameters: Parameters<F>) -> Outcome<F> {
            Outcome::<F>::new(noise.uniform(0usize), noise.coin(1usize))
        }
    }
}

#[test]
fn formulas_follow_their_distributions() {
    assert_continuous(Custom::<Kumaraswamy>::new([2.0, 5.0]), |x| 1.0 - (1.0 - x * x).powi(5));
    assert_continuous(Custom::<Semicircle>::new([]), |x| {
        0.5 + (x * (1.0 - x * x).sqrt() + x.asin()) / std::f64::consts::PI
    });
    assert_continuous(Custom::<Mixed>::new([]), |x| exact::Gamma::new(4.0, 1.0).unwrap().cdf(x));
    let pairs = floats(Tensor::<2>::random_with(
        [1 << 16, 2],
        &Custom::<Mixed>::new([]).unwrap(),
        Key::new(1),
        &Device::flex(),
    ));
    let side = |first| pairs.iter().copied().skip(first).step_by(2).collect::<Vec<_>>();
    stats::assert_uncorrelated(&side(0), &side(1), "values that share their words");
}

#[test]
fn a_formula_gives_the_hosts_values_on_every_device_and_in_a_shard() {
    let (key, own) = (Key::new(4).with_offset(3), Custom::<Kumaraswamy>::new([2.0, 5.0]).unwrap());
    for tested in devices() {
        let draws = |device: &Device| {
            let rejecting = Tensor::<1>::random_with(
                [999],
                &Custom::<Semicircle>::new([]).unwrap(),
                key,
                device,
            );
            let mixed =
                Tensor::<1>::random_with([999], &Custom::<Mixed>::new([]).unwrap(), key, device);
            [floats(rejecting), floats(mixed)].concat()
        };
        let tolerance = if tested.is_exact() { 0.0 } else { 1e-4 };
        assert_close(&draws(&tested.device), &draws(&Device::flex()), tolerance, tested.backend);
        let part =
            Tensor::<2>::random_with([3, 5], &own, key.shard([9, 9], [2, 1]), &tested.device);
        let whole = Tensor::<2>::random_with([9, 9], &own, key, &Device::flex());
        assert_close(&floats(part), &floats(whole.slice([2..5, 1..6])), tolerance, tested.backend);
    }
}

#[test]
fn tensor_parameters_give_the_scalar_values_and_nan_out_of_range() {
    for tested in devices() {
        let (key, device) = (Key::new(5), &tested.device);
        let [a, b] = [[2.0, -1.0, f32::NAN, 2.0], [5.0, 5.0, 5.0, f32::INFINITY]]
            .map(|all| Tensor::<1>::from_floats(all, device));
        let each = floats(Tensor::<1>::random_with(
            [4],
            &Custom::<Kumaraswamy>::per_element([a, b]),
            key,
            device,
        ));
        let scalar = floats(Tensor::<1>::random_with(
            [1],
            &Custom::<Kumaraswamy>::new([2.0, 5.0]).unwrap(),
            key,
            &Device::flex(),
        ));
        assert_close(&each[..1], &scalar, 1e-6, tested.backend);
        assert!(each[1..].iter().all(|x| x.is_nan()), "{tested:?} {each:?}");
    }
}

#[test]
fn misuse_is_refused_or_shows() {
    assert_refused(Custom::<Kumaraswamy>::new([2.0, f64::NAN]), &["`b`", "above 0", "NaN"]);
    let unretried = Custom::<Unretried>::new([]).unwrap();
    let values = floats(Tensor::<1>::random_with(
        [4096],
        &unretried,
        Key::new(0),
        (&Device::flex(), DType::F64),
    ));
    assert_eq!(stats::flat(values.iter().map(|x| x.is_nan().into()), 2), Ok(()));
}
