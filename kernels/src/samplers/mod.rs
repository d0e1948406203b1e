//! Samplers: from words to values.
//!
//! They trust their arguments. The samplers of `burn-rng`'s other distributions are internal.

pub use normal::Normal;
pub use uniform::{unit_f32, unit_f64};

use crate::{engines::Block, math::Value};
use cubecl::prelude::*;

/// Declares a module for each family, and gathers their items in `all`.
macro_rules! families {
    ($($family:ident,)*) => {
        $(mod $family;)*

        pub(crate) mod all {
            $(pub use super::$family::*;)*
        }
    };
}
pub(crate) use all::*;

families! {
    alias,
    bernoulli,
    binomial,
    bits,
    continuous,
    dropout,
    gamma,
    geometric,
    integer,
    normal,
    poisson,
    retry,
    sampler,
    truncated_normal,
    uniform,
}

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
