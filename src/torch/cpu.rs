//! PyTorch's CPU generator.

use super::{TorchGenerator, call::Call, cpu_state::Stored, generator::Draw};
use crate::{
    Error, Result,
    backends::{adopt, upload},
    distributions::with_real,
    draw::{Target, check_host_memory, storage},
    error::{positive, require},
};
use burn::tensor::{
    DType, Element, Float, Int, Tensor, TensorCreationOptions, TensorData, kind::Autodiff,
};
use burn_rng_kernels::{
    __private::{
        Storage,
        torch::cpu::{LONGEST_PERMUTATION, State, Twister},
    },
    Real,
};
use serde::{Deserialize, Serialize};

/// PyTorch's own limit.
const MOST_CLASSES: usize = 1 << 24;

/// The generator behind `torch.randn(shape)` on a CPU. It draws on the host, and uploads.
///
/// ```
/// use burn::tensor::Device;
/// use burn_rng::torch::{CpuGenerator, TorchGenerator};
///
/// let mut generator = CpuGenerator::new(42);
/// let saved = generator.to_bytes();
/// let x = generator.rand([2], &Device::flex())?.into_data();
/// assert!(x.iter::<f32>().eq([0.88226926, 0.91500396]));
/// assert_eq!(CpuGenerator::from_bytes(&saved)?.rand([2], &Device::flex())?.into_data(), x);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, PartialEq, Serialize, Deserialize, derive_more::Debug)]
#[debug("CpuGenerator {{ seed: {seed}, .. }}")]
#[serde(into = "Stored", try_from = "Stored")]
pub struct CpuGenerator {
    pub(super) seed: u64,
    pub(super) state: Box<State>,
    /// No call here reads it. It is kept for PyTorch, as its bytes.
    pub(super) spare_f32: u64,
}

impl CpuGenerator {
    /// As after `torch.manual_seed(seed)`. Only the seed's low 32 bits change the values.
    pub fn new(seed: u64) -> Self {
        let state = Box::new(State { twister: Twister::new(seed as u32), spare: None });
        Self { seed, state, spare_f32: 0 }
    }

    /// `torch.randperm(len)`.
    ///
    /// # Errors
    ///
    /// If `len` is 214,748,364 or more, or the dtype cannot hold the indices, or [as every
    /// call](TorchGenerator#errors).
    pub fn randperm(
        &mut self,
        len: usize,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<1, Int>> {
        let shuffled =
            format_args!("at most {LONGEST_PERMUTATION}, where PyTorch changes its method");
        require("len", len, len <= LONGEST_PERMUTATION, shuffled)?;
        let upload = Upload::new::<1, Int>([len], options.into())?;
        upload.check_indices("len", len)?;
        Ok(upload.of(self.state.permutation(len)))
    }

    /// `torch.nn.init.trunc_normal_(torch.empty(shape), mean, std, low, high)`, from PyTorch 2.12 on.
    ///
    /// # Errors
    ///
    /// If `std` is not above 0, `low` is not below `high`, or under 1 in 10,000 tries is accepted, or [as every
    /// call](TorchGenerator#errors).
    pub fn trunc_normal<const D: usize>(
        &mut self,
        shape: [usize; D],
        mean: f64,
        std: f64,
        low: f64,
        high: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        let upload = Upload::new::<D, Float>(shape, options.into())?;
        Call::Normal { mean, std: positive("std", std)? }.check(upload.dtype())?;
        require("low", low, low < high, format_args!("below `high` ({high})"))?;
        // The tries, their levels and the pending indices.
        upload.0.check_host_memory(32 * upload.len() as u64)?;
        let (mut state, parameters) = (self.state.clone(), [mean, std, low, high]);
        let drawn = with_real!(upload.dtype(), F => {
            state.truncated_normal::<F>(upload.len(), parameters, upload.storage()).map(|values| upload.of(values))
        });
        let near = "shorter or nearer the mean, since PyTorch's method rejects nearly every try";
        let drawn = drawn.ok_or_else(|| Error::invalid("[low, high]", [low, high], near))?;
        self.state = state;
        Ok(drawn)
    }

    /// `torch.multinomial(weights, samples, replacement)`, for weights along the last axis. It reads them back.
    ///
    /// # Errors
    ///
    /// If the weights are not f32 or f64, finite and at least 0; if `samples` is 0; or if a row has over 2^24 classes
    /// or no weight above 0. Without replacement, a row needs `samples` such weights.
    pub fn multinomial<const D: usize>(
        &mut self,
        weights: Tensor<D>,
        samples: usize,
        replacement: bool,
    ) -> Result<Tensor<D, Int>> {
        let (mut shape, dtype) = (weights.dims(), weights.dtype());
        if dtype.size() < 4 {
            return Err(Error::unsupported(
                dtype,
                "`multinomial`, since PyTorch's ties follow no rule",
            ));
        }
        let classes = shape.last_mut().map_or(0, |len| std::mem::replace(len, samples));
        let counted = (1..=MOST_CLASSES).contains(&classes);
        require("weights", weights.dims(), counted, "of 1 to 2^24 classes on the last axis")?;
        require("samples", samples, samples > 0, "above 0")?;
        let upload = Upload::new::<D, Int>(shape, (&weights.device()).into())?;
        upload.check_indices("weights", classes)?;
        let rule = "on Flex in a browser, which cannot wait for a GPU";
        require("weights", weights.device(), upload.0.backend.can_be_waited_for(), rule)?;
        // A view can stand for far more memory than it holds. It is read, and then copied.
        let bytes = weights
            .dims()
            .map(|len| len as u64)
            .into_iter()
            .fold(2 * dtype.size() as u64, u64::saturating_mul);
        check_host_memory(&weights.dims(), bytes)?;
        let weights = weights.into_data();
        let drawn = with_real!(dtype, F => {
            self.classes(&Vec::from_iter(weights.iter::<F>()), classes, samples, replacement)?
        });
        Ok(upload.of(drawn))
    }

    fn classes<F: Real + Into<f64>>(
        &mut self,
        weights: &[F],
        classes: usize,
        samples: usize,
        replacement: bool,
    ) -> Result<Vec<u32>> {
        let needed = if replacement { 1 } else { samples };
        for row in weights.chunks(classes) {
            let values = row.iter().map(|&weight| weight.into());
            if let Some(weight) =
                values.clone().find(|weight: &f64| !(0.0..=f64::MAX).contains(weight))
            {
                return Err(Error::invalid("weights", weight, "finite and at least 0"));
            }
            let total: f64 = F::rounded(values.clone().sum()).into();
            require("weights", total, total.is_finite(), "of a finite sum in each row")?;
            let possible = values.filter(|&weight| weight > 0.0).count();
            let enough = format_args!("above 0 for at least {needed} classes in each row");
            require("weights", format_args!("so for {possible}"), possible >= needed, enough)?;
        }
        let row = |weights: &[F]| match replacement && samples > 1 {
            true => self.state.classes_with_replacement(weights, samples),
            false => self.state.distinct_classes(weights, samples),
        };
        Ok(weights.chunks(classes).flat_map(row).collect())
    }
}

impl TorchGenerator for CpuGenerator {}

impl Draw for CpuGenerator {
    fn draw<const D: usize, K: Autodiff>(
        &mut self,
        call: Call,
        shape: [usize; D],
        options: TensorCreationOptions,
    ) -> Result<Tensor<D, K>> {
        let upload = Upload::new::<D, K>(shape, options)?;
        let (state, len, dtype, storage) =
            (&mut self.state, upload.len(), upload.dtype(), upload.storage());
        call.check(dtype)?;
        Ok(match call {
            Call::Uniform { low, high } => {
                with_real!(dtype, F => upload.of(state.uniform::<F>(len, [low, high], storage)))
            }
            Call::Normal { mean, std } => {
                with_real!(dtype, F => upload.of(state.normal::<F>(len, mean, std, storage)))
            }
            Call::Integers { low, high } => upload.of(state.integers(len, low, high.abs_diff(low))),
            Call::Bernoulli { p } => upload.of(state.coins(len, p)),
            Call::Exponential { rate } | Call::MirroredExponential { rate } => {
                with_real!(dtype, F => upload.of(state.exponential::<F>(len, rate, storage)))
            }
            Call::Dropout { p, .. } => upload.of(state.coins(len, 1.0 - p)),
        })
    }
}

/// A target that values from the host can reach.
struct Upload(Target);

impl Upload {
    fn new<const D: usize, K: Autodiff>(
        shape: [usize; D],
        options: TensorCreationOptions,
    ) -> Result<Self> {
        let target = Target::of_kind(K::KIND, shape.into(), options.dtype, options.device)?;
        if target.backend.is_capturing() {
            return Err(Error::HostKeyInCapture);
        }
        // The values as they are drawn, and as they are stored.
        target
            .check_host_memory(target.bytes().saturating_mul(1 + 8 / target.dtype.size() as u64))?;
        Ok(Self(target))
    }

    fn len(&self) -> usize {
        self.0.shape.num_elements()
    }

    fn dtype(&self) -> DType {
        self.0.dtype
    }

    fn storage(&self) -> Storage {
        storage(self.0.dtype).expect("checked with the target")
    }

    fn check_indices(&self, name: &'static str, len: usize) -> Result<usize> {
        let fits = Call::Integers { low: 0, high: len.max(1) as i64 }.check(self.dtype()).is_ok();
        require(name, len, fits, format_args!("short enough for indices of {:?}", self.dtype()))
    }

    fn of<const D: usize, K: Autodiff>(&self, values: Vec<impl Element>) -> Tensor<D, K> {
        let Target { shape, dtype, device, .. } = &self.0;
        let data = TensorData::new(values, shape.clone()).convert_dtype(*dtype);
        adopt(Tensor::from_dispatch(upload(data, &device.clone().without_autodiff())), device)
    }
}
