//! A Gaussian distribution whose normals come from a tensor.

use super::{learned::PlanOf, paths};
use crate::{
    Result,
    distributions::{Decoder, parameter::TensorParameter},
    draw::{
        Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
    ops::closed_forms::Site,
};
use burn::tensor::{DType, Tensor};
use burn_rng_kernels::__private::gaussian::half_size;

/// A distribution whose rows are a linear map of standard normals. Its routine reads them from a further input,
/// if it gets one.
pub trait Gaussian: Planner + Clone {
    /// The name of that wire form.
    const FROM_NORMALS: &[&str];

    /// The normals of a row of this length: by default, those of an embedding that is not padded.
    fn normals(&self, steps: usize) -> Result<usize> {
        Ok(2 * half_size(paths::check_steps(steps, paths::MAX_STEPS)?))
    }

    /// [`Planner::gradient`], for a draw whose plans come from `plan_of`.
    fn gradient_by(
        &self,
        _target: &Target,
        _plan_of: PlanOf<'_, Self>,
    ) -> Result<Option<Gradient>> {
        Ok(None)
    }

    /// The map's matrices, which rows of this shape take in turn, unless all rows share one that can be probed.
    fn matrices(&self, _shape: &[usize], _site: &Site) -> Result<Option<Tensor<3>>> {
        Ok(None)
    }
}

pub(crate) struct GivenNormals<T> {
    rows: T,
    normals: TensorParameter,
}

impl<T: Gaussian> GivenNormals<T> {
    pub(crate) fn new<const D: usize>(rows: T, normals: Tensor<D>) -> Self {
        Self { rows, normals: TensorParameter::constant("normals", normals) }
    }
}

/// For a draw with its own normals.
pub(super) fn plain(process: impl Planner, target: &Target) -> Result<Plan> {
    Plan::of(&process, target)
}

impl<T: Gaussian> Planner for GivenNormals<T> {
    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        self.rows.gradient_by(target, &|rows, wide| {
            Plan::of(&Self { rows, normals: self.normals.clone() }, wide)
        })
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let (len, given) = (target.row_len()?, self.normals.shape());
        if paths::is_empty(target) {
            let unread = self.normals.broadcast(&given, self.normals.dtype(), target)?;
            let mut plan = self.rows.plan(target)?;
            plan.inputs.push(unread);
            return Ok(plan);
        }
        // The normals are checked first, since a long path's plan takes seconds.
        let (size, mut shape) = (self.rows.normals(len)?, target.shape.clone());
        shape[target.shape.len() - 1] = size;
        let enough = format_args!("of shape {:?}, for rows of {len}", shape.as_slice());
        require("normals", given.as_slice(), given == shape, enough)?;
        let dtype = if target.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        let normals = self.normals.broadcast(&shape, dtype, target)?;

        let mut plan = self.rows.plan(target)?;
        // Kernels check no bounds.
        assert_eq!(paths::normals_of(&plan), size);
        plan.inputs.push(normals);
        Ok(plan)
    }
}

/// The form of the distribution, with the normals as its last tensor.
impl<T: Gaussian> Encode for GivenNormals<T> {
    fn wire_form(&self, target: &Target) -> WireForm {
        WireForm { name: T::FROM_NORMALS[0], ..self.rows.wire_form(target) }
    }
}

impl<T: Gaussian + Decode> Decode for GivenNormals<T> {
    const NAMES: &[&str] = T::FROM_NORMALS;

    fn decode(received: &Received<'_>) -> Result<Self> {
        let (tensors, last) = received.tensors.split_at(received.tensors.len().saturating_sub(1));
        let [normals] = Received { tensors: last, ..*received }.tensors()?;
        Ok(Self::new(T::decode(&Received { name: T::NAMES[0], tensors, ..*received })?, normals))
    }
}

pub(super) const fn decoder<T: Gaussian + Decode>() -> Decoder {
    (GivenNormals::<T>::NAMES, GivenNormals::<T>::plan_received)
}
