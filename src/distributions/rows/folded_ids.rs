//! The plan that folds a tensor of ids into keys. Its rows are the states of row keys.

use crate::{
    Result,
    distributions::parameter::TensorParameter,
    draw::{
        Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::{
    backend::{DispatchTensor, TensorMetadata},
    tensor::{DType, Int, Tensor},
};
use burn_rng_kernels::__private::{FoldIds, STATE_WORDS};

pub(crate) struct FoldedIds {
    ids: TensorParameter,
    unsigned: bool,
    /// The states of each row's own key, if the job's key is not the parent of all.
    parents: Option<DispatchTensor>,
}

impl FoldedIds {
    pub(crate) fn new(ids: Tensor<1, Int>, parents: Option<DispatchTensor>) -> Self {
        Self {
            unsigned: ids.dtype().is_uint(),
            ids: TensorParameter::integers("ids", ids),
            parents,
        }
    }
}

impl Planner for FoldedIds {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let states = (target.shape.num_elements(), DType::I32);
        let alike =
            self.parents.iter().all(|all| (all.shape().num_elements(), all.dtype()) == states);
        let fits = alike && (target.row_len()?, target.dtype) == (STATE_WORDS, DType::I32);
        require("shape", target.shape.as_slice(), fits, "that of row keys, in I32")?;
        let ids = self.ids.for_each_row(self.ids.dtype(), target)?;
        let inputs = [ids].into_iter().chain(self.parents.clone()).collect();
        Ok(Plan::rows(FoldIds { unsigned: self.unsigned }).reading(inputs))
    }
}

impl Encode for FoldedIds {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], [self.unsigned.into()])
    }
}

impl Decode for FoldedIds {
    const NAMES: &[&str] = &["folded_ids"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let ([unsigned], ids) = (received.scalars()?, received.integers(0)?);
        Ok(Self { unsigned: unsigned != 0.0, ..Self::new(ids, received.tensors.get(1).cloned()) })
    }
}
