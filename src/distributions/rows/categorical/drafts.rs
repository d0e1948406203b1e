//! Chains of drafts that a distribution verifies.

use super::{Categorical, Setting};
use crate::{
    Error, Result,
    distributions::{dtype::check_classes, parameter::TensorParameter},
    draw::{Plan, Planner, Target},
    error::require,
};
use burn::{backend::DispatchTensor, tensor::DType};
use burn_rng_kernels::__private::rows::{self, Entries, MAX_FILTERED_CLASSES, RowOutput};

/// What [`Categorical::verify_drafts`] draws.
pub(crate) struct Drafts {
    pub target: Categorical,
    pub drafter: Option<Categorical>,
    pub drafts: TensorParameter,
}

impl Categorical {
    /// Plans entries that must have this shape.
    fn plan_positions(
        &self,
        name: &'static str,
        shape @ [rows, positions, _]: [usize; 3],
        target: &Target,
    ) -> Result<(Entries, Vec<DispatchTensor>)> {
        let (own, dtype) = (self.entries.shape(), self.entries.dtype());
        let fits = format_args!("of shape {shape:?}, for these drafts");
        require(name, own.as_slice(), own.as_slice() == shape, fits)?;
        if dtype == DType::F64 {
            return Err(Error::unsupported(dtype, "verifying drafts; cast the entries to F32"));
        }
        let mut law = self.clone().independent();
        for setting in law.settings.iter_mut().flatten() {
            // Or one value for each row would broadcast along the positions.
            if let Setting::EachRow(each) = setting
                && each.shape().len() == 1
            {
                *each = each.column(2);
            }
        }
        let target = Target { shape: [rows, positions, 1].into(), ..target.clone() };
        law.check(RowOutput::Classes, 1, &target)?;
        law.plan_entries(&target)
    }
}

impl Planner for Drafts {
    fn plan(&self, target: &Target) -> Result<Plan> {
        check_classes(target.dtype)?;
        let (shape, classes) = (self.drafts.shape(), self.target.count());
        let (rows, len) = match shape[..] {
            [rows, len] if rows * len > 0 && target.shape[..] == [rows, len + 1] => (rows, len),
            _ => return Err(Error::invalid("drafts", shape, "of at least one row and one draft")),
        };
        require("classes", classes, classes <= MAX_FILTERED_CLASSES, "at most 2^24, for drafts")?;
        let (own, mut inputs) =
            self.target.plan_positions("entries", [rows, len + 1, classes], target)?;
        let mut drafter = None;
        if let Some(law) = &self.drafter {
            let (entries, more) =
                law.plan_positions("drafted_from", [rows, len, classes], target)?;
            drafter = Some(entries);
            inputs.extend(more);
        }
        inputs.push(self.drafts.broadcast(&shape, target.dtype, target)?);
        Ok(Plan::rows(rows::Drafts { target: own, drafter, len }).reading(inputs))
    }
}
