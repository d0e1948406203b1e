//! From words to values: one file a distribution.

pub mod samplers;

pub mod expression;
pub mod formula;

pub mod continuous;
pub mod coupled;
pub mod discrete;
pub mod perturbations;

/// What the file of a distribution uses.
mod prelude {
    pub(crate) use super::{
        expression::{Expr, special::*},
        formula::{
            Density, Fits, Formula, Needs, Noise, Outcome, Parameter, Parameters, Terms,
            math::{constant, exp, exp_m1, fma, ln, ln_1p, sqrt},
            support::*,
        },
        samplers::{Inputs, Sampler, SamplerArg, scalar_fields},
    };
    pub(crate) use crate::{
        engines::Block,
        math::{self, Real, bounded, intrinsics::convert},
    };
    pub(crate) use cubecl::prelude::*;
}
