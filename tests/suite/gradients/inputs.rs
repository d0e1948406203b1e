//! What becomes of a tracked tensor, in every public function that takes floats.

use super::KEY;
use crate::{
    custom::formulas::Lomax,
    support::{assert_refused, devices, floats},
};
use burn::tensor::{DType, Float, Int, Tensor};
use burn_rng::{
    Distribution, Result,
    custom::Custom,
    prelude::*,
    torch::{Card, CpuGenerator, CudaGenerator, TorchGenerator},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Gradient,
    /// Counts, coins and classes, and whatever takes only a tensor's shape.
    Constant,
    Refused,
}

/// A call on four entries in (0, 1).
type Call = fn(Tensor<1>) -> Result<Tensor<1>>;

fn drawn(law: impl Distribution<Float>, like: &Tensor<1>) -> Result<Tensor<1>> {
    Tensor::try_random_with([4], &law, KEY, &like.device())
}

fn classes(law: impl Distribution<Int>, like: &Tensor<1>) -> Result<Tensor<1>> {
    Ok(Tensor::<1, Int>::try_random_with([4], &law, KEY, &like.device())?.float())
}

fn scored(law: Categorical, like: &Tensor<1>) -> Result<Tensor<1>> {
    Ok(law.draw_with_log_probs([4], KEY, &like.device())?.1)
}

fn paths(law: impl Distribution<Float>, like: &Tensor<1>) -> Result<Tensor<1>> {
    Ok(Tensor::<2>::try_random_with([4, 1], &law, KEY, &like.device())?.squeeze_dim(1))
}

fn mapped(law: impl FromNormals, x: Tensor<1>) -> Result<Tensor<1>> {
    law.transform_normals(x.repeat_dim(0, law.normals_needed(4)? / 4), 4)
}

fn calls() -> Vec<(Fate, &'static str, Call)> {
    macro_rules! calls {
        ($x:ident, $c:ident; $($fate:ident: [$($call:expr),+ $(,)?])+) => {
            vec![$($((Fate::$fate, stringify!($call), (|$x| {
                #[allow(unused_variables)]
                let $c = |value: f32| Tensor::<1>::full([1], value, &$x.device());
                $call
            }) as Call),)+)+]
        };
    }
    calls! {
        x, c;
        Gradient: [
            drawn(Uniform::per_element(x.clone(), c(2.0)), &x),
            drawn(Uniform::per_element(c(0.0), x.clone()), &x),
            drawn(Normal::per_element(x.clone(), c(1.0)), &x),
            drawn(Normal::per_element(c(0.0), x.clone()), &x),
            drawn(LogNormal::per_element(x.clone(), c(1.0)), &x),
            drawn(LogNormal::per_element(c(0.0), x.clone()), &x),
            drawn(Laplace::per_element(x.clone(), c(1.0)), &x),
            drawn(Laplace::per_element(c(0.0), x.clone()), &x),
            drawn(Gumbel::per_element(x.clone(), c(1.0)), &x),
            drawn(Gumbel::per_element(c(0.0), x.clone()), &x),
            drawn(Cauchy::per_element(x.clone(), c(1.0)), &x),
            drawn(Cauchy::per_element(c(0.0), x.clone()), &x),
            drawn(Exponential::per_element(x.clone()), &x),
            drawn(StudentT::per_element(x.clone()), &x),
            drawn(TruncatedNormal::per_element(x.clone(), c(1.0), c(-1.0), c(2.0)), &x),
            drawn(TruncatedNormal::per_element(c(0.0), x.clone(), c(-1.0), c(2.0)), &x),
            drawn(TruncatedNormal::per_element(c(0.0), c(1.0), x.clone(), c(2.0)), &x),
            drawn(TruncatedNormal::per_element(c(0.0), c(1.0), c(-1.0), x.clone()), &x),
            drawn(Gamma::per_element(x.clone(), c(1.0)), &x),
            drawn(Gamma::per_element(c(1.0), x.clone()), &x),
            drawn(Beta::per_element(x.clone(), c(1.0)), &x),
            drawn(Beta::per_element(c(1.0), x.clone()), &x),
            drawn(Dirichlet::new(x.clone()), &x),
            x.try_random_like_with(&Exponential::per_element(x.clone()), KEY),
            {
                let mut y = x.zeros_like();
                y.try_random_refill(&Exponential::per_element(x.clone()), KEY).map(|()| y)
            },
            scored(Categorical::from_logits(x.clone()), &x),
            scored(Categorical::from_weights(x.clone()), &x),
            scored(
                Categorical::from_logits(x.clone().without_autodiff()).with_temperatures(x.clone().sum()),
                &x,
            ),
            x.clone().try_random_dropout(0.1, KEY),
            x.clone().try_random_dropout_shared(0.1, &[0], KEY),
            x.clone().try_random_add_normal(0.1, KEY),
            Tensor::try_random_normal_from(x.clone(), c(1.0), KEY),
            Tensor::try_random_normal_from(c(0.0), x.clone(), KEY),
            x.clone().try_random_shuffle(0, KEY),
            x.clone().try_random_round(DType::F16, KEY).map(|y| y.cast(DType::F32)),
            x.clone().try_random_gumbel_softmax(1.0, KEY),
            x.clone().try_random_gumbel_one_hot(1.0, KEY),
            CpuGenerator::new(0).dropout(x.clone(), 0.1),
            CudaGenerator::new(0, Card::H100).dropout(x.clone(), 0.1),
            mapped(Fgn::new(0.3)?, x.clone()),
            mapped(Fbm::new(0.3)?, x.clone()),
            mapped(FractionalOu::new(0.3, 1.0, 1.0)?, x.clone()),
            mapped(Stationary::from_lags([1.0, 0.25])?, x.clone()),
            mapped(RiemannLiouville::new(0.3)?, x.clone()),
            mapped(BrownianMotion::new([1.0, 2.0, 3.0, 4.0])?, x.clone()),
            mapped(MultivariateNormal::from_factor([1.0; 4], [[1.0, 2.0, 3.0, 4.0]; 4])?, x.clone()),
            paths(Fgn::per_path(x.clone()), &x),
            paths(Fbm::per_path(x.clone()), &x),
            paths(Fgn::new(0.5)?.with_exponents(x.clone())?, &x),
            paths(Fbm::new(0.5)?.with_exponents(x.clone())?, &x),
        ]
        Constant: [
            drawn(Bernoulli::per_element(x.clone()), &x),
            drawn(Poisson::per_element(x.clone()), &x),
            drawn(Binomial::per_element(c(9.0), x.clone()), &x),
            drawn(Multinomial::from_weights(9, x.clone())?, &x),
            drawn(Multinomial::from_logits(9, x.clone())?, &x),
            classes(Categorical::from_logits(x.clone()), &x),
            classes(Categorical::from_weights(x.clone()), &x),
            classes(Categorical::from_logits(x.clone()).without_replacement(), &x),
            scored(Categorical::from_logits(c(0.0)).with_top_ps(x.clone().mean()), &x),
            scored(Categorical::from_logits(c(0.0)).with_min_ps(x.clone().mean()), &x),
            CpuGenerator::new(0).multinomial(x.clone(), 4, true).map(|y| y.float()),
            CpuGenerator::new(0).dropout_mask(&x, 0.1).map(|y| y.float()),
            Ok(x.random_normal_like(0.0, 1.0, KEY)),
        ]
        Refused: [
            drawn(Custom::<Lomax>::per_element([x.clone()]), &x),
        ]
    }
}

#[test]
fn a_tracked_input_gets_its_gradient_or_a_refusal_unless_the_result_is_a_constant() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let floats_of = |values| Tensor::<1>::from_floats(values, device);
        for (fate, name, call) in calls() {
            let (x, what) =
                (floats_of([0.3, 0.5, 0.7, 0.9]).require_grad(), (tested.backend, name));
            let result = call(x.clone());
            if fate == Fate::Refused {
                assert_refused(result, &["tracked", "without_autodiff"]);
            } else {
                let result = result.unwrap();
                assert_eq!(result.is_tracked(), fate == Fate::Gradient, "{what:?}");
                // The second term has a slope of 1.
                let loss = (result * floats_of([1.0, -2.0, 4.0, 8.0]) + x.clone()).sum();
                let slopes = floats(x.grad(&loss.backward()).unwrap());
                assert!(slopes.iter().all(|slope| slope.is_finite()), "{what:?} {slopes:?}");
                assert_eq!(slopes != [1.0; 4], fate == Fate::Gradient, "{what:?} {slopes:?}");
            }
            for untracked in [(x.clone() * 1.0).detach(), x.without_autodiff()] {
                assert!(!call(untracked).unwrap().is_tracked(), "{what:?}");
            }
        }
    }
}
