//! From a [`Recipe`](crate::distributions::Recipe) back to its distribution, through the public
//! constructors, so that a server checks what it is sent.

use crate::{Distribution, Result, distributions::*, error::require, request::Target};
use burn::{
    backend::{DispatchTensor, TensorMetadata},
    tensor::{Float, Tensor},
};

/// What a client sent. An index past what it sent panics, which ends that client's connection.
pub(super) struct Given<'a> {
    pub tensors: &'a [DispatchTensor],
    pub target: &'a Target,
}

pub(super) type Build = fn(&Given<'_>, &[f64]) -> Result<Plan>;

pub(super) const LAWS: &[(&str, Build)] = &[
    ("add_normal", |g, s| g.perturbation(Perturbation::AddNormal { std: s[0] }, 1)),
    ("bernoulli", |g, s| g.floats(Bernoulli::new(s[0])?)),
    ("bernoulli_each", |g, _| g.floats(Bernoulli::per_element(g.tensor(0)))),
    ("beta", |g, s| g.floats(Beta::new(s[0], s[1])?)),
    ("beta_each", |g, _| g.floats(Beta::per_element(g.tensor(0), g.tensor(1)))),
    ("binomial", |g, s| g.floats(Binomial::new(s[0] as u64, s[1])?)),
    ("binomial_each", |g, _| g.floats(Binomial::per_element(g.tensor(0), g.tensor(1)))),
    ("bits", |g, _| Bits.plan(g.target)),
    ("categorical", categorical),
    ("cauchy", |g, s| g.floats(Cauchy::new(s[0], s[1])?)),
    ("dirichlet", |g, _| g.floats(Dirichlet::new(g.tensor(0)))),
    ("dropout", |g, s| g.perturbation(Perturbation::Dropout { p: s[0] }, 1)),
    ("exponential", |g, s| g.floats(Exponential::new(s[0])?)),
    ("fbm", |g, s| g.floats(Fbm(fgn(g, s)?))),
    ("fgn", |g, s| g.floats(fgn(g, s)?)),
    ("gamma", |g, s| g.floats(Gamma::new(s[0], s[1])?)),
    ("gamma_each", |g, _| g.floats(Gamma::per_element(g.tensor(0), g.tensor(1)))),
    ("geometric", |g, s| g.floats(Geometric::new(s[0])?)),
    ("gumbel", |g, s| g.floats(Gumbel::new(s[0], s[1])?)),
    ("laplace", |g, s| g.floats(Laplace::new(s[0], s[1])?)),
    ("log_normal", |g, s| g.floats(LogNormal::new(s[0], s[1])?)),
    ("masked", |g, s| g.perturbation(Perturbation::Masked { p: s[0] }, 2)),
    ("normal", |g, s| g.floats(Normal::new(s[0], s[1])?)),
    ("permutation", |g, _| Permutation.plan(g.target)),
    ("poisson", |g, s| g.floats(Poisson::new(s[0])?)),
    ("poisson_each", |g, _| g.floats(Poisson::per_element(g.tensor(0)))),
    ("stationary", stationary),
    ("student_t", |g, s| g.floats(StudentT::new(s[0])?)),
    ("truncated_normal", |g, s| g.floats(TruncatedNormal::new(s[0], s[1], s[2], s[3])?)),
    ("uniform", |g, s| g.floats(Uniform::new(s[0], s[1])?)),
    ("uniform_int", uniform_int),
];

impl Given<'_> {
    /// Parameters do not look at the rank in a tensor's type.
    fn tensor(&self, number: usize) -> Tensor<1> {
        Tensor::from_dispatch(self.tensors[number].clone())
    }

    /// A plan goes by the target's dtype, so this serves the laws of counts and coins too.
    fn floats(&self, law: impl Distribution<Float>) -> Result<Plan> {
        law.plan(self.target)
    }

    fn perturbation(&self, law: Perturbation, count: usize) -> Result<Plan> {
        let Target { shape, dtype, .. } = self.target;
        let inputs = self.tensors[..count].to_vec();
        let alike = inputs.iter().all(|input| (&input.shape(), &input.dtype()) == (shape, dtype));
        require("shape", shape, alike, "that of the inputs, in their dtype")?;
        Ok(self.floats(law)?.reading(inputs))
    }
}

fn uniform_int(given: &Given<'_>, halves: &[f64]) -> Result<Plan> {
    let bound = |at: usize| ((halves[at] as i128) << 32) + halves[at + 1] as i128;
    UniformInt::new(bound(0), bound(2))?.plan(given.target)
}

fn fgn(given: &Given<'_>, scalars: &[f64]) -> Result<Fgn> {
    let (law, horizon) = match given.tensors {
        [] => (Fgn::new(scalars[0])?, &scalars[1..]),
        _ => (Fgn::per_path(given.tensor(0)), scalars),
    };
    horizon.iter().copied().try_fold(law, Fgn::with_horizon)
}

fn stationary(given: &Given<'_>, lags: &[f64]) -> Result<Plan> {
    let lags = lags.to_vec();
    given.floats(Stationary::new(move |lag| lags[lag])?)
}

fn categorical(given: &Given<'_>, scalars: &[f64]) -> Result<Plan> {
    let mut law = match scalars[0] {
        0.0 => Categorical::from_weights(given.tensor(0)),
        _ => Categorical::from_logits(given.tensor(0)),
    };
    if scalars[1] == 0.0 {
        law = law.without_replacement();
    }
    for per_row in given.tensors[1..].iter().cloned() {
        law = match per_row.dtype().is_float() {
            true => law.with_temperatures::<1>(Tensor::from_dispatch(per_row)),
            false => law.with_row_ids::<1>(Tensor::from_dispatch(per_row)),
        };
    }
    scalars[2..].iter().copied().try_fold(law, Categorical::with_temperature)?.plan(given.target)
}
