//! Uniform and normal values from words, for your own kernels.
//!
//! They trust their arguments.

mod fraction;
mod normal;
mod retry;
mod sampler;

pub use fraction::{unit_f32, unit_f64};
pub use normal::Normal;
pub use retry::Outcome;

use crate::{engines::Block, math::Value};
use cubecl::prelude::*;

pub(crate) mod all {
    pub use super::{fraction::*, normal::*, retry::*, sampler::*};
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
