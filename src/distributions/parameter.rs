//! Parameters that are tensors.

use crate::{Error, Result, error::require, request::Target};
use burn::{
    backend::{
        Dispatch, DispatchTensor, TensorMetadata,
        ops::{FloatTensorOps, IntTensorOps},
    },
    tensor::{DType, Device, Int, Shape, Tensor},
};

/// A tensor of any rank, cut off from autodiff.
#[derive(Clone, Debug)]
pub(super) struct TensorParameter {
    name: &'static str,
    tensor: Box<DispatchTensor>,
}

/// A distribution's `N` parameters.
#[derive(Clone, Debug)]
pub(super) enum Parameters<S, const N: usize> {
    Scalars(S),
    Tensors([TensorParameter; N]),
}

/// The tensors as views of the target's shape, in one dtype that holds all their values.
pub(super) fn per_element(
    parameters: &[TensorParameter],
    target: &Target,
) -> Result<Vec<DispatchTensor>> {
    let dtype = match parameters {
        [a, b] if a.dtype() != b.dtype() && [a, b].iter().any(|p| p.dtype() == DType::F64) => {
            DType::F64
        }
        [a, b] if a.dtype() != b.dtype() => DType::F32,
        _ => parameters[0].dtype(),
    };
    parameters.iter().map(|parameter| parameter.broadcast(&target.shape, dtype, target)).collect()
}

impl TensorParameter {
    pub(super) fn new<const D: usize>(name: &'static str, tensor: Tensor<D>) -> Self {
        Self { name, tensor: Box::new(tensor.without_autodiff().dequantize().into_dispatch()) }
    }

    /// In `I32` or `I64`.
    pub(super) fn integers<const D: usize>(name: &'static str, tensor: Tensor<D, Int>) -> Self {
        let wide = tensor.dtype().size() > 4 || tensor.dtype() == DType::U32;
        let wide = wide && crate::backends::supports_dtype(&tensor.device(), DType::I64);
        let tensor = tensor.without_autodiff().cast(if wide { DType::I64 } else { DType::I32 });
        Self { name, tensor: Box::new(tensor.into_dispatch()) }
    }

    pub(super) fn dtype(&self) -> DType {
        self.tensor.dtype()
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
            let expand =
                if dtype.is_float() { Dispatch::float_expand } else { Dispatch::int_expand };
            tensor = expand(tensor, shape.into());
        }
        Ok(tensor)
    }

    /// One entry for each row of the target.
    pub(super) fn for_each_row(&self, dtype: DType, target: &Target) -> Result<DispatchTensor> {
        let rows = &target.shape[..target.shape.len() - 1];
        self.broadcast(if rows.is_empty() { &[1] } else { rows }, dtype, target)
    }
}
