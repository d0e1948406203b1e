//! Distributions, validated once by their constructors.
//!
//! Pass one to [`random_with`](crate::RandomTensor::random_with). What depends on the dtype, such as
//! a bound that it cannot hold, is checked at the draw.
//!
//! # Tensor parameters
//!
//! A `per_element` constructor takes tensors that broadcast to the draw's shape, and numbers, in any mix. The draw
//! checks the numbers. A tensor's entries cannot be checked without reading the device, so an invalid one gives NaN, -1
//! or false in its own element.
//!
//! Gradients flow from draws to the tensor parameters of continuous distributions, as in PyTorch's `rsample`. Those of
//! counts and coins get theirs through [`log_prob`](crate::ClosedForms::log_prob).
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use burn_rng::prelude::*;
//!
//! let device = Device::flex().autodiff();
//! let shape = Tensor::<1>::from_floats([2.0], &device).require_grad();
//! let x = Tensor::<1>::random_with([20_000], &Gamma::per_element(shape.clone(), 3.0), Key::new(0), &device);
//! // The mean is shape * scale.
//! let slope = shape.grad(&x.mean().backward()).unwrap().into_scalar::<f32>();
//! assert!((slope - 3.0).abs() < 0.1);
//! ```
//!
//! Counts and coins with a tensor parameter are computed in f32, which rounds counts above 2^24. Counts then need
//! `I32`, `I64`, `F32` or `F64`, and one that the dtype cannot hold is invalid.

pub(crate) mod dtype;
pub(crate) mod parameter;

mod arguments;
mod family;
mod form;

mod continuous;
pub(crate) mod custom;
pub(crate) mod discrete;
mod perturbation;
mod rows;

/// The types that the prelude has too.
pub(crate) mod all {
    pub use super::{
        continuous::types::*,
        discrete::{Bits, Logits, Rademacher, UniformInt, types::*},
        rows::{Categorical, Dirichlet, Multinomial, Orthogonal, Permutation},
    };
    #[cfg(feature = "processes")]
    pub use crate::processes::all::*;
}

pub use {crate::draw::Distribution, all::*, arguments::Argument};
pub(crate) use {
    dtype::{check_classes, inside_unit},
    family::Family,
    form::Form,
    perturbation::{Perturbation, survivors_scale},
    rows::{Drafts, FoldedIds, TrackedClasses, WithLogProbs},
};

use crate::{
    Result,
    draw::{
        Plan,
        wire::{Decode, Received},
    },
};

/// The names of a distribution's wire forms, and how a server plans one.
pub(crate) type Decoder = (&'static [&'static str], PlanReceived);
pub(crate) type PlanReceived = fn(&Received<'_>) -> Result<Plan>;

#[cfg_attr(not(feature = "remote"), allow(dead_code))]
pub(crate) const fn decoder<T: Decode>() -> Decoder {
    (T::NAMES, T::plan_received)
}

/// What a server can draw.
#[cfg(feature = "remote")]
pub(crate) fn decoders() -> Vec<Decoder> {
    use burn_rng_kernels::__private::families::continuous::beta::ShareSlope;

    let others = [
        decoder::<Bits>(),
        decoder::<Categorical>(),
        decoder::<custom::Custom<ShareSlope>>(),
        decoder::<Dirichlet>(),
        decoder::<Drafts>(),
        decoder::<FoldedIds>(),
        decoder::<Form>(),
        decoder::<Logits<Bernoulli>>(),
        decoder::<Logits<Binomial>>(),
        decoder::<Multinomial>(),
        decoder::<Orthogonal>(),
        decoder::<Permutation>(),
        decoder::<Perturbation>(),
        decoder::<Rademacher>(),
        decoder::<WithLogProbs>(),
        decoder::<UniformInt>(),
    ];
    [continuous::FAMILIES, discrete::FAMILIES, &others].concat()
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
