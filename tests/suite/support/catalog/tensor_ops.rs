//! The draws that `golden-tensor-ops.txt` pins.

use super::cases::{Pending, pending};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;

/// One draw from each op that reads tensors or makes rows.
pub fn start(device: &Device) -> [(&'static str, Pending); 23] {
    let key = Key::new(42);
    let ramp = |last: f32| Tensor::<1, Int>::arange(1..65, device).float() * (last / 64.0);
    let float = |law: &dyn Fn([usize; 2]) -> Tensor<2>| pending(law([16, 64]));
    let classes = |law: Categorical| {
        pending(Tensor::<2, Int>::random_with([16, 8], &law, key, (device, DType::I32)))
    };
    [
        (
            "poisson_each",
            float(&|shape| {
                Tensor::random_with(shape, &Poisson::per_element(ramp(32.0)), key, device)
            }),
        ),
        (
            "binomial_each",
            float(&|shape| {
                Tensor::random_with(
                    shape,
                    &Binomial::per_element(ramp(128.0), ramp(1.0)),
                    key,
                    device,
                )
            }),
        ),
        (
            "bernoulli_each",
            float(&|shape| {
                Tensor::random_with(shape, &Bernoulli::per_element(ramp(1.0)), key, device)
            }),
        ),
        (
            "dirichlet",
            float(&|shape| Tensor::random_with(shape, &Dirichlet::new(ramp(4.0)), key, device)),
        ),
        ("dropout", float(&|shape| ramp(1.0).expand(shape).random_dropout(0.3, key))),
        (
            "dropout_shared",
            float(&|shape| ramp(1.0).expand(shape).random_dropout_shared(0.3, &[0], key)),
        ),
        ("add_normal", float(&|shape| ramp(1.0).expand(shape).random_add_normal(0.3, key))),
        (
            "permutation",
            pending(Tensor::<2, Int>::random_with(
                [3, 1000],
                &Permutation,
                key,
                (device, DType::I32),
            )),
        ),
        ("logits", classes(Categorical::from_logits(ramp(4.0)).with_temperature(0.7).unwrap())),
        (
            "logits_distinct",
            classes(
                Categorical::from_logits(ramp(4.0))
                    .with_temperature(0.7)
                    .unwrap()
                    .without_replacement(),
            ),
        ),
        (
            "short_permutation",
            pending(Tensor::<2, Int>::random_with(
                [16, 10],
                &Permutation,
                key,
                (device, DType::I32),
            )),
        ),
        ("order_by_weights", classes(Categorical::from_weights(ramp(4.0)).without_replacement())),
        ("order_by_logits", classes(Categorical::from_logits(ramp(4.0)).without_replacement())),
        (
            "orthogonal",
            float(&|shape| Tensor::random_with(shape, &Orthogonal::new(2.0).unwrap(), key, device)),
        ),
        (
            "logits_filtered",
            classes(
                Categorical::from_logits(ramp(4.0))
                    .with_top_k(30)
                    .unwrap()
                    .with_top_p(0.8)
                    .unwrap(),
            ),
        ),
        (
            "multinomial",
            float(&|shape| {
                Tensor::random_with(
                    shape,
                    &Multinomial::from_weights(900, ramp(4.0)).unwrap(),
                    key,
                    device,
                )
            }),
        ),
        (
            "truncated_each",
            float(&|shape| {
                let each = TruncatedNormal::per_element(
                    ramp(8.0),
                    ramp(1.0),
                    ramp(-1.0) + 2.0,
                    ramp(2.0) + 2.0,
                );
                Tensor::random_with(shape, &each, key, device)
            }),
        ),
        (
            "round_bf16",
            float(&|shape| (ramp(1.0) * 0.3).expand(shape).random_round(DType::BF16, key)),
        ),
        (
            "round_f16",
            float(&|shape| (ramp(1.0) * 3e-4).expand(shape).random_round(DType::F16, key)),
        ),
        ("sobol", float(&|shape| Tensor::random_with(shape, &Sobol::new(), key, device))),
        (
            "sobol_normal",
            float(&|shape| Tensor::random_with(shape, &Sobol::new().normal(), key, device)),
        ),
        (
            "bridge",
            float(&|shape| {
                let motion = BrownianMotion::new((1..=64).map(|at| f64::from(at * at))).unwrap();
                Tensor::random_with(shape, &motion, key, device)
            }),
        ),
        (
            "multivariate_normal",
            float(&|shape| {
                let matrix: [[f64; 64]; 64] =
                    std::array::from_fn(|i| std::array::from_fn(|j| (1 + i.min(j)) as f64));
                Tensor::random_with(
                    shape,
                    &MultivariateNormal::new([1.0; 64], matrix).unwrap(),
                    key,
                    device,
                )
            }),
        ),
    ]
}
