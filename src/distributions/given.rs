//! A Gaussian distribution whose normals come from a tensor.

use super::{Decoder, parameter::TensorParameter};
use crate::{
    Result,
    draw::{
        Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::{DType, Tensor};

/// A distribution whose rows are a linear map of standard normals. Its routine reads them from a further input,
/// if it gets one.
pub trait Gaussian: Planner + Clone {
    /// The name of that wire form.
    const FROM_NORMALS: &[&str];

    /// The normals of a row of this length.
    fn normals(&self, steps: usize) -> Result<usize>;
}

pub(crate) struct Given<T> {
    rows: T,
    normals: TensorParameter,
}

impl<T: Gaussian> Given<T> {
    pub(crate) fn new<const D: usize>(rows: T, normals: Tensor<D>) -> Self {
        Self { rows, normals: TensorParameter::constant("normals", normals) }
    }
}

impl<T: Gaussian> Planner for Given<T> {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let mut plan = self.rows.plan(target)?;
        // The routine itself says how many it reads: a group of words makes two.
        let size = (plan.routine.words(2) / u128::from(plan.routine.group_words())) as usize;
        let (given, mut shape) = (self.normals.shape(), target.shape.clone());
        shape[target.shape.len() - 1] = size;
        let enough =
            format_args!("of shape {:?}, for rows of {}", shape.as_slice(), target.row_len()?);
        require("normals", given.as_slice(), given == shape, enough)?;
        let dtype = if target.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        plan.inputs.push(self.normals.broadcast(&shape, dtype, target)?);
        Ok(plan)
    }
}

/// The form of the distribution, with the normals as its last tensor.
impl<T: Gaussian> Encode for Given<T> {
    fn wire_form(&self, target: &Target) -> WireForm {
        WireForm { name: T::FROM_NORMALS[0], ..self.rows.wire_form(target) }
    }
}

impl<T: Gaussian + Decode> Decode for Given<T> {
    const NAMES: &[&str] = T::FROM_NORMALS;

    fn decode(received: &Received<'_>) -> Result<Self> {
        let (tensors, last) = received.tensors.split_at(received.tensors.len().saturating_sub(1));
        let [normals] = Received { tensors: last, ..*received }.tensors()?;
        Ok(Self::new(T::decode(&Received { name: T::NAMES[0], tensors, ..*received })?, normals))
    }
}

#[cfg_attr(not(feature = "remote"), allow(dead_code))]
pub(super) const fn decoder<T: Gaussian + Decode>() -> Decoder {
    (Given::<T>::NAMES, Given::<T>::plan_received)
}
