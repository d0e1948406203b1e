//! Densities, moments and divergences.

mod edges;
mod paths;
mod rows;

use crate::support::{Tested, devices, flex, floats, slow_beyond_flex};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;
use std::collections::BTreeMap;

/// For each distribution and form: rows of arguments, each with the right result last.
fn saved() -> BTreeMap<(&'static str, &'static str), Vec<Vec<f64>>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for line in include_str!("../data/closed-forms.txt").lines().skip(1) {
        let [name, form, ref given @ .., right] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let given = given.iter().map(|text| text.parse::<f32>().unwrap().into());
        all.entry((name, form)).or_default().push(given.chain([right.parse().unwrap()]).collect());
    }
    all
}

fn vector(values: &[f64], device: &Device, dtype: DType) -> Tensor<1> {
    Tensor::from_data(values, (device, dtype))
}

/// A form at its arguments, which are the parameters and then any value or other parameters.
fn form_of(name: &str, form: &str, given: &[Tensor<1>]) -> Tensor<1> {
    fn of<T: ClosedForms>(
        law: impl Fn(&[Tensor<1>]) -> T,
        form: &str,
        given: &[Tensor<1>],
    ) -> Tensor<1> {
        let (own, last) = (law(given), given[given.len() - 1].clone());
        let device = &last.device();
        match form {
            "log_prob" => own.log_prob(last),
            "cdf" => own.cdf(last),
            "icdf" => own.icdf(last),
            "mean" => own.mean(device),
            "variance" => own.variance(device),
            "entropy" => own.entropy(device),
            _ => own.kl(&law(&given[given.len() / 2..]), device),
        }
        .unwrap()
    }
    macro_rules! by_name {
        ($($name:literal => $new:path[$($at:literal),+],)*) => {
            match name {
                $($name => of(|p| $new($(p[$at].clone()),+), form, given),)*
                _ => panic!("{name}"),
            }
        };
    }
    by_name! {
        "beta" => Beta::per_element[0, 1],
        "cauchy" => Cauchy::per_element[0, 1],
        "chi_squared" => ChiSquared::per_element[0],
        "exponential" => Exponential::per_element[0],
        "gamma" => Gamma::per_element[0, 1],
        "gumbel" => Gumbel::per_element[0, 1],
        "laplace" => Laplace::per_element[0, 1],
        "log_normal" => LogNormal::per_element[0, 1],
        "logistic" => Logistic::per_element[0, 1],
        "normal" => Normal::per_element[0, 1],
        "pareto" => Pareto::per_element[0, 1],
        "rayleigh" => Rayleigh::per_element[0],
        "student_t" => StudentT::per_element[0],
        "tanh_normal" => TanhNormal::per_element[0, 1],
        "triangular" => Triangular::per_element[0, 1, 2],
        "truncated_normal" => TruncatedNormal::per_element[0, 1, 2, 3],
        "uniform" => Uniform::per_element[0, 1],
        "von_mises" => VonMises::per_element[0, 1],
        "wald" => Wald::per_element[0, 1],
        "weibull" => Weibull::per_element[0, 1],
        "bernoulli" => Bernoulli::per_element[0],
        "bernoulli_from_logits" => Bernoulli::from_logits[0],
        "binomial" => Binomial::per_element[0, 1],
        "binomial_from_logits" => Binomial::from_logits[0, 1],
        "geometric" => Geometric::per_element[0],
        "negative_binomial" => NegativeBinomial::per_element[0, 1],
        "poisson" => Poisson::per_element[0],
    }
}

/// Each column of arguments as a tensor.
fn columns(rows: &[Vec<f64>], device: &Device, dtype: DType) -> Vec<Tensor<1>> {
    let column =
        |at| vector(&rows.iter().map(|row: &Vec<f64>| row[at]).collect::<Vec<_>>(), device, dtype);
    (0..rows[0].len() - 1).map(column).collect()
}

/// Relative to the larger of 1 and the value. Infinities and NaN must match.
fn agrees(actual: f64, right: f64, tolerance: f64) -> bool {
    let same = actual == right || (actual.is_nan() && right.is_nan());
    same || (right.is_finite() && (actual - right).abs() <= tolerance * right.abs().max(1.0))
}

#[track_caller]
fn assert_agree(actual: &[f64], right: &[f64], tolerance: f64) {
    let all = actual.len() == right.len()
        && actual.iter().zip(right).all(|(&a, &b)| agrees(a, b, tolerance));
    assert!(all, "{actual:?} is not {right:?}");
}

fn assert_saved_values(tested: &Tested, dtypes: &[DType], wanted: impl Fn(&str, &str) -> bool) {
    let mut wrong = Vec::new();
    for ((name, form), rows) in saved().into_iter().filter(|((name, form), _)| wanted(name, form)) {
        for dtype in tested.having(dtypes) {
            // A shader's compiler may round a multiply-add twice, which large shapes magnify.
            let tolerance = if dtype == DType::F64 { 1e-12 } else { 1e-5 }
                * if tested.is_exact() { 1.0 } else { 1e3 };
            let actual = floats(form_of(name, form, &columns(&rows, &tested.device, dtype)));
            let misses = rows
                .iter()
                .zip(actual)
                .filter(|(row, x)| !agrees(*x, row[row.len() - 1], tolerance));
            wrong.extend(misses.map(|(row, x)| format!("{name} {form} {dtype:?} {row:?}: {x}")));
        }
    }
    assert!(wrong.is_empty(), "{:?}:\n{}", tested.backend, wrong.join("\n"));
}

fn every_form_has_the_values_of_mpmath(devices: Vec<Tested>) {
    devices
        .iter()
        .for_each(|tested| assert_saved_values(tested, &[DType::F32, DType::F64], |_, _| true));
}
slow_beyond_flex!(every_form_has_the_values_of_mpmath);

#[test]
fn every_device_has_the_forms_that_take_each_kind_of_step() {
    let wanted = [
        ("gamma", "cdf"),
        ("beta", "log_prob"),
        ("cauchy", "icdf"),
        ("poisson", "log_prob"),
        ("normal", "icdf"),
    ];
    for tested in devices() {
        assert_saved_values(&tested, &[DType::F32], |name, form| wanted.contains(&(name, form)));
    }
}

/// Whether an argument is a count, and so has no derivative.
fn counts(name: &str, form: &str, at: usize, arguments: usize) -> bool {
    let discrete =
        ["bernoulli", "binomial", "geometric", "poisson"].iter().any(|part| name.contains(part));
    let trials = name.starts_with("binomial") && at.is_multiple_of(2) && (at == 0 || form == "kl");
    trials || (discrete && form == "log_prob" && at + 1 == arguments)
}

fn gradients(
    name: &str,
    form: &str,
    rows: &[Vec<f64>],
    device: &Device,
    dtype: DType,
) -> Vec<Vec<f64>> {
    let given =
        columns(rows, &device.clone().autodiff(), dtype).into_iter().map(Tensor::require_grad);
    let given: Vec<_> = given.collect();
    let all = form_of(name, form, &given).sum().backward();
    given.iter().map(|tensor| floats(tensor.grad(&all).unwrap())).collect()
}

fn gradients_match_finite_differences(devices: Vec<Tested>) {
    const STEP: f64 = 1e-6;
    let (host, mut wrong) = (&flex().device, Vec::new());
    for ((name, form), rows) in saved() {
        let count = rows[0].len() - 1;
        let shifted = |at: usize, by: f64| {
            let mut rows = rows.clone();
            rows.iter_mut().for_each(|row| row[at] += by * STEP);
            floats(form_of(name, form, &columns(&rows, host, DType::F64)))
        };
        // Rows of ordinary numbers, where the differences on both sides agree.
        let ordinary =
            |row: &[f64]| row[..count].iter().all(|x| *x == 0.0 || (0.009..1e3).contains(&x.abs()));
        let mut checked = 0;
        for (tested, dtype) in devices.iter().flat_map(|tested| {
            tested.having(&[DType::F32, DType::F64]).into_iter().map(move |dtype| (tested, dtype))
        }) {
            let implicit = form == "cdf" && ["gamma", "chi_squared"].contains(&name);
            let tolerance = if implicit || dtype == DType::F32 { 1e-3 } else { 1e-5 };
            for (at, slopes) in
                gradients(name, form, &rows, &tested.device, dtype).into_iter().enumerate()
            {
                let [below, here, above] = [-1.0, 0.0, 1.0].map(|by| shifted(at, by));
                for (row, given) in rows
                    .iter()
                    .enumerate()
                    .filter(|(_, row)| ordinary(row) && !counts(name, form, at, count))
                {
                    let [left, right] =
                        [here[row] - below[row], above[row] - here[row]].map(|rise| rise / STEP);
                    if left.is_finite() && agrees(left, right, 1e-3) {
                        checked += 1;
                        if !agrees(
                            slopes[row],
                            left.midpoint(right),
                            tolerance * here[row].abs().max(1.0),
                        ) {
                            wrong.push(format!(
                                "{name} {form} {dtype:?} {at} {given:?}: {} for {left}",
                                slopes[row]
                            ));
                        }
                    }
                }
            }
        }
        assert!(checked > 0 || rows.iter().all(|row| !row[count].is_finite()), "{name} {form}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
slow_beyond_flex!(gradients_match_finite_differences);

#[test]
fn a_finite_log_probability_has_finite_gradients_at_extreme_parameters() {
    let mut wrong = Vec::new();
    for ((name, form), rows) in saved().into_iter().filter(|((_, form), _)| *form == "log_prob") {
        let count = rows[0].len() - 1;
        let [single, double] = [DType::F32, DType::F64]
            .map(|dtype| gradients(name, form, &rows, &flex().device, dtype));
        for at in (0..count).filter(|&at| !counts(name, form, at, count)) {
            for (row, given) in rows.iter().enumerate() {
                let (single, double) = (single[at][row], double[at][row]);
                let sound = if given[count].is_finite() {
                    double.is_finite() && (single.is_finite() || double.abs() > 1e30)
                } else {
                    single == 0.0
                };
                wrong.extend((!sound).then(|| format!("{name} {at} {given:?}: {single} {double}")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
