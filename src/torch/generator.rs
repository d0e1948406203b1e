//! The calls that both generators have.

use super::call::Call;
use crate::{Result, draw::Target, error::probability, ops::noise::target_of};
use burn::tensor::{
    Bool, DType, Int, Tensor, TensorCreationOptions,
    kind::{Autodiff, Kind},
};

/// What a generator does for a call. After an error it has not moved.
pub trait Draw: Clone {
    fn draw<const D: usize, K: Autodiff>(
        &mut self,
        call: Call,
        shape: [usize; D],
        options: TensorCreationOptions,
    ) -> Result<Tensor<D, K>>;
}

/// The draws of [`CpuGenerator`](super::CpuGenerator) and [`CudaGenerator`](super::CudaGenerator). Each
/// gives what the PyTorch call of that name gives for a contiguous tensor.
///
/// `options` is `&device` or `(&device, dtype)`. Give the dtype that the PyTorch program has, since floats
/// and coins depend on it.
///
/// # Errors
///
/// Every call refuses a dtype that the device lacks, a tensor that it cannot hold, and a draw inside a captured graph.
/// A [`CudaGenerator`](super::CudaGenerator) refuses over 2 GiB, except in dropout. A refused call moves no generator.
pub trait TorchGenerator: Draw {
    /// `torch.rand(shape)`.
    ///
    /// # Errors
    ///
    /// [As every call](Self#errors).
    fn rand<const D: usize>(
        &mut self,
        shape: [usize; D],
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        self.uniform(shape, 0.0, 1.0, options)
    }

    /// `torch.randn(shape)`.
    ///
    /// # Errors
    ///
    /// [As every call](Self#errors).
    fn randn<const D: usize>(
        &mut self,
        shape: [usize; D],
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        self.normal(shape, 0.0, 1.0, options)
    }

    /// `torch.empty(shape).uniform_(low, high)`.
    ///
    /// # Errors
    ///
    /// If `high` is below `low`, or the dtype cannot hold them or their distance, or [as every call](Self#errors).
    fn uniform<const D: usize>(
        &mut self,
        shape: [usize; D],
        low: f64,
        high: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        self.draw(Call::Uniform { low, high }, shape, options.into())
    }

    /// `torch.empty(shape).normal_(mean, std)`.
    ///
    /// # Errors
    ///
    /// If `std` is negative, or the dtype cannot hold a parameter, or [as every call](Self#errors).
    fn normal<const D: usize>(
        &mut self,
        shape: [usize; D],
        mean: f64,
        std: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        self.draw(Call::Normal { mean, std }, shape, options.into())
    }

    /// `torch.randint(low, high, shape)`, from PyTorch 2.7 on. The values are the same in every dtype.
    ///
    /// # Errors
    ///
    /// If the range is empty, or the dtype cannot hold it, or [as every call](Self#errors).
    fn randint<const D: usize>(
        &mut self,
        shape: [usize; D],
        low: i64,
        high: i64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D, Int>> {
        self.draw(Call::Integers { low, high }, shape, options.into())
    }

    /// `torch.empty(shape).bernoulli_(p)`, in a float, int or bool tensor.
    ///
    /// # Errors
    ///
    /// If `p` is outside `[0, 1]`, or [as every call](Self#errors).
    fn bernoulli<const D: usize, K: Autodiff>(
        &mut self,
        shape: [usize; D],
        p: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D, K>> {
        self.draw(Call::Bernoulli { p }, shape, options.into())
    }

    /// `torch.empty(shape).exponential_(rate)`. On CUDA that is PyTorch up to 2.15: see
    /// [`exponential_since_2_16`](super::CudaGenerator::exponential_since_2_16).
    ///
    /// # Errors
    ///
    /// If `rate` is not finite and above 0, or [as every call](Self#errors).
    fn exponential<const D: usize>(
        &mut self,
        shape: [usize; D],
        rate: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        self.draw(Call::Exponential { rate }, shape, options.into())
    }

    /// True for the elements that `F.dropout(x, p)` keeps. It reads only the shape, dtype and device of `x`.
    ///
    /// # Errors
    ///
    /// If `p` is outside `[0, 1]`, or [as every call](Self#errors).
    fn dropout_mask<const D: usize>(&mut self, x: &Tensor<D>, p: f64) -> Result<Tensor<D, Bool>> {
        let (shape, device) = (x.dims(), x.device());
        if probability("p", p)? == 0.0 || p == 1.0 {
            Target::of_kind(Kind::Bool, shape.into(), None, device.clone())?;
            return Ok(Tensor::full(shape, p == 0.0, &device));
        }
        self.draw(Call::Dropout { p, element_bytes: x.dtype().size() }, shape, (&device).into())
    }

    /// `F.dropout(x, p)`, with gradients. In half precision a kept value can differ in its last place.
    ///
    /// # Errors
    ///
    /// As [`dropout_mask`](Self::dropout_mask), or if the device cannot compute in the dtype of `x`.
    fn dropout<const D: usize>(&mut self, x: Tensor<D>, p: f64) -> Result<Tensor<D>> {
        // The scale can be beyond half precision where the product is not.
        let (dtype, wide) = (x.dtype(), target_of(&x)?.widened()?);
        wide.backend.check_arithmetic(&wide.device, dtype)?;
        wide.check_copies(3)?;
        let kept = self.dropout_mask(&x, p)?;
        let scale = match dtype {
            _ if p == 1.0 => 0.0,
            DType::F64 => 1.0 / (1.0 - p),
            _ => f64::from(1.0 / (1.0 - p) as f32),
        };
        Ok((x.cast(wide.dtype).mask_fill(kept.bool_not(), 0.0) * scale).cast(dtype))
    }

    /// A copy of `module` whose `Linear`, convolution and `Embedding` layers are as PyTorch's constructors would make
    /// them, in the order of the module's fields. Other parameters are kept.
    ///
    /// # Errors
    ///
    /// If weights are tied, or belong to Burn's recurrent and attention layers, which PyTorch draws differently.
    #[cfg(feature = "nn")]
    fn reset_parameters<M: burn::module::Module>(&mut self, module: &M) -> Result<M> {
        super::layers::reset(self, module)
    }
}
