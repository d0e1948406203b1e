//! The plans behind dropout, added noise and rounding, which read the tensor that they perturb.

use super::{Normal, family::Family, with_real};
use crate::{
    Error, Result,
    draw::{
        Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{non_negative, probability, require},
};
use burn::{backend::TensorMetadata, tensor::DType};
use burn_rng_kernels::__private::{
    Precision,
    families::{discrete::bernoulli::Coin, perturbations::*},
};

const DROPOUT: &str = "dropout";
const MASKED: &str = "masked";
const ADD_NORMAL: &str = "add_normal";
const ROUND: &str = "round";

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
    /// From f32 to the target's half precision.
    Round,
}

pub(crate) fn survivors_scale(p: f64) -> f64 {
    if p < 1.0 { 1.0 / (1.0 - p) } else { 0.0 }
}

impl Planner for Perturbation {
    fn plan(&self, target: &Target) -> Result<Plan> {
        Ok(with_real!(target.dtype, F => match *self {
            Self::Dropout { p } => {
                let scale = F::rounded(survivors_scale(probability("p", p)?));
                Plan::elements(Dropout { dropped: Coin::new(p), scale })
            }
            Self::Masked { p } => Plan::elements(Masked { scale: F::rounded(survivors_scale(probability("p", p)?)) }),
            Self::AddNormal { std } => {
                Normal::check_fit([0.0, non_negative("std", std)?, 0.0, 0.0], target.dtype)?;
                Plan::elements(AddNormal { std: F::rounded(std) })
            }
            Self::Round => match target.dtype {
                DType::F16 | DType::BF16 => Plan::elements(Rounding { to_f16: target.dtype == DType::F16 }),
                dtype => return Err(Error::unsupported(dtype, "stochastic rounding, which gives F16 or BF16")),
            },
        }))
    }
}

impl Encode for Perturbation {
    fn wire_form(&self, _target: &Target) -> WireForm {
        match *self {
            Self::Dropout { p } => WireForm::new(DROPOUT, [p]),
            Self::Masked { p } => WireForm::new(MASKED, [p]),
            Self::AddNormal { std } => WireForm::new(ADD_NORMAL, [std]),
            Self::Round => WireForm::new(ROUND, []),
        }
    }
}

impl Decode for Perturbation {
    const NAMES: &[&str] = &[DROPOUT, MASKED, ADD_NORMAL, ROUND];

    fn decode(received: &Received<'_>) -> Result<Self> {
        if received.name == ROUND {
            return Ok(Self::Round);
        }
        received.scalars().map(|[scalar]| match received.name {
            DROPOUT => Self::Dropout { p: scalar },
            MASKED => Self::Masked { p: scalar },
            _ => Self::AddNormal { std: scalar },
        })
    }

    fn plan_received(received: &Received<'_>) -> Result<Plan> {
        let (Target { shape, dtype, .. }, inputs) = (received.target, received.tensors);
        let count = if received.name == MASKED { 2 } else { 1 };
        require("tensors", inputs.len(), inputs.len() == count, count)?;
        let dtype = if received.name == ROUND { &DType::F32 } else { dtype };
        let alike = inputs.iter().all(|input| (&input.shape(), &input.dtype()) == (shape, dtype));
        require("shape", shape, alike, "that of the inputs, in their dtype")?;
        Ok(Self::decode(received)?.plan(received.target)?.reading(inputs.to_vec()))
    }
}
