//! Samplers: from words to values.
//!
//! They trust their arguments. The samplers of `burn-rng`'s other distributions are internal.

mod alias;
mod bell;
mod bernoulli;
mod binomial;
mod bits;
mod continuous;
mod dropout;
mod gamma;
mod geometric;
mod integer;
mod normal;
mod poisson;
mod retry;
mod rounding;
mod sampler;
mod truncated_normal;
mod uniform;

pub use normal::Normal;
pub use retry::Outcome;
pub use uniform::{unit_f32, unit_f64};

use crate::{engines::Block, math::Value};
use cubecl::prelude::*;

pub(crate) mod all {
    pub use super::{
        alias::*, bell::*, bernoulli::*, binomial::*, bits::*, continuous::*, dropout::*, gamma::*,
        geometric::*, integer::*, normal::*, poisson::*, retry::*, rounding::*, sampler::*,
        truncated_normal::*, uniform::*,
    };
}
pub(crate) use all::*;

/// Implements [`SamplerArg`] for a sampler whose fields are scalars, given in order.
macro_rules! scalar_fields {
    ($sampler:ident $(<$real:ident>)?, $launch:ident: $($field:ident),*) => {
        impl $(<$real: crate::Real>)? SamplerArg for $sampler $(<$real>)? {
            fn arg(&self) -> $launch $(<$real>)? {
                $launch::new($(self.$field),*)
            }
        }
    };
}
pub(crate) use scalar_fields;
