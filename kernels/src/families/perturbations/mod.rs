//! Samplers that read the tensor that they perturb.

mod dropout;
mod rounding;

pub use {dropout::*, rounding::*};
