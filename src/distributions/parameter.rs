//! Parameters that are tensors.

use crate::{
    Error, Result,
    device::{Backend, is_tracked},
    draw::Target,
    error::require,
};
use burn::{
    backend::{
        Dispatch, DispatchTensor, TensorMetadata,
        ops::{FloatTensorOps, IntTensorOps},
    },
    tensor::{DType, Device, Int, Shape, Tensor},
};

/// A tensor of any rank.
#[derive(Clone, Debug)]
pub struct TensorParameter {
    name: &'static str,
    /// Cut off from autodiff.
    tensor: Box<DispatchTensor>,
    /// As it was given, if a gradient can flow to it.
    tracked: Option<Box<DispatchTensor>>,
}

/// One float dtype that holds all the tensors' values.
pub(crate) fn widest<'a>(
    parameters: impl IntoIterator<Item = &'a TensorParameter>,
) -> Option<DType> {
    let float = |dtype: DType| if dtype.is_float() { dtype } else { DType::F32 };
    parameters.into_iter().map(TensorParameter::dtype).map(float).reduce(wider)
}

/// One float dtype that holds the values of both.
pub(crate) fn wider(a: DType, b: DType) -> DType {
    match (a, b) {
        _ if a == b => a,
        (DType::F64, _) | (_, DType::F64) => DType::F64,
        _ => DType::F32,
    }
}

/// The tensors as views of the target's shape, in their [`widest`] dtype.
pub(super) fn per_element(
    parameters: &[TensorParameter],
    target: &Target,
) -> Result<Vec<DispatchTensor>> {
    let dtype = widest(parameters).unwrap_or(DType::F32);
    parameters.iter().map(|parameter| parameter.broadcast(&target.shape, dtype, target)).collect()
}

impl TensorParameter {
    pub(crate) fn new<const D: usize>(name: &'static str, tensor: Tensor<D>) -> Self {
        let tracked = is_tracked(&tensor).then(|| Box::new(tensor.clone().into_dispatch()));
        Self {
            name,
            tensor: Box::new(tensor.without_autodiff().dequantize().into_dispatch()),
            tracked,
        }
    }

    /// For a distribution that gives no gradient, and so must not keep the graph behind it alive.
    pub(crate) fn constant<const D: usize>(name: &'static str, tensor: Tensor<D>) -> Self {
        Self::new(name, tensor.without_autodiff())
    }

    pub(super) fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// With a last axis of 1, unless it is a column of this rank already. See [`for_each_row`](Self::for_each_row).
    pub(crate) fn column(&self, rank: usize) -> Self {
        let own = self.shape();
        if own.len() == rank && own.last() == Some(&1) {
            return self.clone();
        }
        let reshape =
            if self.dtype().is_float() { Dispatch::float_reshape } else { Dispatch::int_reshape };
        let column = |tensor: &DispatchTensor| {
            Box::new(reshape(tensor.clone(), [&own[..], &[1]].concat().into()))
        };
        Self {
            name: self.name,
            tensor: column(&self.tensor),
            tracked: self.tracked.as_deref().map(column),
        }
    }

    /// With its graph, if it is tracked.
    pub(crate) fn given(&self) -> DispatchTensor {
        (**self.tracked.as_ref().unwrap_or(&self.tensor)).clone()
    }

    pub(crate) fn is_tracked(&self) -> bool {
        self.tracked.is_some()
    }

    /// In `I32` or `I64`.
    pub(crate) fn integers<const D: usize>(name: &'static str, tensor: Tensor<D, Int>) -> Self {
        let wide = tensor.dtype().size() > 4 || tensor.dtype() == DType::U32;
        let device = tensor.device();
        let wide = wide
            && Backend::of(&device)
                .is_ok_and(|backend| backend.supports_dtype(&device, DType::I64));
        let widens_u32 = wide && tensor.dtype() == DType::U32;
        let tensor = tensor.without_autodiff().cast(if wide { DType::I64 } else { DType::I32 });
        // wgpu extends the sign of a `u32`.
        let tensor = if widens_u32 { tensor.bitwise_and_scalar(u32::MAX) } else { tensor };
        Self { name, tensor: Box::new(tensor.into_dispatch()), tracked: None }
    }

    pub(crate) fn dtype(&self) -> DType {
        self.tensor.dtype()
    }

    pub(crate) fn shape(&self) -> Shape {
        self.tensor.shape()
    }

    /// This parameter as a view of `shape` in `dtype`, by NumPy's rules of broadcasting.
    pub(crate) fn broadcast(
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
            // A view can stand for far more memory than it holds, and Burn copies it before it casts.
            Target::of_any_dtype(own.clone(), dtype, device, target.backend.clone())?
                .check_copies(2)?;
            tensor = match (tensor.dtype().is_float(), dtype.is_float()) {
                (true, _) => Dispatch::float_cast(tensor, dtype.into()),
                (false, true) => Dispatch::int_into_float(tensor, dtype.into()),
                (false, false) => Dispatch::int_cast(tensor, dtype.into()),
            };
        }
        if own.as_slice() != shape {
            let expand =
                if dtype.is_float() { Dispatch::float_expand } else { Dispatch::int_expand };
            tensor = expand(tensor, shape.into());
        }
        Ok(tensor)
    }

    /// Moves the entries that are strictly between 0 and 1 to where rounding to f32 keeps them so.
    pub(crate) fn off_the_ends(&self) -> Self {
        let (shape, tensor) = (self.shape(), (*self.tensor).clone());
        let flat = Tensor::<1>::from_dispatch(Dispatch::float_reshape(
            tensor,
            [shape.num_elements()].into(),
        ));
        let inside = flat.clone().greater_elem(0.0).bool_and(flat.clone().lower_elem(1.0));
        let held = flat.clone().clamp(f32::MIN_POSITIVE, 1f32.next_down());
        let tensor = Dispatch::float_reshape(flat.mask_where(inside, held).into_dispatch(), shape);
        Self { name: self.name, tensor: Box::new(tensor), tracked: None }
    }

    /// One entry for each row of the target. It may also be a column, with a last axis of 1.
    pub(crate) fn for_each_row(&self, dtype: DType, target: &Target) -> Result<DispatchTensor> {
        let rows = &target.shape[..target.shape.len() - 1];
        let own = self.shape();
        if rows.is_empty() || own.len() != target.shape.len() || own.last() != Some(&1) {
            return self.broadcast(if rows.is_empty() { &[1] } else { rows }, dtype, target);
        }
        let column = self.broadcast(&[rows, &[1]].concat(), dtype, target)?;
        let reshape =
            if dtype.is_float() { Dispatch::float_reshape } else { Dispatch::int_reshape };
        Ok(reshape(column, rows.into()))
    }
}
