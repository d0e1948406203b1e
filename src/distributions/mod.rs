//! Distributions, validated once by their constructors.
//!
//! Pass one to [`random_with`](crate::RandomTensor::random_with). What depends on the dtype, such as
//! a bound that it cannot hold, is checked at the draw.
//!
//! A `per_element` constructor takes its parameters as tensors that broadcast to the draw's shape.
//! Their values cannot be checked without reading the device, so an invalid one gives NaN, -1 or false
//! in its own element. Gradients flow to the parameters of continuous distributions.

mod counts;
mod covariance;
pub(crate) mod custom;
mod dtype;
mod folded_ids;
mod given;
mod parameter;
mod paths;
mod perturbation;
mod torch_call;

mod bernoulli;
mod binomial;
mod bits;
mod brownian;
mod categorical;
mod closed_form;
mod continuous;
mod dirichlet;
mod fgn;
mod field;
mod fractional_ou;
mod gamma;
mod geometric;
mod multinomial;
mod multivariate_normal;
mod negative_binomial;
mod normal;
mod orthogonal;
mod per_element;
mod permutation;
mod poisson;
mod rademacher;
mod riemann_liouville;
#[cfg(feature = "sobol")]
mod sobol;
mod stationary;
mod truncated_normal;
mod uniform;
mod uniform_int;
mod weighted_permutation;

#[cfg(feature = "sobol")]
pub use sobol::Sobol;
pub use {crate::draw::Distribution, covariance::Covariance, per_element::PerElement};
pub(crate) use {
    categorical::{Scored, TrackedClasses},
    dtype::{check_classes, float_max, inside_unit},
    folded_ids::FoldedIds,
    given::{Gaussian, Given},
    perturbation::Perturbation,
    riemann_liouville::Increments,
    torch_call::{Call, CudaCall, check_threads},
};

use crate::{
    Result,
    draw::{
        Plan,
        wire::{Decode, Received},
    },
};
use burn_rng_kernels::{__private::formulas, formula::Formula};
use custom::Custom;

/// The names of a distribution's wire forms, and how a server plans one.
pub(crate) type Decoder = (&'static [&'static str], PlanReceived);
pub(crate) type PlanReceived = fn(&Received<'_>) -> Result<Plan>;

#[cfg_attr(not(feature = "remote"), allow(dead_code))]
pub(crate) const fn decoder<T: Formula>() -> Decoder {
    (Custom::<T>::NAMES, Custom::<T>::plan_received)
}

/// Exports each file's types here and in the prelude, and makes them known to servers.
macro_rules! distributions {
    ($($file:ident: $($type:ident),+;)*) => {
        $(pub use $file::{$($type),+};)*

        pub(crate) mod all {
            pub use super::Covariance;
            #[cfg(feature = "sobol")]
            pub use super::Sobol;
            $(pub use super::{$($type),+};)*
        }

        #[cfg_attr(not(feature = "remote"), allow(dead_code))]
        pub(crate) const DECODERS: &[Decoder] = &[
            (Perturbation::NAMES, Perturbation::plan_received),
            (CudaCall::NAMES, CudaCall::plan_received),
            (FoldedIds::NAMES, FoldedIds::plan_received),
            (Scored::NAMES, Scored::plan_received),
            (Increments::NAMES, Increments::plan_received),
            #[cfg(feature = "sobol")]
            (Sobol::NAMES, Sobol::plan_received),
            given::decoder::<BrownianMotion>(),
            given::decoder::<Fbm>(),
            given::decoder::<Fgn>(),
            given::decoder::<FractionalOu>(),
            given::decoder::<MultivariateNormal>(),
            given::decoder::<RiemannLiouville>(),
            given::decoder::<Stationary>(),
            decoder::<formulas::BetaSlope>(),
            decoder::<formulas::CauchyEach>(),
            decoder::<formulas::ExponentialEach>(),
            decoder::<formulas::GammaSlope>(),
            decoder::<formulas::GumbelEach>(),
            decoder::<formulas::LaplaceEach>(),
            decoder::<formulas::LogNormalEach>(),
            decoder::<formulas::NormalEach>(),
            decoder::<formulas::StudentTEach>(),
            decoder::<formulas::StudentTSlope>(),
            decoder::<formulas::TruncatedNormalEach>(),
            decoder::<formulas::TruncatedSlope>(),
            decoder::<formulas::UniformEach>(),
            $($(($type::NAMES, $type::plan_received),)+)*
        ];
    };
}

distributions! {
    bernoulli: Bernoulli;
    binomial: Binomial;
    bits: Bits;
    brownian: BrownianMotion;
    categorical: Categorical;
    closed_form: Cauchy, Exponential, Gumbel, Laplace, LogNormal, StudentT;
    continuous: Logistic, Pareto, Rayleigh, Triangular, VonMises, Wald, Weibull;
    dirichlet: Dirichlet;
    fgn: Fbm, Fgn;
    field: GaussianField;
    fractional_ou: FractionalOu;
    gamma: Beta, ChiSquared, Gamma;
    geometric: Geometric;
    multinomial: Multinomial;
    multivariate_normal: MultivariateNormal;
    negative_binomial: NegativeBinomial;
    normal: Normal;
    orthogonal: Orthogonal;
    permutation: Permutation, ShortPermutation;
    poisson: Poisson;
    rademacher: Rademacher;
    riemann_liouville: RiemannLiouville;
    stationary: Stationary;
    truncated_normal: TruncatedNormal;
    uniform: Uniform;
    uniform_int: UniformInt;
    weighted_permutation: WeightedPermutation;
}

/// Evaluates `$plan` with `$real` naming the precision that `$dtype` is computed in.
macro_rules! with_real {
    ($dtype:expr, $real:ident => $plan:expr) => {
        if $dtype == burn::tensor::DType::F64 {
            type $real = f64;
            $plan
        } else {
            type $real = f32;
            $plan
        }
    };
}
pub(crate) use with_real;
