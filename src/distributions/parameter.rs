//! Parameters that are tensors.

use crate::{Error, Result, error::require, request::Target};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::FloatTensorOps},
    tensor::{DType, Device, Shape, Tensor},
};

/// A float tensor of any rank, cut off from autodiff.
#[derive(Clone, Debug)]
pub(super) struct TensorParameter {
    name: &'static str,
    tensor: Box<DispatchTensor>,
}

impl TensorParameter {
    pub(super) fn new<const D: usize>(name: &'static str, tensor: Tensor<D>) -> Self {
        Self { name, tensor: Box::new(tensor.without_autodiff().dequantize().into_dispatch()) }
    }

    pub(super) fn shape(&self) -> Shape {
        self.tensor.shape()
    }

    /// This parameter as a view of `shape` in `dtype`, by NumPy's rules of broadcasting.
    pub(super) fn broadcast(
        &self,
        shape: &[usize],
        dtype: DType,
        target: &Target,
    ) -> Result<DispatchTensor> {
        let device = Device::new(self.tensor.device());
        if device != target.device {
            let requirement = format_args!("on the draw's device, {:?}", target.device);
            return Err(Error::invalid(self.name, device, requirement));
        }
        let own = self.shape();
        let fits = own.len() <= shape.len()
            && own
                .iter()
                .rev()
                .zip(shape.iter().rev())
                .all(|(&own, &full)| own == full || own == 1);
        require(
            self.name,
            own.as_slice(),
            fits,
            format_args!("of a shape that broadcasts to {shape:?}"),
        )?;

        let mut tensor = (*self.tensor).clone();
        if tensor.dtype() != dtype {
            tensor = Dispatch::float_cast(tensor, dtype.into());
        }
        if own.as_slice() != shape {
            tensor = Dispatch::float_expand(tensor, shape.into());
        }
        Ok(tensor)
    }

    /// One entry for each row of the target.
    pub(super) fn for_each_row(&self, dtype: DType, target: &Target) -> Result<DispatchTensor> {
        let rows = &target.shape[..target.shape.len() - 1];
        self.broadcast(if rows.is_empty() { &[1] } else { rows }, dtype, target)
    }
}
