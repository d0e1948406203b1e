//! The tensor that a draw fills.

use crate::{
    Error, KeySource, Result,
    device::{Backend, host_can_hold},
    error::require,
    keys::Placement,
};
use burn::tensor::{BoolStore, DType, Device, Shape, kind::Kind};
use burn_rng_kernels::__private::Storage;

/// The shape, dtype and device to fill.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) shape: Shape,
    pub(crate) dtype: DType,
    pub(crate) device: Device,
    pub(crate) backend: Backend,
    /// The shape that one key fills, if that is another: a shard's whole tensor, or a row key's row.
    pub(crate) whole: Option<Vec<usize>>,
}

impl Target {
    /// Checks that the device can hold such a tensor.
    pub(crate) fn new(shape: Shape, dtype: DType, device: Device) -> Result<Self> {
        let backend = Backend::of(&device)?;
        if storage(dtype).is_none() || !backend.supports_dtype(&device, dtype) {
            return Err(Error::unsupported(dtype, format_args!("{device:?}")));
        }
        Self::of_any_dtype(shape, dtype, device, backend)
    }

    /// For a tensor of this kind, in the device's own dtype unless one is wanted.
    pub(crate) fn of_kind(
        kind: Kind,
        shape: Shape,
        wanted: Option<DType>,
        device: Device,
    ) -> Result<Self> {
        let settings = device.settings();
        let dtype = match (kind, wanted) {
            (Kind::Float, None) => settings.float_dtype.into(),
            (Kind::Int, None) => settings.int_dtype.into(),
            // As in Burn, the device alone decides how bools are stored.
            (Kind::Bool, None | Some(DType::Bool(_))) => settings.bool_dtype.into(),
            (Kind::Float, Some(dtype)) if dtype.is_float() => dtype,
            (Kind::Int, Some(dtype)) if dtype.is_int() || dtype.is_uint() => dtype,
            (kind, Some(dtype)) => {
                return Err(Error::unsupported(dtype, format_args!("{kind:?} tensors")));
            }
        };
        Self::new(shape, dtype, device)
    }

    /// For a tensor that Burn's own ops fill.
    pub(crate) fn of_any_dtype(
        shape: Shape,
        dtype: DType,
        device: Device,
        backend: Backend,
    ) -> Result<Self> {
        // Empty axes count as one, since the other axes' strides must still fit.
        let bytes = shape.iter().map(|&len| len.max(1)).try_fold(dtype.size(), usize::checked_mul);
        require(
            "shape",
            shape.as_slice(),
            bytes.is_some(),
            "small enough to count its bytes in a usize",
        )?;
        let target = Self { shape, dtype, device, backend, whole: None };
        target.check_memory(target.bytes(), 0)?;
        Ok(target)
    }

    /// This target as `source` places it.
    pub(crate) fn placed(self, source: &impl KeySource) -> Result<Self> {
        let Placement { window, row_keys, .. } = source.placement()?;
        let whole = window.map(|window| window.bounds(&self.shape)).transpose()?;
        let whole = whole.map(|[whole, _start]| whole);
        let row = |all: &[usize]| all.iter().skip(1).copied().collect();
        let row = row_keys.map(|_| row(whole.as_deref().unwrap_or(&self.shape)));
        Ok(Self { whole: row.or(whole), ..self })
    }

    /// The same shape and device in the precision that values are computed in, outside autodiff.
    pub(crate) fn widened(&self) -> Result<Self> {
        let dtype = if self.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        Self::new(self.shape.clone(), dtype, self.device.clone().without_autodiff())
    }

    /// Checks that the host, if it is the device, can hold this many such tensors at once. Burn's ops end the
    /// process where it cannot.
    pub(crate) fn check_copies(&self, copies: u64) -> Result<()> {
        self.check_memory(0, self.bytes().saturating_mul(copies - 1))
    }

    pub(crate) fn bytes(&self) -> u64 {
        (self.shape.num_elements() * self.dtype.size()) as u64
    }

    /// The length of the last axis, for a distribution whose events are rows.
    pub(crate) fn row_len(&self) -> Result<usize> {
        let rowed = "of a rank above 0, since this distribution fills the last axis";
        self.shape
            .last()
            .copied()
            .ok_or_else(|| Error::invalid("shape", self.shape.as_slice(), rowed))
    }

    /// Checks for a buffer of `on_device` bytes on a CubeCL device, or else for `on_host` bytes beside the
    /// output. Only a server knows its own limits.
    pub(crate) fn check_memory(&self, on_device: u64, on_host: u64) -> Result<()> {
        let Some(client) = self.backend.client() else {
            let bytes = self.bytes().saturating_add(on_host);
            return if self.backend.is_remote() { Ok(()) } else { self.check_host_memory(bytes) };
        };
        let limit = client.properties().memory.max_page_size;
        if on_device <= limit {
            return Ok(());
        }
        let device = self.device.clone().without_autodiff();
        let limit = format!("the {limit} bytes of {device:?}'s largest buffer");
        Err(Error::TooLarge { shape: self.shape.to_vec(), bytes: on_device.into(), limit })
    }

    /// Checks for memory that the draw needs on this machine, whatever its device.
    pub(crate) fn check_host_memory(&self, bytes: u64) -> Result<()> {
        check_host_memory(&self.shape, bytes)
    }
}

pub(crate) fn check_host_memory(shape: &[usize], bytes: u64) -> Result<()> {
    if host_can_hold(bytes) {
        return Ok(());
    }
    let limit = "this machine can allocate".to_owned();
    Err(Error::TooLarge { shape: shape.to_vec(), bytes: bytes.into(), limit })
}

pub(crate) fn storage(dtype: DType) -> Option<Storage> {
    Some(match dtype {
        DType::F16 => Storage::F16,
        DType::BF16 => Storage::BF16,
        DType::F32 | DType::Flex32 => Storage::F32,
        DType::F64 => Storage::F64,
        DType::I8 | DType::U8 | DType::Bool(BoolStore::Native | BoolStore::U8) => Storage::U8,
        DType::I16 | DType::U16 => Storage::U16,
        DType::I32 => Storage::I32,
        DType::U32 | DType::Bool(BoolStore::U32) => Storage::U32,
        DType::I64 => Storage::I64,
        DType::U64 => Storage::U64,
        _ => return None,
    })
}
