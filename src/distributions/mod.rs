//! Distributions, validated once by their constructors.
//!
//! Pass one to [`random_with`](crate::RandomTensor::random_with). What depends on the dtype, such as
//! a bound that it cannot hold, is checked at the draw.
//!
//! A `per_element` constructor takes its parameters as tensors that broadcast to the draw's shape.
//! Their values cannot be checked without reading the device, so an invalid one gives NaN, -1 or false
//! in its own element. Gradients flow to the parameters of continuous distributions.

mod counts;
pub(crate) mod custom;
pub(crate) mod dtype;
pub(crate) mod parameter;
mod perturbation;

mod bernoulli;
mod binomial;
mod bits;
mod closed_form;
mod continuous;
mod gamma;
mod geometric;
mod negative_binomial;
mod normal;
mod per_element;
mod poisson;
mod rademacher;
mod rows;
mod truncated_normal;
mod uniform;
mod uniform_int;

#[cfg(feature = "processes")]
pub use crate::processes::all::*;
pub use {crate::draw::Distribution, per_element::PerElement};
pub(crate) use {
    dtype::{check_classes, float_max, inside_unit},
    perturbation::Perturbation,
    rows::{FoldedIds, TrackedClasses, WithLogProbs},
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
            #[cfg(feature = "processes")]
            pub use crate::processes::all::*;
            $(pub use super::{$($type),+};)*
        }

        #[cfg_attr(not(feature = "remote"), allow(dead_code))]
        pub(crate) const DECODERS: &[Decoder] = &[
            (Perturbation::NAMES, Perturbation::plan_received),
            (FoldedIds::NAMES, FoldedIds::plan_received),
            (WithLogProbs::NAMES, WithLogProbs::plan_received),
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
    closed_form: Cauchy, Exponential, Gumbel, Laplace, LogNormal, StudentT;
    continuous: Logistic, Pareto, Rayleigh, Triangular, VonMises, Wald, Weibull;
    gamma: Beta, ChiSquared, Gamma;
    geometric: Geometric;
    negative_binomial: NegativeBinomial;
    normal: Normal;
    poisson: Poisson;
    rademacher: Rademacher;
    rows: Categorical, Dirichlet, Multinomial, Orthogonal, Permutation;
    truncated_normal: TruncatedNormal;
    uniform: Uniform;
    uniform_int: UniformInt;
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
