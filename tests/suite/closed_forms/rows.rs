//! Distributions whose values are rows, classes or integers.

use super::{assert_agree, vector};
use crate::support::{Tested, assert_refused, flex, floats, slow_beyond_flex};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;
use statrs::function::gamma::{digamma, ln_gamma};

const NEVER: f64 = f64::NEG_INFINITY;

/// Checks a function's gradient at `at` on a device against central differences on Flex in f64.
#[track_caller]
pub fn assert_gradient(
    tested: &Tested,
    at: &[f64],
    tolerance: f64,
    function: impl Fn(Tensor<1>) -> Tensor<1>,
) {
    let x = vector(at, &tested.device.clone().autodiff(), DType::F32).require_grad();
    let actual = floats(x.grad(&function(x.clone()).sum().backward()).unwrap());
    let moved = |place: usize, by: f64| {
        let mut at = at.to_vec();
        at[place] += by;
        floats(function(vector(&at, &flex().device, DType::F64))).iter().sum::<f64>()
    };
    let right: Vec<_> =
        (0..at.len()).map(|place| (moved(place, 1e-6) - moved(place, -1e-6)) / 2e-6).collect();
    assert_agree(&actual, &right, tolerance);
}

/// `values`, on the device of `x` and in its dtype.
pub fn like(x: &Tensor<1>, values: &[f64]) -> Tensor<1> {
    vector(values, &x.device(), x.dtype())
}

fn dirichlet_forms_are_those_of_the_gamma_function(devices: Vec<Tested>) {
    for tested in devices {
        let device = &tested.device;
        let of = |values: &[f64]| vector(values, device, DType::F32);
        let ln_norm =
            |a: &[f64]| ln_gamma(a.iter().sum()) - a.iter().copied().map(ln_gamma).sum::<f64>();
        let shares = [0.25, 0.125, 0.625];
        for (own, other) in [
            ([0.5, 2.0, 3.0], [4.0, 1.0, 0.25]),
            ([250_250.0, 125e3, 625e3], [250e3, 125e3, 625e3]),
        ] {
            let (law, total) = (Dirichlet::new(of(&own)), own.iter().sum::<f64>());
            let sum = |term: &dyn Fn(usize) -> f64| (0..3).map(term).sum::<f64>();
            let mean_ln = |at: usize| digamma(own[at]) - digamma(total);
            let right = [
                ln_norm(&own) + sum(&|at| (own[at] - 1.0) * f64::ln(shares[at])),
                -ln_norm(&own) - sum(&|at| (own[at] - 1.0) * mean_ln(at)),
                ln_norm(&own) - ln_norm(&other) + sum(&|at| (own[at] - other[at]) * mean_ln(at)),
            ];
            let actual = [
                law.log_prob(of(&shares)),
                law.entropy(device),
                law.kl(&Dirichlet::new(of(&other)), device),
            ];
            assert_agree(&actual.map(|x| floats(x.unwrap())).concat(), &right, 1e-5);
            assert_agree(&floats(law.mean::<1>(device).unwrap()), &own.map(|a| a / total), 1e-6);
            let variances = own.map(|a| a * (total - a) / total.powi(2) / (total + 1.0));
            assert_agree(&floats(law.variance::<1>(device).unwrap()), &variances, 1e-7);
        }
        let rows = Tensor::<2>::from_floats([[0.5, 0.5], [0.5, 0.6], [1.5, -0.5]], device);
        assert_agree(
            &floats(Dirichlet::new(of(&[1.0])).log_prob(rows).unwrap()),
            &[0.0, NEVER, NEVER],
            1e-6,
        );
        assert_gradient(&tested, &[0.5, 2.0, 3.0], 1e-4, |a| {
            let (law, flat) = (Dirichlet::new(a.clone()), Dirichlet::new(a.ones_like()));
            law.log_prob(like(&a, &shares)).unwrap()
                + law.entropy(&a.device()).unwrap() * 2.0
                + flat.kl(&law, &a.device()).unwrap()
        });
        assert_gradient(&tested, &shares, 1e-4, |x| {
            Dirichlet::new(like(&x, &[0.5, 2.0, 3.0])).log_prob(x).unwrap()
        });
    }
}
slow_beyond_flex!(dirichlet_forms_are_those_of_the_gamma_function);

fn classes_have_the_log_probabilities_of_their_draws(devices: Vec<Tested>) {
    for tested in devices {
        let device = &tested.device;
        let logits = Tensor::<2>::random_normal([3, 40], 0.0, 2.0, Key::new(0), device);
        let plain = Categorical::from_logits(logits.clone());
        let temperatures = vector(&[0.0, 0.5, 3.0], device, DType::F32);
        for law in [
            plain.clone(),
            Categorical::from_weights(logits.clone().clamp_min(0.0)),
            Categorical::from_logits(logits.narrow(0, 0, 1))
                .with_top_k(9)
                .unwrap()
                .without_replacement(),
            plain.clone().with_temperatures(temperatures).with_top_p(0.8).unwrap(),
            plain.clone().with_top_k(1).unwrap(),
        ] {
            let (classes, right) = law.draw_with_log_probs([3, 7], Key::new(1), device).unwrap();
            assert_agree(&floats(law.log_prob(classes).unwrap()), &floats(right), 1e-5);
        }

        let weights =
            |values: &[f64]| Categorical::from_weights(vector(values, device, DType::F32));
        let (law, classes) =
            (weights(&[1.0, 0.0, 3.0]), Tensor::<1, Int>::from_ints([-1, 0, 1, 2, 3], device));
        let (quarter, rest) = (0.25f64.ln(), 0.75f64.ln());
        assert_agree(
            &floats(law.log_prob(classes.clone()).unwrap()),
            &[NEVER, quarter, NEVER, rest, NEVER],
            1e-6,
        );
        let best = law.clone().with_top_k(1).unwrap();
        assert_agree(
            &floats(best.log_prob(classes.clone()).unwrap()),
            &[NEVER, NEVER, NEVER, 0.0, NEVER],
            1e-6,
        );
        assert!(floats(weights(&[1.0, -1.0, 3.0]).log_prob(classes).unwrap())[1].is_nan());
        let twice =
            law.clone().without_replacement().log_prob(Tensor::<1, Int>::from_ints([2, 2], device));
        assert_eq!(floats(twice.unwrap())[1], NEVER);
        let (entropy, even) = (-0.25 * quarter - 0.75 * rest, weights(&[1.0; 3]));
        let forms = [law.entropy::<1>(device), law.kl(&even, device), even.kl(&law, device)];
        assert_agree(
            &forms.map(|x| floats(x.unwrap())).concat(),
            &[entropy, 3f64.ln() - entropy, f64::INFINITY],
            1e-6,
        );

        for from in [Categorical::from_logits, Categorical::from_weights] {
            assert_gradient(&tested, &[0.5, 2.0, 3.0, 1.0], 1e-4, |x| {
                let (law, device) = (from(x.clone()), &x.device());
                let classes = Tensor::<1, Int>::from_ints([2, 0], device);
                let both = law.log_prob(classes.clone()).unwrap()
                    + law.clone().without_replacement().log_prob(classes).unwrap();
                both + law.entropy(device).unwrap() + from(x.ones_like()).kl(&law, device).unwrap()
            });
        }
    }
}
slow_beyond_flex!(classes_have_the_log_probabilities_of_their_draws);

fn multinomial_forms_are_sums_over_every_row_of_counts(devices: Vec<Tested>) {
    for tested in devices {
        let (device, chances) = (&tested.device, [0.125, 0.25, 0.625]);
        let law = |n| Multinomial::from_weights(n, vector(&chances, device, DType::F32)).unwrap();
        let exact = |row: [f64; 3]| {
            let terms = row.iter().zip(chances).map(|(k, p)| k * f64::ln(p) - ln_gamma(k + 1.0));
            ln_gamma(row.iter().sum::<f64>() + 1.0) + terms.sum::<f64>()
        };
        let rows: Vec<_> = (0..=30)
            .flat_map(|a| (0..=30 - a).map(move |b| [a, b, 30 - a - b].map(f64::from)))
            .collect();
        let (counts, right) = (
            vector(&rows.concat(), device, DType::F32).reshape([-1, 3]),
            Vec::from_iter(rows.iter().copied().map(exact)),
        );
        assert_agree(&floats(law(30).log_prob(counts.clone()).unwrap()), &right, 1e-5);
        assert!(floats(law(29).log_prob(counts).unwrap()).iter().all(|&x| x == NEVER));
        assert_agree(
            &floats(law(30).entropy::<1>(device).unwrap()),
            &[right.iter().map(|ln| -ln * ln.exp()).sum()],
            1e-5,
        );
        assert_agree(&floats(law(32).mean::<1>(device).unwrap()), &[4.0, 8.0, 20.0], 1e-6);
        assert_agree(&floats(law(32).variance::<1>(device).unwrap()), &[3.5, 6.0, 7.5], 1e-6);
        let many = [125_300.0, 250_000.0, 624_700.0];
        assert_agree(
            &floats(law(1_000_000).log_prob(vector(&many, device, DType::F32)).unwrap()),
            &[exact(many)],
            1e-5,
        );
        assert_gradient(&tested, &[0.5, -1.0, 1.0], 1e-4, |x| {
            let law = Multinomial::from_logits(9, x.clone()).unwrap();
            law.log_prob(like(&x, &[2.0, 0.0, 7.0])).unwrap() + law.entropy(&x.device()).unwrap()
        });
    }
}
slow_beyond_flex!(multinomial_forms_are_sums_over_every_row_of_counts);

fn even_integers_have_one_over_their_number(devices: Vec<Tested>) {
    for Tested { device, .. } in &devices {
        let ints = |values: &[i32]| Tensor::<1, Int>::from_data(values, (device, DType::I32));
        let (far, third) = (1 << 30, -3f64.ln());
        let near_far = UniformInt::new(far.into(), i128::from(far) + 3).unwrap().log_prob(ints(&[
            far - 1,
            far,
            far + 2,
            far + 3,
        ]));
        assert_agree(&floats(near_far.unwrap()), &[NEVER, third, third, NEVER], 1e-6);
        let each =
            UniformInt::per_element(ints(&[0, 0, 3, i32::MIN]), 3).log_prob(ints(&[2, 3, 3, 0]));
        assert_agree(&floats(each.unwrap()), &[third, NEVER, f64::NAN, -2f64.powi(31).ln()], 1e-6);
        assert_agree(&floats(Bits.log_prob(ints(&[-7])).unwrap()), &[-2f64.powi(32).ln()], 1e-6);
        let orders = Permutation.log_prob(ints(&[2, 0, 1, 0, 0, 2, 0, 1, 3]).reshape([3, 3]));
        assert_agree(&floats(orders.unwrap()), &[-6f64.ln(), NEVER, NEVER], 1e-6);
    }
}
slow_beyond_flex!(even_integers_have_one_over_their_number);

/// Two means of two entries, and then their factors' rows.
const NORMALS: [f64; 12] = [1.0, -1.0, 0.0, 2.0, 2.0, 9.0, 0.5, 1.5, 1.0, 9.0, -0.25, 0.5];

fn normals(x: &Tensor<1>) -> MultivariateNormal {
    let (means, factors) = (x.clone().narrow(0, 0, 4), x.clone().narrow(0, 4, 8));
    MultivariateNormal::from_cholesky(means.reshape([2, 2]), factors.reshape([2, 2, 2])).unwrap()
}

fn normal_vectors_have_the_forms_of_their_covariance(devices: Vec<Tested>) {
    for tested in devices {
        let (device, ln_tau) = (&tested.device, std::f64::consts::TAU.ln());
        let (both, first) = (
            normals(&vector(&NORMALS, device, DType::F32)),
            MultivariateNormal::new([1.0, -1.0], [[4.0, 1.0], [1.0, 2.5]]).unwrap(),
        );
        // These are the normals (1, 1) and (3, -0.5).
        let x = Tensor::<2>::from_floats([[3.0, 1.0]], device);
        let right = [-1.0 - 3f64.ln() - ln_tau, -4.625 - 0.5f64.ln() - ln_tau];
        assert_agree(&floats(both.log_prob(x.clone()).unwrap()), &right, 1e-6);
        assert_agree(&floats(first.log_prob(x).unwrap()), &right[..1], 1e-6);
        assert_agree(
            &floats(both.entropy::<2>(device).unwrap()),
            &[3f64, 0.5].map(|det| 1.0 + ln_tau + det.ln()),
            1e-6,
        );
        assert_agree(&floats(both.variance::<2>(device).unwrap()), &[4.0, 2.5, 1.0, 0.3125], 1e-6);
        assert_agree(&floats(both.mean::<2>(device).unwrap()), &NORMALS[..4], 0.0);
        // The trace is 4.25 / 9, and the squared distance 44.5 / 9.
        assert_agree(
            &floats(both.kl::<2>(&first, device).unwrap()),
            &[0.0, 0.5 * (48.75 / 9.0 - 2.0) + 6f64.ln()],
            1e-6,
        );
        assert_gradient(&tested, &[&NORMALS[..], &[3.0, 1.0]].concat(), 5e-3, |x| {
            let (law, device) = (normals(&x), &x.device());
            let drawn =
                Tensor::<3>::random_with([5, 2, 2], &law, Key::new(0), (device, DType::F32));
            let at = law
                .log_prob(x.clone().narrow(0, 12, 2).reshape([1, 1, 2]).repeat_dim(0, 3))
                .unwrap();
            let forms = law.kl::<2>(&first, device).unwrap()
                + first.kl(&law, device).unwrap()
                + law.entropy(device).unwrap();
            assert_eq!(drawn.is_tracked(), x.is_tracked());
            at.sum() + forms.sum()
        });
    }
}
slow_beyond_flex!(normal_vectors_have_the_forms_of_their_covariance);

fn the_factors_of_a_divergence_get_their_gradients_at_any_size(devices: Vec<Tested>) {
    for tested in devices {
        for len in [2, 3, 4] {
            let noise =
                Tensor::<1>::random_uniform([4 * len * len], 0.8, 1.6, Key::new(0), &flex().device);
            assert_gradient(&tested, &floats(noise), 2e-2, |x| {
                let (factors, device) = (x.clone().reshape([2, 2, len, len]), &x.device());
                let law = |at| {
                    MultivariateNormal::from_cholesky(
                        x.clone().narrow(0, at, len),
                        factors.clone().narrow(0, at, 1),
                    )
                    .unwrap()
                };
                law(0).kl::<3>(&law(1), device).unwrap().sum()
            });
        }
    }
}
slow_beyond_flex!(the_factors_of_a_divergence_get_their_gradients_at_any_size);

#[test]
fn a_singular_covariance_has_moments_but_no_density() {
    let (device, line) =
        (&Device::flex(), MultivariateNormal::from_factor([1.0, 2.0], [[1.0], [3.0]]).unwrap());
    assert_eq!(floats(line.variance::<1>(device).unwrap()), [1.0, 9.0]);
    assert_refused(line.log_prob(Tensor::<1>::ones([2], device)), &["singular"]);
    let uneven = MultivariateNormal::from_cholesky(
        Tensor::<1>::ones([2], device),
        Tensor::<2>::ones([2, 3], device),
    );
    assert_refused(uneven, &["`factor`", "[2, 2]"]);
}

#[test]
fn a_tensor_factor_draws_the_values_of_the_same_factor_on_the_host() {
    for tested in crate::support::devices() {
        let (device, key) = (&tested.device, Key::new(3).with_offset(1));
        let draw = |law: &MultivariateNormal, device| {
            Tensor::<3>::random_with([5, 2, 2], law, key, device)
        };
        let drawn = draw(&normals(&vector(&NORMALS, device, DType::F32)), device);
        let hosts =
            [([1.0, -1.0], [[2.0, 0.0], [0.5, 1.5]]), ([0.0, 2.0], [[1.0, 0.0], [-0.25, 0.5]])];
        for (at, (mean, factor)) in hosts.into_iter().enumerate() {
            let host = Tensor::<3>::random_with(
                [5, 2, 2],
                &MultivariateNormal::from_factor(mean, factor).unwrap(),
                key,
                &flex().device,
            );
            let tolerance = if tested.is_exact() { 0.0 } else { 1e-5 };
            assert_agree(
                &floats(drawn.clone().narrow(1, at, 1)),
                &floats(host.narrow(1, at, 1)),
                tolerance,
            );
        }
    }
}

fn a_tensor_mean_and_factor_get_the_gradients_of_their_draws(devices: Vec<Tested>) {
    for tested in devices {
        assert_gradient(&tested, &[&NORMALS[..], &[0.5, -1.0, 2.0, 0.25]].concat(), 5e-3, |x| {
            let given = x.clone().narrow(0, 12, 4).reshape([1, 2, 2]).repeat_dim(0, 3);
            normals(&x).transform_normals(given, 2).unwrap().square().sum()
        });
        let x = vector(&NORMALS, &tested.device.clone().autodiff(), DType::F32).require_grad();
        let drawn = Tensor::<3>::random_with([1, 2, 2], &normals(&x), Key::new(0), &tested.device);
        let z = floats(Tensor::<1>::random_normal([4], 0.0, 1.0, Key::new(0), &tested.device));
        let right = [1.0, 1.0, 1.0, 1.0, z[0], 0.0, z[0], z[1], z[2], 0.0, z[2], z[3]];
        assert_agree(&floats(x.grad(&drawn.sum().backward()).unwrap()), &right, 2e-3);
    }
}
slow_beyond_flex!(a_tensor_mean_and_factor_get_the_gradients_of_their_draws);
