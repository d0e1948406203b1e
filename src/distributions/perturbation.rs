//! The plans behind dropout and added noise, which read the tensor that they perturb.

use super::{Distribution, Normal, Plan, Recipe, with_real};
use crate::{
    Result,
    error::{non_negative, probability},
    request::Target,
};
use burn::tensor::Float;
use burn_rng_kernels::{Real, samplers};

/// Its inputs are given when it runs, since a backward pass runs it again on a gradient.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Perturbation {
    Dropout {
        p: f64,
    },
    /// Dropout whose mask is a second input.
    Masked {
        p: f64,
    },
    AddNormal {
        std: f64,
    },
}

fn survivors_scale<F: Real>(p: f64) -> Result<F> {
    Ok(F::rounded(if probability("p", p)? < 1.0 { 1.0 / (1.0 - p) } else { 0.0 }))
}

impl Distribution<Float> for Perturbation {
    fn plan(&self, target: &Target) -> Result<Plan> {
        Ok(with_real!(target.dtype, F => match *self {
            Self::Dropout { p } => {
                let scale = survivors_scale::<F>(p)?;
                Plan::elements(samplers::Dropout { dropped: samplers::Bernoulli::new(p), scale })
            }
            Self::Masked { p } => Plan::elements(samplers::Masked { scale: survivors_scale::<F>(p)? }),
            Self::AddNormal { std } => {
                Normal::new(0.0, non_negative("std", std)?)?.sampler::<F>(target)?;
                Plan::elements(samplers::AddNormal { std: F::rounded(std) })
            }
        }))
    }

    fn recipe(&self, _target: &Target) -> Recipe {
        match *self {
            Self::Dropout { p } => Recipe::new("dropout", [p]),
            Self::Masked { p } => Recipe::new("masked", [p]),
            Self::AddNormal { std } => Recipe::new("add_normal", [std]),
        }
    }
}
